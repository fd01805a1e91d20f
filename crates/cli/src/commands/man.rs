//! `menshen man`: a man page for each command, made from its help.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::Status;
use crate::Cli;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder to write them in
    dir: PathBuf,
}

pub(crate) fn run(Args { dir }: &Args) -> anyhow::Result<Status> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    fs::create_dir_all(dir)
        .and_then(|()| write_pages(&command, dir))
        .with_context(|| format!("cannot write the man pages in {}", dir.display()))?;
    Ok(Status::Worked)
}

/// As `clap_mangen::generate_to`, whose footer would have a subcommand's name and no version.
fn write_pages(command: &Command, dir: &Path) -> io::Result<()> {
    let page = Man::new(command.clone()).source(concat!("menshen ", env!("CARGO_PKG_VERSION")));
    page.generate_to(dir)?;
    let mut shown = command.get_subcommands().filter(|it| !it.is_hide_set());
    shown.try_for_each(|it| write_pages(it, dir))
}
