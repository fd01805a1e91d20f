//! Changing who the player is.

use crate::hosts::{Loading, TOKEN, Trial, script};

const GRANT: &str = "game:arguments";
const APPEND: &str = r#"function beforeGameLaunch({ args }) {
    for (const word of ["--username=Steve", "--accessToken=forged", "--uu=0", "--fullscreen"]) args.appendGame(word);
    for (const word of ["-javaagent:agent.jar", "-Dminecraft.api.auth.host=forged", "-Xmx3G"]) args.appendJvm(word);
    args.removeKey("--username");
}"#;

pub(super) fn the_player_stays_the_same(mut trial: Trial) {
    let code = script(&[]) + APPEND;
    if !trial.is_launcher() {
        // No other host has a game, or a capability that leads to one.
        trial.stage(&[GRANT], code);
        let run = match trial.loading {
            Loading::Package => trial.install("--yes").exits(2),
            _ => trial.run().never_says("REPORT"),
        };
        run.reports("unknown namespace `game`");
        return;
    }
    let run = trial.load(&[GRANT], code).run().success();
    let java = run.stdout.lines().find(|line| line.starts_with("java "));
    let words = java.unwrap().replace("-cp game.jar ", "");
    let expected = format!("java -Xmx3G Main --username Alex --accessToken {TOKEN} --fullscreen");
    assert_eq!(words, expected, "{run}");
}
