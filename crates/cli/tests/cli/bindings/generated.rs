//! The committed files that `cargo xtask bindings` writes, which it does by running this test.

use std::{env, fs};

use menshen_testkit::repository;

use crate::support::Menshen;

const BEGIN: &str = "begin generated";
const END: &str = "end generated";

fn read(path: &str) -> String {
    let text = fs::read_to_string(repository().join(path)).unwrap_or_default();
    text.replace("\r\n", "\n")
}

/// The file, with `text` between the two lines that mark its generated part.
fn with_part(path: &'static str, text: &str) -> (&'static str, String) {
    let file = read(path);
    let (begin, end) = (file.find(BEGIN).unwrap(), file.find(END).unwrap());
    let head = begin + file[begin..].find('\n').unwrap() + 1;
    let tail = file[..end].rfind('\n').unwrap() + 1;
    (path, format!("{}{text}{}", &file[..head], &file[tail..]))
}

/// Python that gives each function of a member a name in the module of that member.
fn short_names(python: &str, member: &str) -> String {
    let (_, class) = python.split_once(&format!("\nclass {member}:\n")).unwrap();
    let body = class
        .lines()
        .take_while(|line| line.is_empty() || line.starts_with(' '));
    body.filter_map(|line| line.strip_prefix("    def ")?.split_once('('))
        .map(|(name, _)| format!("{name} = operations.{member}.{name}\n"))
        .collect()
}

#[test]
fn no_generated_file_is_stale() {
    let menshen = Menshen::new();
    let standard = |lang| menshen.run(&["bindings", "--lang", lang]).success().stdout;
    let launcher = |lang| {
        let args = ["bindings", "--launcher", "--lang", lang];
        menshen.run(&args).success().stdout
    };
    let tables = |page: String| page.split_once('\n').unwrap().1.to_owned() + "\n";
    let (python, wit) = (standard("python"), read("wit/menshen.wit"));
    let host = read("wit/deps/host.wit");
    let files = [
        ("sdk/js/plugin/operations.d.ts", standard("ts")),
        ("sdk/js/launcher/operations.d.ts", launcher("ts")),
        ("sdk/rust/src/operations.rs", standard("rust")),
        with_part("sdk/python/menshen/fs.py", &short_names(&python, "fs")),
        with_part(
            "sdk/python/menshen/storage.py",
            &short_names(&python, "storage"),
        ),
        ("sdk/python/menshen/operations.py", python),
        with_part("docs/operations.md", &tables(standard("markdown"))),
        with_part("docs/launcher-operations.md", &tables(launcher("markdown"))),
        // A published crate, or a plugin's folder, can reach no file outside itself.
        ("sdk/rust/wit/menshen.wit", wit.clone()),
        ("sdk/python/wit/menshen.wit", wit.clone()),
        ("guests/js-engine/wit/deps/menshen.wit", wit),
        ("sdk/rust/wit/deps/host.wit", host.clone()),
        ("sdk/python/wit/deps/host.wit", host.clone()),
        ("guests/js-engine/wit/deps/host.wit", host),
    ];

    let stale = || files.iter().filter(|(path, text)| read(path) != *text);
    if env::var_os("MENSHEN_REWRITE_BINDINGS").is_some() {
        for (path, text) in stale() {
            fs::write(repository().join(path), text).unwrap();
            println!("rewrote {path}");
        }
    }
    let stale = Vec::from_iter(stale().map(|(path, _)| path));
    assert!(stale.is_empty(), "run `cargo xtask bindings` for {stale:?}");
}
