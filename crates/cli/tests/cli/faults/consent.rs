//! An answer covers the act that was shown, and no other.

use menshen_testkit::{Reply, Server};
use serde_json::{Value, json};

use crate::mcp::client::{Client, outcome};
use crate::support::Menshen;
use crate::terminal::pty::Pty;

const GRANT: &str = "fs:write(path=., allow_delete)";

fn invoke(operation: &str, arguments: Value) -> Value {
    json!({"import": "invoke", "args": [operation, arguments]})
}

fn write(path: &str) -> Value {
    invoke("fs.write", json!([path, "written"]))
}

fn delete(path: &str) -> Value {
    invoke("fs.delete", json!([path]))
}

fn with_person(menshen: &Menshen) -> Client {
    Client::with_handshake(menshen, json!({"elicitation": {}}))
}

/// Takes a step that must raise a question. With no choice, the question is dismissed.
#[track_caller]
fn asked(client: &mut Client, step: Value, choice: Option<&str>) -> String {
    client.start_call("run", step);
    let question = client.receive();
    assert_eq!(question["method"], "elicitation/create", "{question}");
    let reply = match choice {
        Some(choice) => json!({"action": "accept", "content": {"allow": choice}}),
        None => json!({"action": "cancel"}),
    };
    client.send(json!({"id": question["id"], "result": reply}));
    let answer = outcome(&client.receive()).unwrap();
    assert_eq!(answer.contains("denied"), choice.is_none(), "{answer}");
    question["params"].to_string()
}

#[test]
fn a_lasting_yes_to_writing_one_file_covers_no_other_file_and_no_deletion() {
    for choice in ["for this run", "always"] {
        let menshen = Menshen::with_package(&[GRANT]);
        menshen.write("out/b", "kept");
        let mut client = with_person(&menshen);
        let question = asked(&mut client, write("out/a"), Some(choice));
        assert!(question.contains("only fs.write for out/a"), "{question}");

        for same in ["out/a", "./out/../out/a"] {
            assert_eq!(client.call("run", write(same)).unwrap(), "null");
        }
        for other in [delete("out/b"), delete("out/a"), write("out/b")] {
            asked(&mut client, other, None);
        }
        assert_eq!(
            menshen.read("out/a") + &menshen.read("out/b"),
            "writtenkept"
        );
    }
}

#[test]
fn always_on_the_terminal_keeps_one_act_for_later_runs_and_approve_keeps_them_all() {
    let menshen = Menshen::with_package(&[GRANT]);
    let other = menshen.write("out/b", "");
    let mut pty = Pty::spawn(menshen.command(&["call", "run", &write("out/a").to_string()]));
    let question = pty.wait_for("[N]o:");
    assert!(question.contains("only fs.write for out/a"), "{question}");
    pty.enter("a");
    assert_eq!(pty.exit_code(), Some(0));

    assert_eq!(menshen.steps(write("out/a")).stdout, "null\n");
    menshen.steps(delete("out/b")).prints("nobody to ask");
    assert!(other.exists());

    let manage = |verb| menshen.run(&["plugin", verb, "com.example.probe", GRANT]);
    manage("revoke").success();
    menshen.steps(write("out/a")).prints("nobody to ask");
    manage("approve").success();
    assert_eq!(menshen.steps(delete("out/b")).stdout, "null\n");
}

#[test]
fn always_for_a_link_does_not_follow_it_to_another_file() {
    let menshen = Menshen::with_package(&[GRANT]);
    let link = menshen.write("out/a", "").with_file_name("link");
    menshen.write("out/b", "kept");
    std::os::unix::fs::symlink("a", &link).unwrap();
    let mut client = with_person(&menshen);
    asked(&mut client, write("out/link"), Some("always"));

    std::fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink("b", &link).unwrap();
    asked(&mut client, write("out/link"), None);
    assert_eq!(menshen.read("out/b"), "kept");
}

#[test]
fn always_for_one_host_covers_its_other_pages_and_no_other_host() {
    let menshen = Menshen::with_package(&["network:any(allow_private)"]);
    let server = Server::start(|_| Reply::ok("served"));
    let get = |host: &str, path: &str| {
        let url = format!("http://{host}:{}{path}", server.port());
        invoke("http.request", json!([{"url": url}]))
    };
    let mut client = with_person(&menshen);
    asked(&mut client, get("127.0.0.1", "/a"), Some("always"));
    let again = client.call("run", get("127.0.0.1", "/b")).unwrap();
    assert!(again.contains("served"), "{again}");
    asked(&mut client, get("localhost", "/a"), None);
    assert_eq!(server.received().len(), 2);
}
