//! No plugin, and no other process, keeps the game from starting.

use std::process::Stdio;

use super::*;

#[test]
fn scripts_that_loop_at_their_top_level_share_one_start_timeout() {
    let game = Game::new();
    let mut config = "[launcher]\nstart_timeout_ms = 4000\n".to_owned();
    for name in ["a", "b", "c", "d"] {
        let script = "console.log(`=> ${Date.now()}`); for (;;); function onLoad() {}";
        let path = game.write(format!("../{name}.js"), script);
        config += &format!("[[extensions]]\npath = {}\n", json!(path));
    }
    let config = game.write("../config.toml", config);
    let run = Run::of(&mut game.wrapper(&["--config", config.to_str().unwrap()]))
        .success()
        .prints("Main");
    assert_eq!(run.stderr.matches("after 4000 ms").count(), 4, "{run}");

    // The last had begun before the first was stopped.
    let lines = run.stderr.lines().filter_map(|line| line.split_once("=> "));
    let mut began = Vec::from_iter(lines.map(|(_, time)| time.parse::<u64>().unwrap()));
    began.sort_unstable();
    assert!(began.len() == 4 && began[3] - began[0] < 4000, "{run}");
}

#[test]
fn a_top_level_gets_no_more_computing_than_on_load() {
    let game = Game::new();
    let script = game.write("../loops.js", "for (;;); function onLoad() {}");
    Run::of(&mut game.wrapper(&["--plugin", script.to_str().unwrap()]))
        .prints("Main")
        .reports("computing for 8000 ms");
}

#[test]
fn a_fresh_instance_gets_on_load_again() {
    let script = r#"
        let loaded = false;
        function onLoad(ctx) {
            loaded = true;
            ctx.events.on("launcher.ready");
            say(ctx, () => ctx.launcher.apiVersion);
        }
        function onLauncherEvent() { for (;;); }
        function onUnload(ctx) { say(ctx, () => loaded); }"#;
    let game = Game::new();
    let manifest = json!({"apiVersion": "1.0", "permissions": ["launcher:events"]});
    game.try_install(ID, manifest, script)
        .success()
        .never_says("=> ");
    assert_answers(
        &game.play().reports("timed out"),
        json!(["1.0", "1.0", true]),
    );
}

#[test]
fn the_game_starts_while_another_process_keeps_a_lock() {
    let game = Game::new();
    game.write("saves/Sky/level.dat", "");
    game.install(&["saves:write"], &saying(&["ctx.saves.backup('Sky').ok"]));
    assert_answers(&game.play(), json!([true]));
    let play_holding = |lock: &str| {
        let held = fs::File::open(game.workspace().join(lock)).unwrap();
        held.lock().unwrap();
        game.play().prints("Main")
    };
    assert_answers(&play_holding("backups/menshen/.lock"), json!([false]));
    play_holding("../home/audit/lock").reports("lock");
    play_holding("../home/launcher/lock");
}

#[test]
fn the_game_starts_and_the_wrapper_ends_when_nobody_reads_stderr() {
    let game = Game::new();
    let floods =
        "function onLoad(ctx) { for (let i = 0; i < 100; i++) ctx.logger.info('x'.repeat(4000)); }";
    game.install(&[], floods);
    assert!(game.play().stderr.len() > 1 << 17, "more than a pipe holds");

    let mut wrapper = game.wrapper(&[]);
    wrapper.env("GAME", "exit 7").stdout(Stdio::null());
    let wrapper = std::cell::RefCell::new(wrapper.stderr(Stdio::piped()).spawn().unwrap());
    wait_until("the wrapper ends", || {
        wrapper.borrow_mut().try_wait().unwrap().is_some()
    });
    assert_eq!(wrapper.into_inner().wait().unwrap().code(), Some(7));
}

#[test]
fn the_game_starts_when_the_config_is_a_fifo() {
    let game = Game::new();
    let config = game.root().join("config.toml");
    Run::of(Command::new("mkfifo").arg(&config)).success();
    Run::of(&mut game.wrapper(&["--config", config.to_str().unwrap()]))
        .prints("Main")
        .reports("without plugins");
}

#[test]
fn json_inside_a_string_is_held_to_the_same_limit() {
    let steps = [
        "ctx.settings.set(`{\"a\": ${'['.repeat(200)}${']'.repeat(200)}}`)",
        "ctx.http.postJson('http://127.0.0.1:1', `[${'0,'.repeat(1e6)}0]`)",
        "ctx.storage.get('deep')",
    ];
    let game = Game::new();
    game.write(
        format!("../home/launcher/data/{ID}/store.json"),
        json!({"deep": "[".repeat(200)}).to_string(),
    );
    game.install(&["settings:write", "storage:kv", LOOPBACK], &saying(&steps));
    assert_answers(
        &game.play(),
        json!(["threw invalid", "threw limit", "threw invalid"]),
    );
}
