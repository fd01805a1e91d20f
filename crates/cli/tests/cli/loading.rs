//! Files that are not plugins, and the compile cache.

use std::fs;

use menshen_testkit::{Run, fixture};
use serde_json::json;

use crate::support::{Menshen, entry};

fn component(body: &str) -> Vec<u8> {
    wat::parse_str(format!("(component {body})")).unwrap()
}

/// A component whose exports all take nothing and return a number.
fn exporting(names: &[&str]) -> Vec<u8> {
    let lift =
        |name| format!("(func (export \"{name}\") (result u32) (canon lift (core func $i \"f\")))");
    let module = "(core module $m (func (export \"f\") (result i32) i32.const 0)) (core instance $i (instantiate $m))";
    component(&format!(
        "{module} {}",
        String::from_iter(names.iter().map(lift))
    ))
}

#[test]
fn a_bad_file_names_the_plugin_and_the_cause_while_others_work() {
    let probe = fs::read(fixture("probe.wasm")).unwrap();
    let starts_with = |core: &str| {
        let tools = "(func $f (result string) (canon lift (core func $i \"f\") (memory $i \"m\")))
            (export \"handle-event\" (func $f)) (export \"list-events\" (func $f))";
        component(&format!(
            "(core module $m {core} (func (export \"f\") (result i32) i32.const 0)) (core instance $i (instantiate $m)) {}",
            tools
                .replace("(memory $i", "(memory (core memory $i")
                .replace("\"m\")", "\"m\"))")
        ))
    };
    for (bytes, cause) in [
        (Vec::new(), "the file is empty"),
        (b"<html>".to_vec(), "it is not WebAssembly"),
        (b"PK\x03\x04".to_vec(), "menshen plugin install"),
        (
            wat::parse_str("(module)").unwrap(),
            "it is a core WebAssembly module, not a component",
        ),
        (probe[..probe.len() / 2].to_vec(), "truncated or damaged"),
        (
            component(
                r#"(import "wasi:cli/stdin@0.3.0" (instance (export "read" (func (result (stream u8))))))"#,
            ),
            "it needs WASI 0.3 for `wasi:cli/stdin@0.3.0`",
        ),
        (
            component("(type (future u8))"),
            "it needs a WebAssembly feature that this host does not have",
        ),
        (component("(import \"host-spawn\" (func))"), "host-spawn"),
        (
            component("(import \"host-notify\" (func (param \"text\" u32)))"),
            "host-notify",
        ),
        (component(""), "nothing that this host can call"),
        (
            exporting(&["list-tools"]),
            "it exports list-tools but not execute-tool",
        ),
        (
            exporting(&["execute-command"]),
            "it exports execute-command but not list-commands",
        ),
        (
            exporting(&["list-tools", "execute-tool"]),
            "execute-tool has the wrong type",
        ),
        (
            starts_with("(memory (export \"m\") 5000)"),
            "ran out of memory in its start-up",
        ),
        (
            starts_with("(memory (export \"m\") 1) (table 5000000 funcref)"),
            "table",
        ),
        (
            starts_with("(memory (export \"m\") 1) (func $s (loop br 0)) (start $s)"),
            "timed out after 1500 ms in its start-up",
        ),
    ] {
        let menshen = Menshen::new();
        menshen.write(menshen.home().join("bad.component.wasm"), bytes);
        menshen.configure(&format!(
            "[[extensions]]\npath = 'bad.component.wasm'\ntimeout_ms = 1500\n{}",
            entry("probe.wasm", "")
        ));
        menshen
            .run(&["call", "echo"])
            .success()
            .reports("plugin \"bad.component\" did not load: ")
            .reports(cause);
    }
}

#[test]
fn a_plugin_that_did_not_load_fails_check_and_a_call_to_its_tool() {
    let menshen = Menshen::new();
    menshen.configure("[[extensions]]\npath = 'gone.wasm'");
    menshen
        .run(&["check"])
        .exits(2)
        .reports("plugin \"gone\" did not load: cannot read ");
    menshen
        .run(&["call", "echo"])
        .exits(2)
        .reports("did not load");
    menshen
        .run(&["tools"])
        .success()
        .never_says("Plugin grants");
}

#[test]
fn a_file_over_the_size_limit_is_refused_unread() {
    let menshen = Menshen::new();
    fs::File::create(menshen.workspace().join("huge.wasm"))
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    menshen
        .run(&["check", "--plugin", "huge.wasm"])
        .exits(2)
        .reports("larger than 128 MiB");
}

#[test]
fn bad_json_or_a_trap_from_a_list_function_fails_the_load() {
    let menshen = Menshen::with_probe("allow_fs = true");
    for (script, cause) in [
        (json!({"tools": "[{"}), "returned bad JSON from list-tools"),
        (
            json!({"commands": [{"description": "nameless"}]}),
            "returned bad JSON from list-commands",
        ),
        (
            json!({"events": vec!["input"; 1001]}),
            "list-events returned more than 1000 items",
        ),
        (json!({"load": {"do": "trap"}}), "trapped in list-tools"),
    ] {
        menshen.write("probe.json", script.to_string());
        menshen
            .run(&["check"])
            .exits(2)
            .reports("plugin \"probe\" did not load")
            .reports(cause);
    }
}

#[test]
fn a_name_that_could_leave_its_folder_is_refused() {
    let menshen = Menshen::new();
    menshen.write("...wasm", fs::read(fixture("probe.wasm")).unwrap());
    menshen
        .run(&["check", "--plugin", "...wasm", "--allow", "storage:kv"])
        .exits(2)
        .reports("rename the file");
}

#[test]
fn the_cache_is_used_and_read_only_and_a_damaged_entry_is_replaced() {
    let menshen = Menshen::with_probe("");
    let call = || {
        Run::of(
            menshen
                .command(&["call", "echo"])
                .env_remove("MENSHEN_CACHE_DIR"),
        )
        .success()
    };
    call();
    let path = fs::read_dir(menshen.home().join("cache"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let identity = || {
        cfg_select! {
            unix => std::os::unix::fs::MetadataExt::ino(&path.metadata().unwrap()),
            _ => path.metadata().unwrap().modified().unwrap(),
        }
    };
    let (whole, written) = (fs::read(&path).unwrap(), identity());
    call();
    assert_eq!(identity(), written);
    // A running host has it mapped, and would crash if it were overwritten.
    assert!(cfg!(windows) || path.metadata().unwrap().permissions().readonly());
    let mut flipped = whole.clone();
    flipped[0x2000] ^= 1;
    for damaged in [flipped, whole[..whole.len() / 2].to_vec(), Vec::new()] {
        fs::remove_file(&path).unwrap();
        fs::write(&path, damaged).unwrap();
        call();
        assert!(fs::read(&path).unwrap() == whole);
    }
}

#[test]
fn the_cache_drops_its_oldest_entries_past_2_gib() {
    let menshen = Menshen::with_probe("");
    let entry = |hours_old: u64| {
        let path = menshen.write(menshen.home().join(format!("cache/{hours_old}.cwasm")), "");
        let sparse = fs::File::options().write(true).open(&path).unwrap();
        sparse.set_len(1000 << 20).unwrap();
        let written = std::time::SystemTime::now() - std::time::Duration::from_hours(hours_old);
        sparse.set_modified(written).unwrap();
        path
    };
    let entries = [1, 2, 3, 4].map(entry);
    Run::of(
        menshen
            .command(&["call", "echo"])
            .env_remove("MENSHEN_CACHE_DIR"),
    )
    .success();
    assert_eq!(
        entries.map(|path| path.exists()),
        [true, true, false, false]
    );
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    let menshen = Menshen::with_probe("");
    let not_a_folder = menshen.write("file", "");
    Run::of(
        menshen
            .command(&["call", "echo"])
            .env("MENSHEN_CACHE_DIR", not_a_folder),
    )
    .success();
}
