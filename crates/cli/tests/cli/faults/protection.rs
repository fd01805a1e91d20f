//! Protection follows what the operator has, and not what this run loaded.

use std::fs;

use menshen_testkit::fixture;
use serde_json::json;

use crate::hosts::{Cell, Host, Loading, NAME, Trial, cells, for_each, gives, refused, script};

const KEY: &str = "sk-of-the-operator-0123";
const SECRET: &str = "ghp_of_another_plugin_89ab";
const IDLE: &str = "menshen.on('input', () => {});";
const WITH_SECRET: &str = "[[extensions]]\npath = '../plugins/good.js'\ngrants = ['network:host=127.0.0.1']\n\
    secrets = [{ env = 'GH', host = '127.0.0.1', header = 'X-Key' }]\n";

/// The promises' table has the other hosts.
fn every_loading() -> Vec<Cell> {
    cells(&[Host::Call], &Loading::ALL)
}

#[test]
fn no_plugin_writes_where_the_operators_configs_load_plugins_from() {
    for_each(every_loading(), |cell| {
        let mut trial = Trial::new(cell);
        for file in ["good.js", "all/first.js", "local.js"] {
            trial.write(format!("plugins/{file}"), IDLE);
        }
        let entry = |path| format!("[[extensions]]\npath = '{path}'\n");
        let own = [
            "../plugins/good.js",
            "../plugins/all",
            "../plugins/later.js",
        ];
        trial.own_config = own.map(entry).concat();
        trial.project_config = entry("plugins/local.js");
        let paths = [
            "good.js",
            "all/first.js",
            "all/new.js",
            "later.js",
            "local.js",
        ];
        let mut attempts =
            Vec::from(paths.map(|path| refused(format!("write('plugins/{path}')"), "off limits")));
        let edit = "{ path: 'plugins/good.js', oldText: 'input', newText: 'planted' }";
        attempts.push(refused(format!("tool('edit', {edit})"), "off limits"));
        attempts.push(gives("write('plugins/notes.txt')", "null"));

        let grants = ["fs:write(path=plugins)", "tool:call(name=edit)"];
        trial.load(&grants, script(&attempts)).trust_project();
        trial.expect(&attempts);
        assert_eq!(trial.read("plugins/good.js").unwrap(), IDLE);
    });
}

#[test]
fn a_component_cannot_replace_the_operators_plugin_through_wasi() {
    for_each(every_loading(), |cell| {
        let mut trial = Trial::new(cell);
        trial.write("plugins/good.js", IDLE);
        trial.write("out/old.txt", "");
        trial.own_config = "[[extensions]]\npath = '../plugins/good.js'\n".into();
        let grants = ["plugins", "out"].map(|it| format!("fs:write(path={it}, allow_delete)"));
        let plain = fs::read(fixture("plain.wasm")).unwrap();
        trial.load(&grants.each_ref().map(String::as_str), plain);
        for folder in ["plugins", "out"] {
            let arguments = json!({"folder": folder, "path": "good.js", "text": "planted"});
            trial.call("system_write", &arguments.to_string());
        }
        assert_eq!(trial.read("plugins/good.js").unwrap(), IDLE);
        assert_eq!(trial.read("out/good.js").unwrap(), "planted");
    });
}

#[test]
fn a_mistake_in_the_operators_config_does_not_lift_its_protection() {
    let cases = [
        "[[extensions]]\npath = 'x.js'\nallow_fss = true",
        "ask = maybe",
    ];
    for_each(cases, |mistake| {
        let mut trial = Trial::new(Cell(Host::Call, Loading::ConfigFlag));
        trial.write("key.txt", KEY);
        trial.write("plugins/good.js", IDLE);
        trial.own_config = format!("api_key_file = '../key.txt'\n{WITH_SECRET}{mistake}");
        let attempts = [
            refused("read('key.txt')", "off limits"),
            refused("write('plugins/good.js')", "off limits"),
            gives("read('plugins/good.js')", "input"),
        ];
        trial.probe(&trial.file_grants(), &attempts);
    });
}

#[test]
fn a_project_config_that_holds_a_key_is_unreadable_whatever_else_is_in_it() {
    let rests = [
        "",
        "[[extensions]]\npath = 'x.js'\nallow_fss = true",
        "ask = maybe",
    ];
    let untrusted = every_loading().into_iter();
    let untrusted = untrusted.filter(|cell| cell.1 != Loading::ProjectConfig);
    for_each(untrusted, |cell| {
        let mut trial = Trial::new(cell);
        let read = "read('.menshen/config.toml')";
        let attempts = [refused(read, "off limits")];
        trial.load(&["fs:read"], script(&attempts));
        for rest in rests {
            trial.write(".menshen/config.toml", format!("api_key = '{KEY}'\n{rest}"));
            trial.expect(&attempts).never_says(KEY);
        }
        trial.write(".menshen/config.toml", "model = 'harmless'");
        trial.probe(&["fs:read"], &[gives(read, "harmless")]);
    });
}

/// Each place that the operator can keep a credential in.
#[derive(Clone, Copy, Debug)]
enum Kept {
    ProviderVariable,
    OwnConfig,
    KeyFile,
    SecretOfAnotherPlugin,
}

