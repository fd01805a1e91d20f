//! A small input cannot make a huge structure in the host.

use menshen_testkit::Run;
use serde_json::json;

use crate::hosts::{Cell, Host, Loading, Trial, fails, for_each, gives, refused};
use crate::support::Menshen;

#[derive(Clone, Copy, Debug)]
enum Limit {
    Values,
    Depth,
}

const LIMITS: [Limit; 2] = [Limit::Values, Limit::Depth];

impl Limit {
    fn words(self) -> &'static str {
        match self {
            Self::Values => "1000000 values",
            Self::Depth => "128 levels",
        }
    }

    /// An object that is over this limit, and one of the same shape that is within it.
    fn texts(self) -> [String; 2] {
        let values = |count| format!(r#"{{"a":[{}0]}}"#, "0,".repeat(count));
        let levels = |count| format!(r#"{{"a":{}{}}}"#, "[".repeat(count), "]".repeat(count));
        match self {
            Self::Values => [1_000_000, 1000].map(values),
            Self::Depth => [128, 100].map(levels),
        }
    }

    /// The same as JavaScript strings.
    fn literals(self) -> [String; 2] {
        self.texts().map(|text| json!(text).to_string())
    }

    fn in_each<T: Copy>(others: &[T]) -> Vec<(Self, T)> {
        let row = |limit| others.iter().map(move |&other| (limit, other));
        LIMITS.into_iter().flat_map(row).collect()
    }
}

fn trial(host: Host) -> Trial {
    Trial::new(Cell(host, Loading::PluginFlag))
}

#[track_caller]
fn assert_names(run: &Run, limit: Limit) {
    let said = format!("{}{}", run.stdout, run.stderr);
    assert!(said.contains(limit.words()), "{run}");
}

#[test]
fn a_tools_arguments_are_limited_whoever_calls_it() {
    let tool = "menshen.tool({ name: 'take', description: 'Take', run: () => 'taken' });";
    for_each(Limit::in_each(&Host::OF_TOOLS), |(limit, host)| {
        let (mut trial, [over, within]) = (trial(host), limit.texts());
        trial.load(&[], tool).call("take", &within).prints("taken");
        assert_names(&trial.call("take", &over).never_says("taken"), limit);
    });
}

#[test]
fn an_events_payload_is_limited() {
    for_each(LIMITS, |limit| {
        let menshen = Menshen::with_probe("events = ['input']");
        let [over, within] = limit.texts().map(|payload| {
            let mut command = menshen.command(&["event", "input", "-"]);
            Run::with_input(&mut command, payload.as_bytes())
        });
        within.success().prints("delivered to probe");
        assert_names(&over.exits(2), limit);
    });
}

#[test]
fn a_host_calls_arguments_are_limited_in_every_host() {
    for_each(Limit::in_each(&Host::ALL), |(limit, host)| {
        let [over, within] = (limit.literals()).map(|it| format!("get(JSON.parse({it}))"));
        let attempts = [
            fails(over, &["limit", "invalid"], limit.words()),
            fails(within, &["invalid"], "expected a string"),
        ];
        trial(host).probe(&[], &attempts);
    });
}

#[test]
fn json_inside_a_string_is_limited_and_not_parsed_without_the_grant() {
    for_each(Limit::in_each(&Host::ALL), |(limit, host)| {
        let mut trial = trial(host);
        let (grant, call, control) = match host {
            Host::Launcher => ("settings:write", "ctx.settings.set(", r#"'{"fov":"1"}'"#),
            _ => ("tool:call(name=ls)", "ctx.tool.call('ls', ", "'{}'"),
        };
        let [over, _] = limit.literals().map(|it| format!("{call}{it})"));
        trial.probe(&[], &[refused(&over, "")]);
        let words = match (host, limit) {
            (Host::Launcher, Limit::Values) => "1 MiB",
            _ => limit.words(),
        };
        let attempts = [
            fails(over, &["limit", "invalid"], words),
            gives(format!("{call}{control})"), ""),
        ];
        trial.probe(&[grant], &attempts);
    });
}

#[test]
fn the_named_import_for_tool_calls_is_limited() {
    for_each(LIMITS, |limit| {
        let menshen = Menshen::with_probe("allow_tools = ['ls']");
        let [over, _] = limit.texts();
        let call =
            |arguments| menshen.steps(json!({"import": "call-tool", "args": ["ls", arguments]}));
        call("{}").prints(r#""is_error":false"#);
        assert_names(&call(&over).prints("error: "), limit);
    });
}

#[test]
fn what_a_plugin_returns_is_limited() {
    for_each(LIMITS, |limit| {
        let menshen = Menshen::with_probe("");
        let [over, within] = limit.texts().map(|text| {
            let result = json!({"text": format!(r#"{{"content":"returned","more":{text}}}"#)});
            let mut command = menshen.command(&["call", "raw", "-"]);
            Run::with_input(&mut command, result.to_string().as_bytes())
        });
        within.success().prints("returned");
        assert_names(&over.exits(1), limit);
    });
}

#[test]
fn a_tools_schema_is_limited() {
    for_each(LIMITS, |limit| {
        let [over, within] = limit.literals().map(|text| {
            let tool =
                format!("{{ name: 'probe', parameters: JSON.parse({text}), run: () => 'ran' }}");
            trial(Host::Call)
                .load(&[], format!("menshen.tool({tool});"))
                .run()
        });
        within.success().prints("ran");
        assert_names(&over.exits(2), limit);
    });
}

#[test]
fn a_hooks_answer_is_limited() {
    let tool = "menshen.tool({ name: 'probe', run: (args) => `got ${Object.keys(args)}` });";
    for_each(LIMITS, |limit| {
        let [over, within] = limit.texts().map(|text| {
            let mut trial = trial(Host::Call);
            trial.write("answer.json", format!(r#"{{"updated_input":{text}}}"#));
            trial.own_config = "[[hooks.tool_execution_start]]\ncommand = 'cat answer.json'".into();
            trial.load(&[], tool).run()
        });
        within.success().prints("got a");
        assert_names(&over.exits(1), limit);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_untrusted_project_config_is_not_parsed() {
    use crate::hosts::{Checkpoint, script};

    let loadings = [Loading::OwnConfig, Loading::PluginFlag, Loading::ConfigFlag];
    for_each(loadings, |loading| {
        let (mut trial, checkpoint) = (Trial::new(Cell(Host::Call, loading)), Checkpoint::new());
        let attempts = [gives("6 * 7", "42"), checkpoint.attempt()];
        // This leaves the engine compiled, which would otherwise be the peak.
        trial.probe(&[], &attempts[..1]);
        trial.load(&[Checkpoint::GRANT], script(&attempts));
        let [small, large] = [10, 1 << 20].map(|count| {
            trial.write(
                ".menshen/config.toml",
                format!("a = [{}]", "0,".repeat(count)),
            );
            let process = trial.start("probe", "{}", std::process::Stdio::null());
            let peak = checkpoint.meanwhile(|| process.peak_kib());
            process.finish().success();
            peak
        });
        assert!(large < small + 32 * 1024, "{small} KiB, and then {large}");
    });
}
