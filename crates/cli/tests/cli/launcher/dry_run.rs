use std::collections::BTreeMap;
use std::path::Path;

use menshen_testkit::{Reply, Server};

use super::*;

/// Every file's contents, and `None` for every folder.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry.unwrap().path();
        found.extend(tree(&path));
        found.insert(path.clone(), fs::read(path).ok());
    }
    found
}

#[test]
fn a_dry_run_leaves_the_game_the_instances_and_the_plugins_data_as_they_were() {
    let server = Server::start(|_| Reply::ok("abc"));
    let download = format!("ctx.download.file('{}', 'a').ok", server.url("/"));
    let steps = [
        "ctx.saves.backup('Sky').ok",
        "ctx.saves.delete('Sky').ok",
        "ctx.instances.rename('Old', 'New').ok",
        "ctx.settings.set({fov: 1}).ok",
        "ctx.storage.set('launches', 2).ok",
        "ctx.storage.delete('launches').ok",
        "ctx.storage.clear().ok",
        "ctx.files.write('a', 'text').ok",
        &download,
    ];
    let high = ["saves:write(allow_delete)", "settings:write", LOOPBACK];
    let others = [
        "instances:write",
        "storage:kv",
        "storage:files",
        "download:file",
    ];
    let game = Game::new();
    game.install(&[&high[..], &others].concat(), &saying(&steps));
    for grant in high {
        game.approve(grant);
    }
    for file in [
        "saves/Sky/level.dat",
        "../instances/Old/instance.cfg",
        // What a kill leaves, and a real start cleans up.
        "backups/menshen/.partial",
        "saves/.menshen/aside/Nether/level.dat",
    ] {
        game.write(file, "");
    }
    game.write(
        format!("../home/launcher/data/{ID}/store.json"),
        r#"{"launches": "1"}"#,
    );
    let everything = || {
        [".", "../instances", "../home/launcher/data"].map(|it| tree(&game.workspace().join(it)))
    };

    let before = everything();
    let run = Run::of(&mut game.wrapper(&["--dry-run"])).success();
    assert_answers(&run, json!(vec![false; steps.len()]));
    assert_eq!(everything(), before);
    assert!(server.received().is_empty());
}
