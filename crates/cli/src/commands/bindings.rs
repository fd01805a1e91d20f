//! `menshen bindings`: a host's operations, in a plugin's language or as tables.

use menshen::bindings::{Bindings, Language};
use menshen::{Host, default_home};
use menshen_launcher::wrap::Wrapper;

use super::Status;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The language to print them in
    #[arg(long, ignore_case = true)]
    lang: Lang,
    /// Describe the game launcher's operations, in place of the standard ones
    #[arg(long)]
    launcher: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Lang {
    #[value(aliases = ["typescript", "js", "javascript"])]
    Ts,
    #[value(alias = "py")]
    Python,
    #[value(alias = "rs")]
    Rust,
    #[value(alias = "md")]
    Markdown,
}

pub(crate) fn run(Args { lang, launcher }: Args) -> anyhow::Result<Status> {
    let bindings = if launcher {
        let launcher = Wrapper::idle_launcher(default_home()?).build()?;
        Bindings::new(launcher.host())?.namespace("Launcher")
    } else {
        Bindings::new(&Host::builder().build()?)?
    };
    terminal::print(&bindings.generate(match lang {
        Lang::Ts => Language::TypeScript,
        Lang::Python => Language::Python,
        Lang::Rust => Language::Rust,
        Lang::Markdown => Language::Markdown,
    }))?;
    Ok(Status::Worked)
}
