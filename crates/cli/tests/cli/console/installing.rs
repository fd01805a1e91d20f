use super::*;
use crate::npm::write_server;

fn review(console: &Console, zip: &[u8]) -> Result<Value, String> {
    console
        .send("/api/review/zip?name=dropped.zip", &[], Some(zip))
        .json()
}

fn zip(menshen: &Menshen) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for entry in std::fs::read_dir(menshen.root().join("package"))
        .unwrap()
        .flatten()
    {
        zip.start_file(
            entry.file_name().to_str().unwrap(),
            zip::write::SimpleFileOptions::DEFAULT,
        )
        .unwrap();
        zip.write_all(&std::fs::read(entry.path()).unwrap())
            .unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn an_upgrade_shows_what_it_gains_and_gets_only_what_was_chosen() {
    let menshen = Menshen::with_runner_package(json!({"permissions": ["fs:read(path=a)"]}));
    let console = Console::of(&menshen);
    menshen.write_package(json!({"version": "2", "permissions": ["fs:read"], "optionalPermissions": ["storage:kv", "network:any"]}), &[]);
    let shown = review(&console, &zip(&menshen)).unwrap();
    assert_eq!(
        (&shown["changes"][0]["kind"], &shown["installedVersion"]),
        (&json!("widened"), &json!("1.0.0"))
    );
    assert_eq!(console.plugin("package/tests.runner")["version"], "1.0.0");
    let id = &shown["review"];
    console
        .post(
            "/api/review/choose",
            json!({"review": id, "optional": ["storage:kv", true]}),
        )
        .unwrap();
    assert_eq!(
        console.post("/api/install", json!({"review": id})).unwrap(),
        "package/tests.runner"
    );
    menshen
        .run(&["plugin", "list"])
        .prints("network:any (optional, off)")
        .prints("storage:kv(quota=256kb)\n");
    assert!(
        console
            .post("/api/install", json!({"review": id}))
            .unwrap_err()
            .contains("expired")
    );
}

#[test]
fn a_package_goes_to_the_host_that_can_run_it() {
    let menshen = Menshen::new();
    let console = Console::of(&menshen);
    for (script, kind) in [(RUNNER, "package"), ("function onLoad() {}", "launcher")] {
        menshen.write_package(
            json!({"permissions": ["storage:kv"]}),
            &[("main.js", script)],
        );
        assert_eq!(review(&console, &zip(&menshen)).unwrap()["kind"], kind);
    }
    write_server(&menshen.root().join("probe"), "");
    let shown = console
        .post("/api/review/npm", json!({"name": " ../probe "}))
        .unwrap();
    let key = console
        .post("/api/install", json!({"review": shown["review"]}))
        .unwrap();
    assert_eq!(
        console.plugin(key.as_str().unwrap())["tools"][0]["name"],
        "run"
    );
}

#[test]
fn a_broken_zip_is_named_with_its_fault_and_installs_nothing() {
    let menshen = Menshen::new();
    let console = Console::of(&menshen);
    menshen.write_package(
        json!({"permissions": ["saves:read", "ui:panel", "saves:wrte"]}),
        &[("main.js", "function onLoad() {}")],
    );
    let misspelt = zip(&menshen);
    menshen.write_package(json!({}), &[("main.js", "function (")]);
    for (zip, fault) in [
        (&b""[..], "dropped.zip: not a package"),
        (
            &misspelt[..misspelt.len() / 2],
            "dropped.zip: the zip is cut off",
        ),
        (&misspelt, "did you mean `write`"),
        (&zip(&menshen), "SyntaxError"),
    ] {
        let message = review(&console, zip).unwrap_err();
        assert!(message.contains(fault), "{message}");
    }
    assert_eq!(console.get("/api/plugins")["plugins"], json!([]));
}

#[test]
fn a_download_shows_its_signer_and_another_signer_cannot_be_installed() {
    use menshen_testkit::{Reply, Server, keys};

    let menshen = Menshen::new();
    menshen.write_package(json!({}), &[("main.js", RUNNER)]);
    let signed = |key| {
        let key = keys::path(key);
        menshen
            .run(&[
                "plugin",
                "pack",
                "../package",
                "-o",
                "p.zip",
                "--sign",
                key.to_str().unwrap(),
            ])
            .success();
        std::fs::read(menshen.workspace().join("p.zip")).unwrap()
    };
    let zip = signed("author");
    let (server, console) = (
        Server::start(move |_| Reply::ok(zip.clone())),
        Console::of(&menshen),
    );
    let fetch = |name: &str| console.post("/api/review/remote", json!({"name": name}));
    let install = |shown: &Value| console.post("/api/install", json!({"review": shown["review"]}));
    assert!(fetch("p.zip").unwrap_err().contains("starts with https://"));
    let shown = fetch(&server.url("/p.zip")).unwrap();
    assert_eq!(shown["signer"], keys::AUTHOR);
    assert_eq!(server.received().len(), 1);
    install(&shown).unwrap();

    let shown = review(&console, &signed("stranger")).unwrap();
    assert_eq!(
        [&shown["signer"], &shown["pinnedSigner"]],
        [keys::STRANGER, keys::AUTHOR]
    );
    assert!(
        install(&shown)
            .unwrap_err()
            .contains("is pinned to the signer")
    );
    assert_eq!(
        console.plugin("package/tests.runner")["signer"],
        keys::AUTHOR
    );
}
