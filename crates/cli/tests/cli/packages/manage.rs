use std::fs;
use std::path::Path;

use menshen_testkit::{Reply, Run, Server, fixture};
use serde_json::json;

use super::ID;
use crate::support::{Menshen, entry};

#[test]
fn inspect_shows_risks_and_warnings_and_installs_nothing() {
    let menshen = Menshen::new();
    menshen.package(json!({
        "description": "Tests \u{1b}[2Jthings\nWarnings",
        "permissions": ["network:host=a.test", "fs:read", "fs:write(path=out, allow_delete)", "tool:call(name=ls)"],
        "optionalPermissions": ["network:any"],
        "signature": "c2lnbmVk",
    }));
    menshen.write("p/.env", "KEY=1");
    let json = menshen
        .run(&["plugin", "inspect", "p", "--json"])
        .success()
        .json();
    assert_eq!(json["permissions"][2]["risk"], "high");
    assert_eq!(json["permissions"][3]["withheld"], json!(null));

    let text = menshen.run(&["plugin", "inspect", "p"]).success().stdout;
    insta::assert_snapshot!(text.replace(json["digest"].as_str().unwrap(), "<digest>"));
    assert_eq!(menshen.listed(), json!([]));
}

#[test]
fn a_bad_manifest_exits_2_with_every_mistake_and_its_place() {
    let menshen = Menshen::new();
    menshen.package(json!({"id": "probe", "permisions": ["fs:raed"]}));
    for action in [
        &["inspect", "p"][..],
        &["pack", "p"],
        &["install", "p", "--yes"],
    ] {
        let run = menshen.run(&[&["plugin"], action].concat()).exits(2);
        run.reports("manifest.json:2:9: `probe` is not a valid id")
            .reports("manifest.json:7:3: unknown key `permisions`")
            .reports("manifest.json:8:5: \"fs:raed\": unknown verb");
    }
}

#[test]
fn a_packed_zip_installs_and_runs_without_its_folder() {
    let menshen = Menshen::new();
    menshen.package(json!({"version": "../1 beta"}));
    let zip = menshen.run(&["plugin", "pack", "p"]).success().stdout;
    assert_eq!(zip, format!("{ID}-.._1_beta.zip\n"));
    fs::remove_dir_all(menshen.workspace().join("p")).unwrap();
    let installed = menshen.run(&["plugin", "install", zip.trim(), "--yes"]);
    installed.success().prints("the files match integrity.json");
    menshen
        .run(&["call", "echo", "[7]"])
        .success()
        .prints("[7]");
}

#[test]
fn a_new_javascript_project_installs_as_it_is() {
    let menshen = Menshen::new();
    menshen.run(&["new", "--lang", "js", "p"]).success();
    menshen.install(&[]).success();
    let id = &menshen.listed()[0]["id"];
    assert_eq!(
        &menshen.run(&["tools", "--json"]).success().json()["tools"][0]["plugin"],
        id
    );
}

#[test]
fn a_script_that_needs_its_grant_while_it_loads_can_be_installed() {
    let menshen = Menshen::new();
    menshen.package(json!({"permissions": ["storage:kv"]}));
    fs::remove_file(menshen.workspace().join("p/main.wasm")).unwrap();
    menshen.write("p/main.js", "menshen.tool({ name: ");
    menshen.install(&[]).exits(2).reports("SyntaxError");

    let script = "const keys = menshen.ctx.storage.keys(); menshen.tool({ name: 'keys', description: '', run: () => keys });";
    menshen.write("p/main.js", script);
    menshen.install(&[]).success();
    menshen.run(&["call", "keys"]).success().prints("[]");
    menshen.run(&["audit", "--plugin", ID]).never_says("denied");
}

#[test]
fn without_a_terminal_an_install_takes_yes_and_stdin_cannot_give_it() {
    let menshen = Menshen::new();
    menshen.package(json!({}));
    let run = Run::with_input(&mut menshen.command(&["plugin", "install", "p"]), b"y\n");
    run.exits(2).reports("pass --yes");
    assert_eq!(menshen.listed(), json!([]));
}

#[test]
fn packages_load_beside_the_config_but_not_with_config_or_plugin() {
    let menshen = Menshen::with_package(&["context:set"]);
    let config = menshen.configure(&entry("probe.wasm", ""));
    let both = menshen
        .run(&["tools", "--json"])
        .success()
        .reports("context:set is withheld: only the agent")
        .json();
    assert_eq!(
        [&both["plugins"][0]["name"], &both["plugins"][1]["name"]],
        ["probe", ID]
    );
    menshen.run(&["check"]).success().prints(ID);

    menshen
        .run(&["tools", "--config", config.to_str().unwrap()])
        .success()
        .never_says(ID);
    menshen
        .run(&["tools", "--plugin", fixture("probe.wasm").to_str().unwrap()])
        .success()
        .never_says(ID);
}

