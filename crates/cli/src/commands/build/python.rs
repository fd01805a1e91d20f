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
    // The first release's SDK, which a plugin keeps a copy of, has no use for these.
    let requests =
        (dir.join("wit/deps/host.wit").exists()).then_some(["-w", "menshen:host/imports@0.2.0"]);
    let mut command = Command::new("componentize-py");
    command
        .current_dir(dir)
        .args(["-d", "wit", "-w", "extension-all"])
        .args(requests.iter().flatten())
        .args(["componentize", "menshen.component", "-o"])
        .arg(&output);
    run_tool(&mut command, INSTALL)?;
    Ok(fs::read(output)?)
}
