//! `new`, `build` and `completions`, as far as they go without a guest's toolchain.
//! `.ci/checks/rust-guests.sh` goes the rest of the way.

use std::fs;

use menshen_testkit::{Run, real_path, repository};
use serde_json::Value;

use crate::support::Menshen;

fn started(lang: &str) -> Menshen {
    let menshen = Menshen::new();
    menshen.run(&["new", "--lang", lang, "hello"]).success();
    menshen
}

/// Runs `build` with nothing on `PATH` but what the test put in `bin`.
fn build(menshen: &Menshen) -> Run {
    Run::of(
        menshen
            .command(&["build", "hello"])
            .env("PATH", menshen.workspace().join("bin")),
    )
}

#[cfg(unix)]
fn install(menshen: &Menshen, program: &str, script: &str) {
    // A shell writes it: a file that this process held open could still be busy in a forked child.
    let write = r#"mkdir -p bin && printf '#!/bin/sh\n%s\n' "$1" > "bin/$0" && chmod +x "bin/$0""#;
    let mut shell = menshen_testkit::Sandbox::command(menshen, "sh");
    Run::of(shell.args(["-c", write, program, script])).success();
}

#[test]
fn each_language_gets_source_a_config_a_readme_and_a_manifest() {
    for (lang, source) in [
        ("rust", "src/lib.rs"),
        ("js", "main.js"),
        ("ts", "main.ts"),
        ("Python", "main.py"),
    ] {
        let menshen = started(lang);
        let read = |file| menshen.read(format!("hello/{file}"));
        assert!(read(source).contains("hello: a Menshen plugin"));
        assert!(read("config.toml").contains("[[extensions]]"));
        assert!(read("README.md").starts_with("# hello\n"));
        assert!(read("manifest.json").contains(r#""id": "local.hello""#));
    }
}

#[test]
fn a_rust_plugin_carries_the_sdk_and_the_interface_as_real_files() {
    let menshen = started("rust");
    for file in ["src/lib.rs", "macros/src/lib.rs", "wit/menshen.wit"] {
        let copy = menshen.workspace().join("hello/sdk").join(file);
        assert_eq!(real_path(&copy), copy);
        let original = fs::read_to_string(repository().join("sdk/rust").join(file)).unwrap();
        assert_eq!(menshen.read(copy), original);
    }
    assert!(
        menshen
            .read("hello/Cargo.toml")
            .contains(r#"name = "plugin_hello""#)
    );
    assert_eq!(menshen.read("hello/.gitignore"), "/target/\n");
}

#[test]
fn any_folder_name_gives_a_valid_name_and_id() {
    let menshen = Menshen::new();
    let long = "a".repeat(100);
    for (folder, name, id) in [
        ("deep/My Plugin (2)/", "My Plugin 2", "local.my_plugin_2"),
        ("2048", "2048", "local.2048"),
        ("门神", "门神", "local.u95e8u795e"),
        (".", "workspace", "local.workspace"),
        (&long, &long, &format!("local.{}", &long[..56])),
    ] {
        menshen.run(&["new", "--lang", "js", folder]).success();
        let manifest: Value =
            serde_json::from_str(&menshen.read(format!("{folder}/manifest.json"))).unwrap();
        assert_eq!([&manifest["name"], &manifest["id"]], [name, id]);
    }
}

#[test]
fn new_writes_nothing_if_it_would_replace_a_file() {
    let menshen = Menshen::new();
    menshen.write("hello/manifest.json", "mine");
    menshen
        .run(&["new", "--lang", "rust", "hello"])
        .exits(2)
        .reports("manifest.json already exists");
    assert_eq!(menshen.read("hello/manifest.json"), "mine");
    assert_eq!(
        fs::read_dir(menshen.workspace().join("hello"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn build_outside_a_plugin_says_what_it_looked_for() {
    let menshen = Menshen::new();
    menshen
        .run(&["build"])
        .exits(2)
        .reports("no Cargo.toml, main.py or main.js");
    menshen
        .run(&["build", "nowhere"])
        .exits(2)
        .reports("nowhere is not a folder");
    menshen.write("main.py", "");
    menshen.run(&["build"]).exits(2).reports("lacks the SDK");
}

#[test]
fn build_without_a_toolchain_says_what_to_install() {
    build(&started("rust"))
        .exits(2)
        .reports("rustc is not on PATH; install Rust from https://rustup.rs");
    build(&started("python"))
        .exits(2)
        .reports("pip install componentize-py==");
}

#[cfg(unix)]
#[test]
fn build_without_rusts_wasm_target_says_how_to_add_it() {
    let menshen = started("rust");
    install(&menshen, "rustc", "echo /no/such/folder");
    build(&menshen)
        .exits(2)
        .reports("run `rustup target add wasm32-unknown-unknown`");
}

#[cfg(unix)]
#[test]
fn a_build_that_fails_or_does_not_load_leaves_the_earlier_component() {
    let menshen = started("python");
    menshen.write("hello/main.wasm", "earlier");
    install(&menshen, "componentize-py", "echo SyntaxError >&2; exit 1");
    build(&menshen)
        .exits(2)
        .reports("SyntaxError")
        .reports("componentize-py failed");
    install(
        &menshen,
        "componentize-py",
        r#"for output; do :; done; echo junk > "$output""#,
    );
    build(&menshen)
        .exits(2)
        .reports("main")
        .never_says("componentize-py failed");
    assert_eq!(menshen.read("hello/main.wasm"), "earlier");
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        Menshen::new()
            .run(&["completions", shell])
            .success()
            .prints("build")
            .prints("allow");
    }
}

#[test]
fn every_command_has_a_man_page_with_its_flags() {
    let menshen = Menshen::new();
    menshen.run(&["man", "pages"]).success();
    assert!(
        menshen
            .read("pages/menshen.1")
            .contains(r"menshen\-call(1)")
    );
    assert!(menshen.read("pages/menshen-call.1").contains(r"\-\-allow"));
    let page = menshen.read("pages/menshen-plugin-install.1");
    let footer = concat!("menshen ", env!("CARGO_PKG_VERSION"));
    assert!(page.contains(".SH SYNOPSIS") && page.contains(footer));
}

#[test]
fn a_new_javascript_plugin_builds_and_runs_with_no_toolchain() {
    let menshen = started("js");
    build(&menshen).success();
    menshen.write("pets.txt", "a cat\na dog\n");
    let run =
        |verb, name, input| menshen.run(&[verb, "--config", "hello/config.toml", name, input]);
    let lines = run("call", "lines", r#"{"path": "pets.txt"}"#);
    assert_eq!(lines.success().stdout, "2\n");
    run("command", "hello", "Ada")
        .success()
        .prints("Hello, Ada!");
}
