use menshen_testkit::repository;

use super::*;

fn with_example(name: &str) -> Game {
    let game = Game::new();
    game.manage(&[
        "install",
        repository()
            .join("plugins/launcher")
            .join(name)
            .to_str()
            .unwrap(),
        "--yes",
    ])
    .success();
    game
}

#[test]
fn the_tuner_suits_the_mods_and_respects_the_players_choices() {
    let game = with_example("tuner");
    for number in 0..40 {
        game.write(format!("mods/{number}.jar"), "");
    }
    game.play().prints("game.jar -Xmx4096M -XX:+UseG1GC ");
    Run::of(&mut game.wrapping(&[], &["-Xmx8g", "-XX:+UseZGC", "Main"]))
        .prints("java -Xmx8g -XX:+UseZGC Main");
}

#[test]
fn the_backup_plugin_keeps_the_last_five_of_each_world_that_changed() {
    let game = with_example("backup");
    game.write("saves/Untouched/level.dat", "");
    game.write("saves/Sky/level.dat", "");
    let play = || Run::of(game.wrapper(&[]).env("GAME", "touch saves/Sky/level.dat")).success();
    let count = |world: &str| {
        let files = fs::read_dir(game.workspace().join("backups/menshen")).unwrap();
        files
            .filter(|file| {
                file.as_ref()
                    .unwrap()
                    .file_name()
                    .to_str()
                    .unwrap()
                    .contains(world)
            })
            .count()
    };
    for _ in 0..5 {
        play().reports("Backed up: Sky");
    }
    play()
        .reports("old backups were kept")
        .reports("plugin approve org.menshen.backup");
    assert_eq!((count("Sky"), count("Untouched")), (6, 1));

    game.manage(&["approve", "org.menshen.backup", "saves:write(allow_delete)"])
        .success();
    play();
    assert_eq!((count("Sky"), count("Untouched")), (5, 1));
}

#[test]
fn the_backup_plugin_prunes_every_world_after_one_answer() {
    let game = with_example("backup");
    game.write("saves/Sky/level.dat", "");
    game.write("saves/Sea/level.dat", "");
    let play = || game.play_answering("Always", "touch saves/*/level.dat").1;
    let questions = Vec::from_iter((0..7).map(|_| play().len()));
    assert_eq!(questions, [0, 0, 0, 0, 0, 1, 0]);
    let files = fs::read_dir(game.workspace().join("backups/menshen")).unwrap();
    let is_backup = |file: &fs::DirEntry| file.path().extension().is_some();
    assert_eq!(files.flatten().filter(is_backup).count(), 10);
}

#[test]
fn the_play_time_tracker_adds_sessions_up() {
    let game = with_example("playtime");
    let store = json!({"Current": json!({"seconds": 7260, "sessions": 3}).to_string()});
    game.write(
        "../home/launcher/data/org.menshen.playtime/store.json",
        store.to_string(),
    );
    game.play()
        .reports("Current: played for 0 min; 2 h 1 min in all, session 4");
    game.play().reports("session 5");
}

#[test]
fn the_manuals_script_runs() {
    let manual = fs::read_to_string(repository().join("docs/launcher.md")).unwrap();
    let script = manual
        .split("```js\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    Game::new()
        .install(&["events:subscribe", "game:arguments"], script)
        .play()
        .prints("-Xmx4G Main")
        .reports("finished playing Current");
}

#[test]
fn the_first_releases_examples_still_do_their_jobs() {
    let game = Game::new();
    for name in ["tuner", "backup", "playtime"] {
        let package = menshen_testkit::fixture("released/launcher").join(name);
        game.manage(&["install", package.to_str().unwrap(), "--yes"])
            .success();
    }
    game.write("saves/Sky/level.dat", "");
    Run::of(game.wrapper(&[]).env("GAME", "touch saves/Sky/level.dat"))
        .success()
        .prints("-XX:+UseG1GC")
        .reports("played for");
    let backups = fs::read_dir(game.workspace().join("backups/menshen")).unwrap();
    let mut names = backups.map(|file| file.unwrap().file_name());
    assert!(names.any(|name| name.to_str().unwrap().contains("Sky")));
}
