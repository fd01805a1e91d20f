//! `menshen secret`.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, ensure};
use menshen::{SecretStore, Terminal, default_home, one_line};

use super::Status;
use crate::terminal;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Keep a value, which is asked for on the terminal or read from stdin
    Set {
        /// The name that a config's `secrets` gives as `env`
        name: String,
    },
    /// List the names, and never the values
    List,
    /// Forget a value
    Remove {
        /// Its name
        name: String,
    },
}

pub(crate) fn run(command: Command) -> anyhow::Result<Status> {
    let store = SecretStore::new(&default_home()?);
    let result = match command {
        Command::Set { name } => {
            store.set(&name, &read_value(&name)?)?;
            if std::env::var_os(name.trim()).is_some_and(|it| !it.is_empty()) {
                terminal::note(format_args!(
                    "the variable {name} is set too, and is used where it is"
                ));
            }
            format!("Kept the secret {name}.")
        }
        Command::List => store.names()?.join("\n"),
        Command::Remove { name } => {
            ensure!(
                store.remove(&name)?,
                "there is no secret `{name}` (see `menshen secret list`)"
            );
            format!("Removed the secret {name}.")
        }
    };
    terminal::print(&result)?;
    Ok(Status::Worked)
}

/// Never an argument, which other users and the shell's history would see.
fn read_value(name: &str) -> anyhow::Result<String> {
    match Terminal::open().filter(|_| io::stdin().is_terminal()) {
        Some(person) => person.ask_hidden(&format!("Value of {}: ", one_line(name))),
        None => io::read_to_string(io::stdin().take(2 * SecretStore::MAX_VALUE_BYTES as u64)),
    }
    .context("cannot read the value")
}
