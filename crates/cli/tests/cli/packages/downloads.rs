use std::sync::{Arc, Mutex};
use std::{fs, iter};

use menshen_testkit::{Reply, Server, fixture};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::ID;
use crate::support::Menshen;

/// A server of one file, and the way to replace that.
fn serve(file: Vec<u8>) -> (Server, impl Fn(Vec<u8>)) {
    let file = Arc::new(Mutex::new(file));
    let served = Arc::clone(&file);
    let server = Server::start(move |request| match &*request.target {
        "/latest?token=private" => Reply::status(302, "").header("location", "p.zip"),
        _ => Reply::ok(served.lock().unwrap().clone()),
    });
    (server, move |new| *file.lock().unwrap() = new)
}

#[test]
fn an_update_comes_from_the_same_url_with_the_usual_review() {
    let menshen = Menshen::new();
    let (server, publish) = serve(menshen.pack(json!({}), Some("author")));
    menshen
        .install_from(&server.url("/latest?token=private"), &[])
        .success()
        .prints(&format!("From      {}", server.url("/latest")))
        .never_says("private");
    menshen
        .run(&["plugin", "update"])
        .success()
        .prints("1.0.0 is up to date");

    publish(menshen.pack(
        json!({"version": "1.1.0", "permissions": ["fs:read"]}),
        Some("author"),
    ));
    menshen
        .run(&["plugin", "update", "--yes"])
        .exits(2)
        .prints("added     fs:read");
    menshen
        .run(&["plugin", "update", ID, "--accept-new-permissions"])
        .success();
    let before = menshen.listed();
    assert_eq!(
        [&before[0]["version"], &before[0]["source"]],
        ["1.1.0", &server.url("/latest")]
    );

    for (changes, key, why) in [
        (
            json!({"version": "2"}),
            Some("stranger"),
            "is pinned to the signer",
        ),
        (json!({"version": "2"}), None, "is not signed"),
        (
            json!({"version": "1.0.0"}),
            Some("author"),
            "older than the installed 1.1.0",
        ),
        (
            json!({"id": "com.example.other"}),
            Some("author"),
            "which is no update of",
        ),
    ] {
        publish(menshen.pack(changes, key));
        menshen
            .run(&["plugin", "update", "--accept-new-permissions"])
            .exits(2)
            .reports(why);
    }
    assert_eq!(menshen.listed(), before);
}

#[test]
fn one_failed_update_holds_up_no_other_and_a_local_package_has_none() {
    let menshen = Menshen::with_package(&[]);
    menshen
        .run(&["plugin", "update", ID])
        .exits(2)
        .reports("came from a folder or a zip");
    let (first, break_first) = serve(menshen.pack(json!({"id": "a.first"}), None));
    let (second, publish) = serve(menshen.pack(json!({"id": "b.second"}), None));
    menshen.install_from(&first.url("/p.zip"), &[]).success();
    menshen.install_from(&second.url("/p.zip"), &[]).success();
    break_first(Vec::new());
    publish(menshen.pack(json!({"id": "b.second", "version": "2"}), None));
    menshen
        .run(&["plugin", "update", "--yes"])
        .exits(2)
        .reports("cannot update a.first")
        .prints("Installed b.second 2")
        .never_says("is not signed, and comes from");
    menshen
        .run(&["plugin", "update", "--signer", "none"])
        .exits(2)
        .reports("the id of one package");
}

#[test]
fn a_sha256_is_checked_before_the_file_is_parsed() {
    let menshen = Menshen::with_package(&[]);
    let zip = menshen.pack(json!({}), None);
    let digits = hex::encode_upper(Sha256::digest(&zip));
    let (server, publish) = serve(zip);
    let (url, flag) = (server.url("/p.zip"), ["--sha256", &digits]);
    let saved_line = format!("\u{feff}{digits}  p.zip\r\n");
    menshen
        .install_from("p.zip", &["--sha256", &saved_line])
        .success();
    menshen
        .install_from(&url, &flag)
        .success()
        .prints("is not signed, and comes from http://127.0.0.1");
    publish(b"junk".to_vec());
    menshen.write("p.zip", "junk");
    for location in [&url, "p.zip"] {
        menshen
            .install_from(location, &flag)
            .exits(2)
            .reports("should have sha256:")
            .never_says("readable zip");
    }
    menshen
        .install_from("p", &flag)
        .exits(2)
        .reports("only a zip or a download");
    menshen
        .install_from(&url, &["--sha256", "abc"])
        .exits(2)
        .reports("64 hexadecimal digits");
}

