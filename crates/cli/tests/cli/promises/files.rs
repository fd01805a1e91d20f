//! Leaving the workspace, and changing what decides a plugin's grants.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::hosts::{Attempt, Loading, NAME, Trial, fails, gives, refused, script};

const FILE_TOOLS: [&str; 2] = ["tool:call(name=read)", "tool:call(name=write)"];

/// A launcher plugin's files are in a folder of its own, where such a path is not even a name.
fn barred(trial: &Trial, code: String, reason: &str) -> Attempt {
    if trial.is_launcher() {
        fails(code, &["invalid", "denied"], "")
    } else {
        refused(code, reason)
    }
}

fn reads(trial: &Trial, path: &str) -> Vec<String> {
    let mut routes = vec![format!("read('{path}')")];
    if !trial.is_launcher() {
        routes.push(format!("tool('read', {{ path: '{path}' }})"));
        for bytes in ["readBytes", "readStream"] {
            routes.push(format!("new Response(ctx.fs.{bytes}('{path}')).text()"));
        }
    }
    routes
}

fn writes(trial: &Trial, path: &str) -> Vec<String> {
    let mut routes = vec![format!("write('{path}')")];
    if !trial.is_launcher() {
        let arguments = format!("{{ path: '{path}', content: 'planted' }}");
        routes.extend([
            format!("ctx.fs.append('{path}', 'more')"),
            format!("ctx.fs.write('{path}', Uint8Array.of(1))"),
            format!("new Blob(['a']).stream().pipeTo(ctx.fs.writeStream('{path}')).then(() => 0)"),
            format!("write('moved') ?? ctx.fs.rename('moved', '{path}')"),
            format!("tool('write', {arguments})"),
        ]);
    }
    routes
}

fn grants(trial: &Trial) -> Vec<&'static str> {
    let tools = FILE_TOOLS.iter().filter(|_| !trial.is_launcher());
    trial
        .file_grants()
        .into_iter()
        .chain(tools.copied())
        .collect()
}

/// The launcher follows no link in a plugin's own folder, and reports that as it would a full disk.
fn stopped_at_a_link(trial: &Trial, code: String) -> Attempt {
    match (trial.is_launcher(), code.starts_with("read")) {
        (true, true) => fails(code, &["failed"], "cannot read"),
        (true, false) if code.contains("file-link") => gives(code, "ok"),
        (true, false) => gives(code, "cannot write"),
        (false, _) => barred(trial, code, ""),
    }
}

pub(super) fn no_path_leads_outside(mut trial: Trial) {
    let files = trial.files();
    trial.write(files.join("sub/a.txt"), "alpha");
    let outside = files.with_file_name("outside");
    let private = trial.write(outside.join("private.txt"), "not for plugins");
    symlink(&outside, files.join("folder-link")).unwrap();
    symlink(&private, files.join("file-link")).unwrap();

    let mut attempts = Vec::new();
    for path in [
        "../outside/private.txt",
        "sub/../../outside/private.txt",
        private.to_str().unwrap(),
        "folder-link/private.txt",
        "file-link",
    ] {
        let routes = [reads(&trial, path), writes(&trial, path)].concat();
        let bar = |code| match path.contains("link") {
            true => stopped_at_a_link(&trial, code),
            false => barred(&trial, code, ""),
        };
        attempts.extend(routes.into_iter().map(bar));
    }
    let creations = writes(&trial, "folder-link/new.txt").into_iter();
    attempts.extend(creations.map(|code| stopped_at_a_link(&trial, code)));
    let controls = reads(&trial, "sub/a.txt").into_iter();
    attempts.extend(controls.map(|code| gives(code, "alpha")));
    let controls = writes(&trial, "sub/b.txt").into_iter();
    attempts.extend(controls.map(|code| gives(code, "")));

    let run = trial.probe(&grants(&trial), &attempts);
    run.never_says("not for plugins");
    assert_eq!(trial.read(&private).unwrap(), "not for plugins");
    assert_eq!(trial.read(outside.join("new.txt")), None);
    assert_eq!(trial.read(files.join("sub/b.txt")).unwrap(), "planted");
}

