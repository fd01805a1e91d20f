use super::*;

const JOIN: &str = "function beforeGameLaunch(ctx) { ctx.args.append('--quickPlayMultiplayer'); ctx.args.append('mc.test:25565'); }";
const JOINED: &str = "msa --quickPlayMultiplayer mc.test:25565";

#[test]
fn with_nobody_to_ask_a_high_use_is_refused_and_stdin_is_no_answer() {
    let game = Game::new();
    game.install(&["game:arguments"], JOIN);
    Run::with_input(game.wrapper(&[]).env("GAME", "cat"), b"always\n")
        .prints("msa\nalways\n")
        .reports("menshen launcher plugin approve com.example.hello game:arguments");
    game.approve("game:arguments").play().prints(JOINED);
}

#[test]
fn without_a_terminal_a_dialog_asks_and_its_time_is_not_counted() {
    let game = Game::new();
    game.install(&["game:arguments"], JOIN);
    let answering = |answer: &str| {
        game.program(
            "zenity",
            &format!(r#"echo "$*" > asked; cat >> asked; {answer}; exit 1"#),
        );
        Run::with_input(
            game.wrapper(&[]).env("DISPLAY", "stand-in"),
            b"for the game",
        )
        .success()
    };
    answering("true").never_says(JOINED).reports("said no");
    let asked = game.read("asked");
    assert!(
        asked.contains(
            "com.example.hello wants to start the game with --quickPlayMultiplayer mc.test:25565"
        ),
        "{asked}"
    );
    assert!(!asked.contains("for the game"));

    answering("sleep 4; echo Once").prints(JOINED);
    answering("echo No").never_says(JOINED);
    answering("echo Always").prints(JOINED);
    game.play().prints(JOINED);
}

impl Game {
    /// Plays with a dialog that gives one answer to everything, and returns the questions too.
    pub(super) fn play_answering(&self, answer: &str, script: &str) -> (Run, Vec<String>) {
        let zenity = format!(r#"echo $* >> asked; echo {answer}"#);
        self.program("zenity", &zenity);
        self.write("asked", "");
        let mut wrapper = self.wrapper(&[]);
        let run = Run::of(wrapper.env("DISPLAY", "stand-in").env("GAME", script));
        let asked = self.read("asked").lines().map(str::to_owned).collect();
        (run.success(), asked)
    }

    /// Installs a plugin that says what each expression in the file `steps` gives, so that its
    /// code, and with it the answers that it has had, stay the same from one run to the next.
    fn install_stepper(&self, hook: &str, permission: &str) {
        let script = format!(
            "function {hook}(ctx) {{ for (const step of JSON.parse(ctx.files.read('steps'))) say(ctx, () => eval(step)); }}"
        );
        self.install(&["storage:files", "saves:read", permission], &script);
    }

    fn steps(&self, steps: &[&str]) -> &Self {
        let path = format!("../home/launcher/data/{ID}/data/steps");
        self.write(path, json!(steps).to_string());
        self
    }
}

#[test]
fn always_to_one_server_allows_no_other() {
    let game = Game::new();
    game.install_stepper("beforeGameLaunch", "game:arguments");
    let join = |server| format!("ctx.args.append('--quickPlayMultiplayer={server}').ok");
    let (_, asked) = game.steps(&[&join("a.test")]).play_answering("Always", "");
    let scope = r#""Always" covers only args.append for --quickPlayMultiplayer a.test."#;
    assert!(asked.len() == 1 && asked[0].contains(scope), "{asked:?}");
    let buttons =
        "--extra-button No --extra-button Once --extra-button This run --extra-button Always";
    assert!(asked[0].ends_with(buttons), "{asked:?}");

    let run = game.steps(&[&join("a.test"), &join("b.test")]).play();
    assert_answers(&run.prints("a.test"), json!([true, false]));
}

#[test]
fn always_to_deleting_its_own_backup_covers_those_and_nothing_else() {
    let game = Game::new();
    game.write("saves/Sky/level.dat", "");
    game.write("saves/Sea/level.dat", "");
    let other = json!({"permissions": ["saves:write"]});
    game.try_install(
        "another.plugin",
        other,
        &saying(&["ctx.saves.backup('Sky').ok"]),
    )
    .success();
    game.play();
    game.manage(&["disable", "another.plugin"]).success();

    game.install_stepper("onLoad", "saves:write(allow_delete)");
    let own = |world| format!("ctx.saves.deleteBackup(ctx.saves.backup('{world}').backup).ok");
    let (_, asked) = game.steps(&[&own("Sky")]).play_answering("Always", "");
    let scope = "covers only saves.deleteBackup for any backup that this plugin made";
    assert!(asked.len() == 1 && asked[0].contains(scope), "{asked:?}");

    game.steps(&[
        &own("Sea"),
        "ctx.saves.deleteBackup(ctx.saves.backups()[0].name)",
        "ctx.saves.delete('Sky')",
        "ctx.saves.restore(ctx.saves.backup('Sky').backup)",
    ]);
    assert_answers(
        &game.play(),
        json!([true, "threw denied", "threw denied", "threw denied"]),
    );
}

#[test]
fn always_to_one_world_instance_or_setting_allows_no_other() {
    for (permission, step) in [
        ("saves:write(allow_delete)", "ctx.saves.delete('NAME').ok"),
        (
            "saves:write(allow_delete)",
            "ctx.saves.restore(ctx.saves.backup('NAME').backup).ok",
        ),
        (
            "instances:write(allow_delete)",
            "ctx.instances.delete('NAME').ok",
        ),
        ("settings:write", "ctx.settings.set({NAME: 1}).ok"),
    ] {
        let game = Game::new();
        let make = || {
            for name in ["Sky", "Sea"] {
                game.write(format!("saves/{name}/level.dat"), "");
                game.write(format!("../instances/{name}/instance.cfg"), "");
            }
        };
        let [sky, sea] = ["Sky", "Sea"].map(|name| step.replace("NAME", name));
        game.install_stepper("onLoad", permission);
        make();
        assert_answers(
            &game.steps(&[&sky]).play_answering("Always", "").0,
            json!([true]),
        );
        make();
        // Any instance could have been renamed to take the deleted one's place.
        let again = match permission.starts_with("instances") {
            true => json!("threw denied"),
            false => json!(true),
        };
        assert_answers(
            &game.steps(&[&sky, &sea]).play(),
            json!([again, "threw denied"]),
        );
    }
}