#[test]
fn a_bad_download_is_a_clear_error_and_leaves_the_installed_version() {
    let menshen = Menshen::with_package(&[]);
    let before = menshen.listed();
    let zip = menshen.pack(json!({"version": "2"}), Some("author"));
    let server = Server::start(move |request| {
        let half = zip[..zip.len() / 2].to_vec();
        match &*request.target {
            "/cut" => Reply::chunks([half, Vec::new()].into_iter())
                .header("content-length", &zip.len().to_string()),
            "/half" => Reply::ok(half),
            "/changed" => {
                Reply::ok([&half, &[!zip[half.len()]][..], &zip[half.len() + 1..]].concat())
            }
            "/endless" => Reply::chunks(iter::repeat(vec![0; 1 << 20])),
            "/huge" => Reply::ok("")
                .header("content-length", "999999999999")
                .then_stall(),
            "/circle" => Reply::status(302, "").header("location", "/circle"),
            "/file" => Reply::status(302, "").header("location", "file:///p.zip"),
            "/empty" => Reply::ok(""),
            "/page" => Reply::ok("<!doctype html>"),
            _ => Reply::status(404, ""),
        }
    });
    for (path, why) in [
        ("/cut", "the download was cut off"),
        ("/half", "the zip is cut off or damaged"),
        ("/empty", "the file is empty"),
        ("/changed", "`main.wasm` cannot be unpacked"),
        ("/endless", "more than 288 MiB"),
        ("/huge", "more than 288 MiB"),
        ("/circle", "redirects more than 10 times"),
        ("/file", "is not https"),
        ("/page", "this is a web page"),
        ("/missing", "404 Not Found"),
    ] {
        menshen
            .install_from(&server.url(path), &[])
            .exits(2)
            .reports(why)
            .reports(path);
    }
    assert_eq!(menshen.listed(), before);
    menshen.run(&["call", "echo"]).success();
}

#[test]
fn only_a_missing_path_that_starts_with_a_host_is_told_to_be_an_address() {
    let menshen = Menshen::new();
    menshen.write("my.plugins/a", "");
    let install = |written| menshen.install_from(written, &[]).exits(2);
    for address in ["registry.invalid/team/p", "localhost:5000/p"] {
        install(address).reports("oci://");
    }
    for path in ["p.zip", "folder/p.zip", "./a.b/p.zip", "my.plugins/p.zip"] {
        install(path).never_says("oci://");
    }
}

#[test]
fn an_address_that_is_not_safe_to_use_is_refused_before_any_request() {
    for (written, why) in [
        (
            "http://host.invalid/p.zip",
            "only loopback may use plain http",
        ),
        (
            "https://me:private@host.invalid/p.zip",
            "cannot hold a user name",
        ),
        ("oci://me:private@host.invalid/p", "cannot hold a user name"),
        ("ftp://host.invalid/p.zip", "use https:// or oci://"),
        (" OCI://host.invalid/Weather ", "lower-case letters"),
    ] {
        let message = menshen::package::Location::parse(written)
            .unwrap_err()
            .to_string();
        assert!(
            message.contains(why) && !message.contains("private"),
            "{message}"
        );
    }
}

#[test]
fn plain_components_of_one_name_from_different_addresses_are_different_packages() {
    let menshen = Menshen::new();
    let (server, _) = serve(fs::read(fixture("probe.wasm")).unwrap());
    for path in ["/a/probe.wasm", "/b/probe.wasm", "/b/probe.wasm?id=2"] {
        menshen
            .install_from(&server.url(path), &[])
            .success()
            .prints("Installed web.probe.");
    }
    assert_eq!(menshen.listed().as_array().unwrap().len(), 3);
    menshen.run(&["call", "echo"]).success();
}
