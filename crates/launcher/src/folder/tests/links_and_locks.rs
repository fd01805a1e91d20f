//! What a player or another process may have put in a game folder.

use std::os::unix::fs::symlink;
use std::process::Command;

use super::*;

impl Fixture {
    /// Moves something out of the game folder, and leaves a link to it.
    fn link_out(&self, path: &Path) -> PathBuf {
        let elsewhere = self.top.path().join(path.file_name().unwrap());
        fs::rename(path, &elsewhere).unwrap();
        symlink(&elsewhere, path).unwrap();
        elsewhere
    }

    fn fifo(&self, relative: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
    }
}

#[test]
fn the_links_by_which_a_player_shares_files_are_followed_and_kept() {
    let game = Fixture::with_world("Sky");
    game.write("options.txt", "fov:0.5\n");
    game.write("logs/latest.log", "started\n");
    game.write("mods/a.jar", "jar");
    game.write("backups/mine.zip", "");
    let [world, options, ..] = [
        "saves/Sky",
        "options.txt",
        "saves",
        "logs",
        "backups",
        "mods/a.jar",
        "mods",
    ]
    .map(|path| game.link_out(&game.path(path)));

    let changes = Changes::parse(json!({"fov": 1})).unwrap();
    game.files.change_settings(&changes).unwrap();
    assert_eq!(fs::read_to_string(options).unwrap(), "fov:1\n");
    assert!(game.path("options.txt").is_symlink());
    assert_eq!(game.files.log_tail(1).unwrap(), ["started"]);
    let mods = game.files.instance_files(&name("Current"), "mods").unwrap();
    assert_eq!(json!(mods), json!([{"name": "a.jar", "sizeBytes": 3}]));
    assert_eq!(game.files.worlds().unwrap()[0].size_bytes, 100_005);

    let backup = game.back_up("Sky").unwrap();
    game.files.delete_world(&name("Sky")).unwrap();
    game.restore(&backup, None).unwrap();
    assert_eq!(tree(&game.path("saves/Sky")), tree(&world));
}

#[test]
fn no_link_leads_a_plugin_to_a_protected_file() {
    let game = Fixture::new();
    game.write("options.txt", "key:secret\n");
    game.write("logs/latest.log", "secret\n");
    write(&game.beside("Other/config.toml"), "");
    for path in [game.path("options.txt"), game.path("logs/latest.log")] {
        (game.files.protected).hide(&game.link_out(&path), "the key file");
    }
    let other = game.link_out(&game.beside("Other"));
    (game.files.protected).hide(&other.join("config.toml"), "the config");

    let changes = Changes::parse(json!({"fov": 1})).unwrap();
    for failure in [
        game.files.settings().unwrap_err(),
        game.files.change_settings(&changes).unwrap_err(),
        game.files.log_tail(1).unwrap_err(),
    ] {
        assert!(failure.message().contains("the key file"), "{failure}");
    }
    let failure = game.delete("Other").unwrap_err();
    assert!(failure.message().contains("the config"), "{failure}");
}

#[test]
fn a_fifo_in_place_of_a_file_or_a_folder_is_an_error_and_not_a_wait() {
    for path in [
        "backups/menshen/.lock",
        "backups",
        "saves/Sky/session.lock",
        "saves/Sky/region/r.1.1.mca",
    ] {
        let game = Fixture::with_world("Sky");
        game.fifo(path);
        game.back_up("Sky").unwrap_err();
    }

    let game = Fixture::new();
    for path in [
        "saves",
        "options.txt",
        "logs/latest.log",
        "backups/menshen/a.zip",
        "backups/menshen/.partial",
    ] {
        game.fifo(path);
    }
    game.files.layout.recover().unwrap_err();
    game.files.worlds().unwrap_err();
    game.files.settings().unwrap_err();
    game.files.log_tail(1).unwrap_err();
    assert!(game.files.backups().unwrap().is_empty());
    drop(GameFolder::new(game.path("saves")).play());
}

#[test]
fn a_lock_that_another_process_keeps_ends_the_wait_with_a_message() {
    for path in ["backups/menshen/.lock", "saves"] {
        let game = Fixture::with_world("Sky");
        game.back_up("Sky").unwrap();
        let held = fs::File::open(game.path(path)).unwrap();
        held.lock().unwrap();
        let failure = game.back_up("Sky").unwrap_err();
        assert!(failure.message().contains("another Menshen"), "{failure}");

        held.unlock().unwrap();
        game.back_up("Sky").unwrap();
    }
}

#[test]
fn a_game_folder_that_another_process_keeps_locked_is_played_unmarked() {
    let game = Fixture::new();
    let held = fs::File::open(game.path("")).unwrap();
    held.lock().unwrap();
    let _playing = game.files.layout.play();
    held.unlock().unwrap();
    held.try_lock().unwrap();
}

#[test]
fn the_wait_for_another_plugins_turn_ends_with_the_call() {
    let game = Fixture::with_world("Sky");
    let _turn = game.files.take_turn().unwrap();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| game.files.delete_world(&name("Sky")));
        game.files.progress.cancel();
        let failure = waiting.join().unwrap().unwrap_err();
        assert!(failure.message().contains("cancelled"), "{failure}");
    });
    assert!(game.path("saves/Sky").exists());
}
