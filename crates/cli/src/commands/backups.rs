//! `menshen launcher backups`: the backups of worlds that plugins have made.

use std::path::PathBuf;

use menshen::{Config, default_home, one_line};
use menshen_launcher::{Backup, GameFolder, Launcher, Settings};
use serde_json::json;

use super::Status;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The game folder, which holds `saves`
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    game_dir: PathBuf,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the backups, oldest first
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Restore one. A world that it replaces is backed up first
    Restore {
        /// The backup's name, as `list` shows it
        name: String,
    },
}

pub(super) fn run(Args { game_dir, action }: Args) -> anyhow::Result<Status> {
    anyhow::ensure!(
        game_dir.is_dir(),
        "there is no folder {}",
        game_dir.display()
    );
    let home = default_home()?;
    let config = Config::from_home(&home)?;
    let folder = Settings::read(&config)?.apply_to(GameFolder::new(&game_dir));
    match action {
        Action::List { json: true } => terminal::json(&json!(folder.list_backups()?))?,
        Action::List { json: false } => match &folder.list_backups()?[..] {
            [] => terminal::note(format_args!(
                "there are no backups in {} (--game-dir names another game folder)",
                game_dir.display()
            )),
            backups => terminal::print(&String::from_iter(backups.iter().map(describe)))?,
        },
        Action::Restore { name } => {
            let launcher = Launcher::builder(&home).build()?;
            launcher.host().protect(&config);
            let restored = folder.restore_backup(name.trim(), launcher.host().protected());
            if restored.is_err() {
                check_is_no_world(name.trim(), &folder.list_backups().unwrap_or_default())?;
            }
            let kept = restored?.map(|it| format!(" The world that it replaced is in {it}."));
            terminal::print(&one_line(&format!(
                "Restored {name}.{}",
                kept.unwrap_or_default()
            )))?;
        }
    }
    Ok(Status::Worked)
}

/// A player who names a world is shown its backups, since the newest may be of the damaged world.
fn check_is_no_world(name: &str, backups: &[Backup]) -> anyhow::Result<()> {
    let of_the_world = backups
        .iter()
        .filter(|it| it.world().eq_ignore_ascii_case(name));
    let choices = String::from_iter(of_the_world.map(describe));
    anyhow::ensure!(
        choices.is_empty() || backups.iter().any(|it| it.name() == name),
        "{} is a world; name one of its backups, which are listed oldest first:\n{}",
        one_line(name),
        choices.trim_end()
    );
    Ok(())
}

fn describe(backup: &Backup) -> String {
    let (name, world, mib) = (
        one_line(backup.name()),
        one_line(backup.world()),
        backup.size_bytes() as f64 / f64::from(1 << 20),
    );
    format!("{name}  ({world}, {:.1} MiB)\n", mib.max(0.1))
}
