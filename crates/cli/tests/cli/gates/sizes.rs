//! The limits that an operator sets, and ways to a server.

use std::io::{Read, Write};
use std::net::TcpListener;

use menshen_testkit::{Reply, Run, Server};
use serde_json::json;

use crate::support::Menshen;

#[test]
fn the_small_imports_keep_their_mebibyte_until_the_operator_says_more() {
    let large = "x".repeat((1 << 20) + 1);
    let body = large.clone();
    let server = Server::start(move |_| Reply::ok(&*body));
    let grants = "grants = ['fs:read', 'network:host=127.0.0.1']";
    let [usual, raised] =
        ["", "max_read_mb = 2"].map(|key| Menshen::with_invoke(&format!("{grants}\n{key}")));
    for (import, argument) in [
        ("fs-read", "large".to_owned()),
        ("http-get", server.url("/")),
    ] {
        for menshen in [&usual, &raised] {
            menshen.write("large", &large);
        }
        assert!(
            usual
                .import(import, json!([argument]))
                .contains("1 MiB (raise max_read_mb")
        );
        assert!(raised.import(import, json!([argument])) == large);
    }
    assert!(usual.invoke("fs.read", json!(["large"])) == *large);

    let step = json!({"import": "fs-read", "args": ["large"]}).to_string();
    let limited = |limit| raised.run(&["call", "--limit", limit, "run", &step]);
    limited(" Max-Read-MB = 1").prints("larger than 1 MiB");
    limited("max_reed_mb=1")
        .exits(2)
        .reports("did you mean `max_read_mb`?");
    limited("memory_mb=0")
        .exits(2)
        .reports("`memory_mb` takes a whole number from 1");
}

#[test]
fn a_folder_in_the_users_home_is_granted_with_a_tilde() {
    let menshen =
        Menshen::with_invoke("grants = ['fs:read(path=~/notes)', 'fs:read(path=~/none)']");
    let note = menshen.write("../notes/a.md", "alpha");
    for path in [json!("~/notes/a.md"), json!(note)] {
        assert_eq!(menshen.invoke("fs.read", json!([path])), "alpha");
    }
    menshen
        .run(&["check"])
        .reports("fs:read(path=~/none) opens nothing");
    menshen
        .run(&["suggest", "probe-invoke"])
        .success()
        .prints("/notes/a.md)");
}

#[test]
fn a_request_goes_through_a_socks_proxy() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5h://{}", proxy.local_addr().unwrap());
    // It answers for the server itself, with the name that it was asked to connect to.
    std::thread::spawn(move || {
        let (mut client, mut said) = (proxy.accept().unwrap().0, [0; 1024]);
        let mut answer = |reply: &[u8]| {
            let count = client.read(&mut said).unwrap();
            client.write_all(reply).unwrap();
            said[..count].to_vec()
        };
        answer(&[5, 0]);
        let connect = answer(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
        let name = &connect[5..connect.len() - 2];
        answer(&[b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n", name].concat());
    });
    let menshen = Menshen::with_invoke("grants = ['network:host=a.test']");
    let step = json!({"import": "http-get", "args": ["http://a.test/"]}).to_string();
    let run = Run::of(
        menshen
            .command(&["call", "run", &step])
            .env("ALL_PROXY", address),
    );
    assert_eq!(run.success().stdout, "a.test\n");
}
