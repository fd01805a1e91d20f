//! Builds a Python plugin with componentize-py, which runs the code only inside a sandbox of its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::ensure;

use super::{COMPONENT, run_tool};

const INSTALL: &str = "run `pip install componentize-py==0.25.1`";

pub(super) fn build(dir: &Path) -> anyhow::Result<Vec<u8>> {
    ensure!(
        ["menshen", "wit"]
            .iter()
            .all(|folder| dir.join(folder).is_dir()),
        "{} lacks the SDK; copy menshen/ and wit/ from a folder made by `menshen new --lang python`",
        dir.display()
    );
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join(COMPONENT);
    // A plugin keeps its own copy of the SDK, which may be the first release's.
    let world = match dir.join("wit/python.wit").exists() {
        true => "python",
        false => "extension-all",
    };
    let mut command = Command::new("componentize-py");
    command
        .current_dir(dir)
        .args(["-d", "wit", "-w", world])
        .args(["componentize", "menshen.component", "-o"])
        .arg(&output);
    run_tool(&mut command, INSTALL)?;
    Ok(fs::read(output)?)
}
