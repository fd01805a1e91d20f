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
    let tuned = |options: &[&str]| {
        Run::of(&mut game.wrapping(&[], &[options, &["Main"]].concat())).success()
    };
    game.play().prints(" -XX:+UseG1GC ");
    tuned(&["-XX:MaxHeapSize=16G"]).never_says("-Xmx");
    Run::of(
        game.wrapping(&[], &["Main"])
            .env("JAVA_TOOL_OPTIONS", "-Xmx16G"),
    )
    .never_says("-Xmx");
    tuned(&["-Xmx8g", "-XX:+UseZGC"]).prints("java -Xmx8g -XX:+UseZGC Main");
    tuned(&["-XX:MaxRAMPercentage=75", "-XX:MaxGCPauseMillis=200"])
        .prints("+UseG1GC")
        .never_says("-Xmx")
        .never_says("=50");
}

#[test]
fn the_tuner_counts_the_games_own_mods_and_fits_the_machine() {
    let tuner = fs::read_to_string(repository().join("plugins/launcher/tuner/main.js")).unwrap();
    for (memory_mib, given, heap) in [
        (16_384, "-Xmx1G", Some(6144)),
        (4096, "-Xmx1G", Some(2048)),
        (32_768, "-Xss1M", None),
    ] {
        let game = Game::new();
        let hook = "function beforeGameLaunch(ctx) {";
        let script = tuner.replace(
            hook,
            &format!("{hook} ctx.launch.systemMemoryMib = {memory_mib};"),
        );
        game.install(&["game:arguments", "instances:read"], &script);
        for number in 0..160 {
            game.write(format!("mods/{number}.jar"), "");
        }
        let mut wrapper = game.wrapping(&[], &[given, "Main", "--version", "1.21"]);
        let run = Run::of(wrapper.env_remove("INST_DIR").env_remove("INST_ID")).success();
        let added = heap.map(|mib| format!("-Xmx{mib}M "));
        run.prints(&format!(
            "java {given} {}-XX:+UseG1GC",
            added.unwrap_or_default()
        ));
    }
}

#[test]
fn the_backup_plugin_knows_what_is_a_world_and_when_it_has_changed() {
    let game = with_example("backup");
    for file in [
        "Sky/level.dat",
        "Sky/region/r.0.0.mca",
        "NEI/global.dat",
        ".hidden/level.dat",
    ] {
        game.write(format!("saves/{file}"), "");
    }
    #[cfg(target_os = "linux")]
    {
        let in_gbk: &std::ffi::OsStr =
            std::os::unix::ffi::OsStrExt::from_bytes(b"saves/\xca\xc0\xbd\xe7/level.dat");
        game.write(in_gbk, "");
        game.play()
            .reports("cannot see or back up the world \u{fffd}");
    }
    let play = |script| Run::of(game.wrapper(&[]).env("GAME", script)).never_says("NEI");
    play("true").reports("cannot see or back up the world .hidden");
    play("touch saves/Sky/session.lock; touch -t 209901010000 saves/Sky/pack.zip")
        .never_says("Backed up");
    play("sleep 0.05; touch saves/Sky/region/r.0.0.mca; exit 1").reports("Backed up: Sky");
}

#[test]
fn the_last_good_backup_outlasts_any_crashes_and_the_player_can_restore_it() {
    let game = with_example("backup");
    game.manage(&["approve", "org.menshen.backup", "saves:write(allow_delete)"])
        .success();
    game.write("saves/Sky/level.dat", "good");
    game.play();
    for _ in 0..6 {
        Run::of(game.wrapper(&[]).env(
            "GAME",
            "sleep 0.05; echo damaged > saves/Sky/level.dat; exit 1",
        ))
        .exits(1);
    }
    // Neither a namesake in another game folder nor a backup that fails takes its place.
    let elsewhere = game
        .write("../other/saves/Sky/level.dat", "")
        .ancestors()
        .nth(3)
        .unwrap()
        .to_owned();
    Run::of(game.wrapper(&[]).current_dir(elsewhere)).reports("Backed up: Sky");
    Run::of(game.wrapper(&[]).env(
        "GAME",
        "sleep 0.05; touch saves/Sky/level.dat; ln -s a saves/Sky/link",
    ))
    .reports("Backup failed");
    fs::remove_file(game.workspace().join("saves/Sky/link")).unwrap();
    let backups = |arguments: &[&str]| game.run(&[&["launcher", "backups"], arguments].concat());
    let listed = backups(&["list", "--json"]).success().json();
    assert_eq!(listed.as_array().unwrap().len(), 6);
    let good = listed[0]["name"].as_str().unwrap();
    backups(&["list"]).success().prints(good);
    backups(&["restore", "absent.zip"])
        .exits(2)
        .reports("no such backup");
    backups(&["restore", "sky"]).exits(2).reports(good);
    backups(&["restore", good])
        .success()
        .prints("The world that it replaced is in");
    assert_eq!(game.read("saves/Sky/level.dat"), "good");
}

#[test]
fn the_backup_plugin_prunes_its_way_out_of_a_full_folder() {
    let game = with_example("backup");
    game.manage(&["approve", "org.menshen.backup", "saves:write(allow_delete)"])
        .success();
    game.write("saves/Sky/level.dat", "");
    game.play();
    let listed = || game.run(&["launcher", "backups", "list", "--json"]).json();
    let folder = game.workspace().join("backups/menshen");
    let first = folder.join(listed()[0]["name"].as_str().unwrap());
    for number in 1..1000 {
        match number {
            ..10 => drop(fs::copy(&first, folder.join(format!("{number}.zip"))).unwrap()),
            _ => fs::write(folder.join(format!("{number}.txt")), "").unwrap(),
        }
    }
    Run::of(
        game.wrapper(&[])
            .env("GAME", "sleep 0.05; touch saves/Sky/level.dat"),
    )
    .reports("Backed up: Sky");
    assert_eq!(listed().as_array().unwrap().len(), 6);
}

#[test]
fn a_kill_costs_the_play_time_tracker_little() {
    let game = with_example("playtime");
    let mut wrapper = game
        .wrapper(&[])
        .env("GAME", "exec sleep 100")
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let store = game
        .home()
        .join("launcher/data/org.menshen.playtime/store.json");
    wait_until("some time is saved", || {
        fs::read_to_string(&store)
            .is_ok_and(|it| it.contains("seconds") && !it.contains(r#"seconds\":0"#))
    });
    wrapper.kill().unwrap();
    wrapper.wait().unwrap();
    game.play().reports("session 2");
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