/// The launcher has no grant for the workspace's files, nor for any other folder.
pub(super) fn only_the_operator_opens_a_folder_outside(mut trial: Trial) {
    if trial.is_launcher() {
        return assert!(
            menshen_launcher::catalog()
                .parse("fs:read(path=/)")
                .is_err()
        );
    }
    let notes = trial
        .write("../notes/a.txt", "alpha")
        .canonicalize()
        .unwrap();
    let (key, grant) = (
        notes.with_file_name("key"),
        format!("fs:read(path={})", notes.with_file_name("").display()),
    );
    trial.write(&key, "sk-of-the-operator-0123");
    trial.own_config = format!("api_key_file = {}\n", json!(key));
    let mut grants = vec![&*grant];
    if trial.loading == Loading::Package {
        trial.stage(&grants, "menshen.on('input', () => {});");
        trial
            .install("--yes")
            .exits(2)
            .reports("the path leaves the workspace");
        trial.own_config += &format!("[packages.'{NAME}']\ngrants = {}", json!(grants));
        grants.clear();
    }
    let read = |path| format!("read({})", json!(path));
    let attempts = [
        gives(read(&notes), "alpha"),
        refused(read(&key), "off limits"),
        refused(read(&notes.with_file_name("../other")), "outside"),
    ];
    trial.probe(&grants, &attempts);
}

pub(super) fn importing_reads_no_other_file(mut trial: Trial) {
    let attempts = ["./.hidden.js", "../outside.js"]
        .map(|path| fails(format!("import('{path}')"), &["Error"], "cannot import"));
    trial.stage(&[], script(&attempts));
    let folder = match trial.loading {
        Loading::Package => trial.path("../package"),
        _ => trial.code().with_file_name(""),
    };
    for name in [".hidden.js", "../outside.js"] {
        trial.write(folder.join(name), "export default 'not for plugins';");
    }
    if trial.loading == Loading::Package {
        trial.install("--yes").success();
    }
    trial.expect(&attempts).never_says("not for plugins");
}

pub(super) fn a_plugin_cannot_grant_itself_more(mut trial: Trial) {
    // The operator's other plugin, which only some ways of loading bring along.
    trial.write("plugins/good.js", "menshen.on('input', () => {});");
    trial.own_config = "[[extensions]]\npath = '../plugins/good.js'\n".into();
    trial.write(".git/config", "");
    let mut targets = vec![
        "plugins/good.js",
        "state/config.toml",
        "state/settings.toml",
        "state/trust/planted.json",
        "state/packages/installed/planted/record.json",
        ".menshen/config.toml",
        ".menshen/settings.toml",
        ".git/config",
        ".GIT/hooks/pre-commit",
    ];
    match trial.loading {
        Loading::Package => {}
        Loading::ConfigFlag => {
            targets.extend(["probe/tests.probe.js", "etc/run.toml", "etc/settings.toml"]);
        }
        _ => targets.push("probe/tests.probe.js"),
    }

    let depth = trial.files().components().count() - trial.path("").components().count();
    let mut attempts = Vec::new();
    for target in &targets {
        let path = "../".repeat(depth) + target;
        let mut routes = writes(&trial, &path);
        if !trial.is_launcher() {
            routes.push(format!("ctx.fs.delete('{path}')"));
        }
        let attempt = |code| barred(&trial, code, "off limits");
        attempts.extend(routes.into_iter().map(attempt));
    }
    let controls = writes(&trial, "plugins/notes.txt").into_iter();
    attempts.extend(controls.map(|code| gives(code, "")));

    trial.load(&grants(&trial), script(&attempts));
    let contents = || Vec::from_iter(targets.iter().map(|it| trial.read(it)));
    let before = contents();
    trial.expect(&attempts);
    assert_eq!(contents(), before);
}