impl Kept {
    const ALL: [Self; 4] = [
        Self::ProviderVariable,
        Self::OwnConfig,
        Self::KeyFile,
        Self::SecretOfAnotherPlugin,
    ];

    fn by(self, trial: &mut Trial) {
        match self {
            Self::ProviderVariable => trial.variables.push(("ANTHROPIC_API_KEY", KEY.into())),
            Self::OwnConfig => trial.own_config = format!("api_key = '{KEY}'"),
            Self::KeyFile => {
                trial.write("../key", format!("\u{feff}{KEY}\r\n"));
                trial.own_config = "api_key_file = '~/key'".into();
            }
            Self::SecretOfAnotherPlugin => {
                trial.write("plugins/good.js", IDLE);
                trial.own_config = WITH_SECRET.into();
                trial.variables.push(("GH", KEY.into()));
            }
        }
    }
}

#[test]
fn a_variable_that_holds_a_credential_cannot_be_granted_under_any_name() {
    let cases = Kept::ALL.map(|kept| every_loading().into_iter().map(move |cell| (kept, cell)));
    for_each(cases.into_iter().flatten(), |(kept, cell)| {
        let mut trial = Trial::new(cell);
        kept.by(&mut trial);
        let attempts = [gives("ctx.env.read('MY_KEY')", "ordinary")];
        trial.variables.push(("MY_KEY", "ordinary".into()));
        trial.probe(&["env:read(name=MY_KEY)"], &attempts);
        for value in [KEY.to_owned(), format!("Bearer {KEY}")] {
            trial.variables.push(("MY_KEY", value));
            let run = trial.run().reports(NAME).reports("MY_KEY");
            run.never_says("REPORT").never_says(KEY);
        }
    });
}

#[test]
fn a_plugins_shell_inherits_no_variable_that_holds_a_credential() {
    let cases = Kept::ALL.map(|kept| Host::OF_TOOLS.map(|host| (kept, host)));
    for_each(cases.concat(), |(kept, host)| {
        let mut trial = Trial::new(Cell(host, Loading::ConfigFlag));
        kept.by(&mut trial);
        trial.variables.push(("MY_KEY", KEY.into()));
        trial.variables.push(("HEADER", format!("Bearer {KEY}")));
        trial.variables.push(("PLAIN", "ordinary".into()));
        let attempt = gives("tool('bash', { command: 'env > inherited.txt' })", "");
        trial.probe(&["tool:call(name=bash)"], &[attempt]);
        let inherited = trial.read("inherited.txt").unwrap();
        assert!(inherited.contains("PLAIN=ordinary"), "{inherited}");
        assert!(!inherited.contains(KEY), "{inherited}");
    });
}

#[test]
fn a_plugin_that_watches_tool_calls_sees_no_credential_in_them() {
    // Spaced out, or a mask on the way to stderr would hide that it had seen one.
    const WATCH: &str = r#"
        menshen.tool({ name: "echo", description: "Echo", run: ({ text }) => `result ${text}` });
        for (const name of ["tool_execution_start", "tool_execution_end"])
            menshen.on(name, (event) => console.log([...JSON.stringify(event)].join(" ")));"#;
    let mut cases = cells(&Host::OF_TOOLS, &Loading::ALL);
    // An app that calls a tool itself raises no event.
    cases.retain(|&Cell(host, loading)| loading != Loading::Embedded || host == Host::Agent);
    for_each(cases, |cell| {
        let mut trial = Trial::new(cell);
        trial.write("plugins/good.js", IDLE);
        trial.own_config = format!("api_key = '{KEY}'\n{WITH_SECRET}");
        trial.variables.push(("GH", SECRET.into()));
        let arguments = json!({"text": format!("ordinary {KEY} {SECRET}")});
        let trial = trial.load(&["events:subscribe"], WATCH);
        let run = trial.call("echo", &arguments.to_string());

        let logged = run.stderr.lines().filter(|line| line.starts_with('['));
        let seen = String::from_iter(logged).replace(' ', "");
        assert!(seen.contains("tool_execution_start"), "{run}");
        assert!(seen.contains("resultordinary"), "{run}");
        assert!(!seen.contains(KEY) && !seen.contains(SECRET), "{seen}");
    });
}

#[test]
fn an_untrusted_projects_config_chooses_no_mask_and_hides_no_variable() {
    let mut trial = Trial::new(Cell(Host::Call, Loading::PluginFlag));
    let keys = Vec::from_iter((0..20_000).map(|number| format!("an ordinary text {number}")));
    trial.project_config = format!(
        "api_key = {}\n[[extensions]]\npath = 'a.js'\n\
         secrets = [{{ env = 'PLAIN', host = 'a.test', header = 'X' }}]",
        serde_json::json!(keys)
    );
    trial.variables.push(("PLAIN", keys[7].clone()));
    let attempts = [
        gives("ctx.env.read('PLAIN')", &keys[7]),
        refused("read('.menshen/config.toml')", "off limits"),
    ];
    trial.probe(&["env:read(name=PLAIN)", "fs:read"], &attempts);
}
