use menshen_testkit::Run;
use menshen_testkit::keys::{self, AUTHOR, PASSPHRASE, STRANGER};
use serde_json::json;

use super::ID;
use crate::support::Menshen;

#[test]
fn the_review_and_the_list_show_the_signer() {
    let menshen = Menshen::new();
    menshen.pack(json!({}), Some("author"));
    let shown = menshen
        .run(&["plugin", "inspect", "p.zip", "--json"])
        .success()
        .json();
    assert_eq!(
        [&shown["signature"], &shown["signer"]],
        ["verified", AUTHOR]
    );
    menshen
        .install_from("p.zip", &["--signer", STRANGER])
        .exits(2)
        .reports("the expected signer is");
    menshen
        .install_from(
            "p.zip",
            &["--signer", &menshen.read(keys::path("author.pub"))],
        )
        .success()
        .prints(&format!("Signed by {AUTHOR} (first seen for this id)"));
    menshen
        .install_from("p.zip", &[])
        .success()
        .prints("(the pinned signer)");
    menshen
        .run(&["plugin", "list"])
        .prints(&format!("signer  {AUTHOR}"));
    menshen.run(&["call", "echo"]).success();
}

#[test]
fn another_signer_must_be_named_and_then_shown_all_that_it_takes_over() {
    let menshen = Menshen::new();
    let asks = json!({"permissions": ["network:host=a.test"]});
    menshen.pack(asks.clone(), Some("author"));
    menshen
        .install_from(
            "p.zip",
            &["--secret", "KEY", "--host", "a.test", "--header", "X-Key"],
        )
        .success();
    let before = menshen.listed();

    menshen.pack(asks, Some("stranger"));
    menshen
        .install_from("p.zip", &["--accept-new-permissions"])
        .exits(2)
        .reports(&format!("--signer {STRANGER}"));
    menshen
        .install_from("p", &["--accept-new-permissions"])
        .exits(2)
        .reports("--signer none");
    menshen
        .install_from("p.zip", &["--signer", STRANGER])
        .exits(2)
        .prints("added     network:host(host=a.test)")
        .prints("Newly granted")
        .prints("secret   KEY")
        .prints(&format!("from the signer {AUTHOR}"))
        .reports("a new signer would take over");
    assert_eq!(menshen.listed(), before);

    menshen
        .install_from("p.zip", &["--signer", STRANGER, "--accept-new-permissions"])
        .success();
    assert_eq!(menshen.listed()[0]["signer"], STRANGER);
    menshen
        .install_from("p", &["--signer", "none", "--accept-new-permissions"])
        .success();
    menshen.install(&[]).success().prints("Signature none");
}

#[test]
fn the_code_of_a_refused_signer_is_not_compiled() {
    let menshen = Menshen::new();
    menshen.pack(json!({}), Some("author"));
    menshen.install_from("p.zip", &[]).success();
    menshen.write("p/main.wasm", "not code");
    menshen
        .install(&[])
        .exits(2)
        .reports("is pinned to the signer")
        .never_says("WebAssembly");
    menshen
        .install(&["--signer", "none"])
        .exits(2)
        .reports("not WebAssembly");
}

#[test]
fn a_launcher_package_is_pinned_and_its_allowed_arguments_are_shown_to_a_new_signer() {
    let menshen = Menshen::new();
    menshen.write(
        "l/manifest.json",
        json!({"id": ID, "name": "L", "version": "1", "author": "A", "apiVersion": "2.0"})
            .to_string(),
    );
    menshen.write("l/main.js", "function onLoad() {}");
    menshen.configure(&format!(
        "[launcher.plugins.'{}']\nallow_jvm_args = ['-Dsodium.*']",
        ID.to_uppercase()
    ));
    let install = |key, flags: &[&str]| {
        let key = keys::path(key);
        menshen
            .run(&[
                "launcher",
                "plugin",
                "pack",
                "l",
                "-o",
                "l.zip",
                "--sign",
                key.to_str().unwrap(),
            ])
            .success();
        menshen.run(&[&["launcher", "plugin", "install", "l.zip", "--yes"], flags].concat())
    };
    install("author", &[]).success();
    install("stranger", &[])
        .exits(2)
        .reports("is pinned to the signer");
    install("stranger", &["--signer", STRANGER])
        .exits(2)
        .prints("takes over allow_jvm_args -Dsodium.*");
    menshen
        .run(&["launcher", "plugin", "remove", ID, "--purge"])
        .success();
    install("stranger", &[]).prints("takes over allow_jvm_args -Dsodium.*");
}

#[test]
fn a_passphrase_is_read_from_a_pipe_or_unseen_from_the_terminal() {
    let menshen = Menshen::new();
    menshen.package(json!({}));
    let key = keys::path("locked");
    let pack = || menshen.command(&["plugin", "pack", "p", "--sign", key.to_str().unwrap()]);
    Run::of(&mut pack())
        .exits(2)
        .reports("passphrase is needed");
    Run::with_input(&mut pack(), b"guess\n")
        .exits(2)
        .reports("passphrase is wrong");
    Run::with_input(&mut pack(), format!("{PASSPHRASE}\r\n").as_bytes())
        .success()
        .reports("signed by SHA256:");
    #[cfg(unix)]
    {
        let mut terminal = crate::terminal::pty::Pty::spawn(pack());
        terminal.wait_for("passphrase:");
        terminal.enter(PASSPHRASE);
        assert!(!terminal.wait_for("signed by").contains(PASSPHRASE));
        assert_eq!(terminal.exit_code(), Some(0));
    }
}

#[test]
fn packing_overwrites_only_a_zip_and_points_out_a_private_key() {
    let menshen = Menshen::new();
    menshen.pack(json!({}), None);
    let pack = |output| menshen.run(&["plugin", "pack", "p", "-o", output]);
    pack("p.zip").success().never_says("private key");

    let key = std::fs::read_to_string(keys::path("author")).unwrap();
    let saved = format!("\u{feff}{}", key.replace('\n', "\r\n"));
    menshen.write("p/mine", &saved);
    pack("p.zip").success().reports("`mine` is a private key");
    pack("p/mine").exits(2).reports("would be overwritten");
    assert_eq!(menshen.read("p/mine"), saved);
}