#[test]
fn an_optional_permission_is_refused_until_it_is_chosen() {
    let menshen = Menshen::new();
    menshen.package(json!({"optionalPermissions": ["fs:read"]}));
    menshen.write("a.txt", "text");
    menshen.install(&[]).success();
    menshen
        .run(&["plugin", "list"])
        .prints("fs:read (optional, off)");
    assert_eq!(
        menshen.invoke("fs.read", json!(["a.txt"]))["failure"]["kind"],
        "denied"
    );

    menshen
        .install(&["--with", "network:any"])
        .exits(2)
        .reports("is not an optional permission");
    menshen
        .install(&["--with", "fs:read", "--accept-new-permissions"])
        .success();
    assert_eq!(menshen.invoke("fs.read", json!(["a.txt"])), "text");
    menshen
        .install(&["--without", "fs:read"])
        .success()
        .prints("dropped   fs:read");
}

#[test]
fn a_disabled_package_does_not_load_until_it_is_enabled() {
    let menshen = Menshen::with_package(&[]);
    menshen.run(&["plugin", "disable", ID]).success();
    menshen.run(&["plugin", "list"]).prints("1.0.0 (disabled)");
    menshen.install(&[]).success().prints("still disabled");
    menshen.run(&["call", "echo"]).exits(2);
    menshen
        .run(&["plugin", "enable", "com.example.prob"])
        .exits(2)
        .reports(&format!("did you mean `{ID}`?"));
    menshen.run(&["plugin", "enable", ID]).success();
    menshen.run(&["call", "echo"]).success();
}

#[test]
fn remove_keeps_the_data_and_purge_deletes_it() {
    let menshen = Menshen::with_package(&["storage:kv"]);
    menshen.remember();
    menshen.run(&["plugin", "remove", ID]).success();
    menshen.run(&["call", "echo"]).exits(2);
    menshen.install(&[]).success().prints("takes over the data");
    assert!(menshen.remembers());

    menshen.run(&["plugin", "remove", ID]).success();
    menshen
        .run(&["plugin", "remove", ID])
        .exits(2)
        .reports("is not installed");
    menshen.run(&["plugin", "remove", ID, "--purge"]).success();
    menshen.install(&[]).success();
    assert!(!menshen.remembers());
}

#[test]
fn a_config_entry_with_a_packages_name_has_a_store_of_its_own() {
    let menshen = Menshen::with_package(&["storage:kv"]);
    menshen.remember();
    let file = menshen.write(
        format!("{ID}.wasm"),
        fs::read(fixture("probe-invoke.wasm")).unwrap(),
    );
    menshen.configure(&format!(
        "[[extensions]]\npath = {}\nallow_store = true",
        json!(file)
    ));
    assert_eq!(
        menshen.run(&["tools", "--json"]).success().json()["errors"],
        json!([])
    );
    assert!(!menshen.remembers(), "the entry's tool comes first");
}

#[test]
fn a_package_changed_on_disk_does_not_load_and_the_others_do() {
    let menshen = Menshen::with_package(&[]);
    let manifest = Path::new(menshen.listed()[0]["folder"].as_str().unwrap()).join("manifest.json");
    menshen.write(
        &manifest,
        menshen.read(&manifest).replace("[]", "[\"fs:read\"]"),
    );
    menshen
        .run(&["call", "echo"])
        .exits(2)
        .reports("has changed on disk");
    menshen.run(&["check"]).exits(2);
    menshen
        .run(&["plugin", "list"])
        .success()
        .prints("does not load");

    menshen.configure(&entry("probe.wasm", ""));
    menshen
        .run(&["call", "echo"])
        .success()
        .reports("has changed on disk");
    menshen.install(&[]).success();
    menshen.run(&["check"]).success();
}

#[test]
fn a_packages_request_rate_is_adjustable_and_refused_in_band() {
    let server = Server::start(|_| Reply::ok("ok"));
    let menshen = Menshen::with_package(&["network:host=127.0.0.1"]);
    menshen.install(&["--requests-per-minute", "2"]).success();
    menshen
        .run(&["plugin", "approve", ID, "network:host"])
        .success();
    let run = menshen.steps(json!({"import": "http-get", "args": [server.url("/")], "times": 3}));
    run.success()
        .prints("error: over the limit of 2 network requests a minute");
    assert_eq!(server.received().len(), 2);
}
