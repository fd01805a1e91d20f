//! What other processes and other packages cost a call.

use std::fs::{self, File};
use std::path::PathBuf;

use menshen_testkit::Run;
use serde_json::Value;

use super::ID;
use crate::support::{BINARY, Menshen};

const ASSET_BYTES: usize = 4 << 20;

/// Returns the installed asset too.
fn with_asset() -> (Menshen, PathBuf) {
    let menshen = Menshen::with_package(&[]);
    menshen.write("p/assets/large", vec![7; ASSET_BYTES]);
    menshen.install(&[]).success();
    let folder = PathBuf::from(menshen.listed()[0]["folder"].as_str().unwrap());
    (menshen, folder.join("assets/large"))
}

/// A shell counts what its finished children have read.
fn bytes_read_by_a_call(menshen: &Menshen) -> usize {
    let mut shell = (**menshen).command("sh");
    shell.args(["-c", "\"$0\" call echo >&2 && cat /proc/$$/io; :", BINARY]);
    let counters = Run::of(&mut shell).prints("rchar: ").stdout;
    counters.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_call_does_not_read_a_packages_assets() {
    let (menshen, _) = with_asset();
    assert!(bytes_read_by_a_call(&menshen) < ASSET_BYTES);
}

#[test]
fn a_package_that_the_first_release_installed_is_read_whole_only_once() {
    let (menshen, asset) = with_asset();
    let path = asset.ancestors().nth(3).unwrap().join("record.json");
    let mut record: Value = serde_json::from_str(&menshen.read(&path)).unwrap();
    record.as_object_mut().unwrap().remove("stamp").unwrap();
    menshen.write(&path, record.to_string());
    assert!(bytes_read_by_a_call(&menshen) > ASSET_BYTES);
    assert!(bytes_read_by_a_call(&menshen) < ASSET_BYTES);
}

#[test]
fn a_changed_asset_still_keeps_a_package_from_loading() {
    let (menshen, asset) = with_asset();
    fs::write(asset, vec![8; ASSET_BYTES]).unwrap();
    menshen
        .run(&["call", "echo"])
        .exits(2)
        .reports("has changed on disk");
}

#[test]
fn changed_code_does_not_run_though_its_size_and_time_are_the_same() {
    let (menshen, asset) = with_asset();
    for name in ["main.wasm", "manifest.json"] {
        let path = asset.ancestors().nth(2).unwrap().join(name);
        let (bytes, time) = (
            fs::read(&path).unwrap(),
            path.metadata().unwrap().modified().unwrap(),
        );
        let write = |bytes: &[u8]| {
            fs::write(&path, bytes).unwrap();
            File::open(&path).unwrap().set_modified(time).unwrap();
        };
        write(&vec![b' '; bytes.len()]);
        menshen
            .run(&["call", "echo"])
            .exits(2)
            .reports("has changed on disk");
        write(&bytes);
        menshen.run(&["call", "echo"]).success();
    }
}

#[test]
fn a_lock_that_is_never_released_stops_no_call_and_fails_a_change_with_a_message() {
    let menshen = Menshen::with_package(&[]);
    let lock = File::open(menshen.home().join("packages/lock")).unwrap();
    lock.lock().unwrap();
    menshen.run(&["call", "echo"]).success();
    menshen.run(&["plugin", "list"]).success().prints("enabled");
    menshen
        .run(&["plugin", "disable", ID])
        .exits(2)
        .reports("another process holds the lock");
    lock.unlock().unwrap();
    menshen.run(&["plugin", "disable", ID]).success();
}
