use std::sync::mpsc;

use menshen::{Caller, Failure, Host, Line, Need, Operation, Permit, Request, Source, Spec};
use menshen_launcher::{Launch, Launcher, Token, catalog};
use menshen_testkit::{Sandbox, cache_dir};

/// An operation of the launcher's own, which carelessly replies with the token.
struct Own(&'static str, &'static str);

impl Operation for Own {
    type Args = ();
    type Target = ();
    type Reply = &'static str;

    fn name(&self) -> &'static str {
        self.0
    }

    fn capabilities(&self) -> Vec<Spec> {
        Vec::from_iter(catalog().spec(self.1).cloned())
    }

    fn request(&self, (): (), _: &Caller) -> Result<Request<()>, Failure> {
        Ok(Request::new(Need::new(self.1), ()))
    }

    async fn run(&self, _: Permit<'_, ()>) -> Result<&'static str, Failure> {
        Ok("started with secret-token")
    }
}

#[test]
fn a_capability_is_withheld_exactly_until_the_launcher_registers_it() {
    let sandbox = Sandbox::new();
    let bare = Launcher::builder(sandbox.home()).build().unwrap();
    let withheld = Vec::from_iter(
        catalog()
            .specs()
            .map(Spec::name)
            .filter(|name| bare.host().withholds(name).is_some()),
    );
    assert!(
        ["ui:html", "saves:write", "accounts:read"]
            .iter()
            .all(|name| withheld.contains(name))
    );

    for name in &withheld {
        let launcher = Launcher::builder(sandbox.home())
            .register(Own("own.method", name))
            .build()
            .unwrap();
        let still = Vec::from_iter(
            withheld
                .iter()
                .filter(|other| launcher.host().withholds(other).is_some()),
        );
        assert!(
            still.len() == withheld.len() - 1 && !still.contains(&name),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_launchers_own_operation_joins_ctx_and_its_reply_is_masked() {
    let sandbox = Sandbox::new();
    let (lines, shown) = mpsc::channel();
    let launcher = Launcher::builder(sandbox.home())
        .register(Own("game.launch", "game:launch"))
        .output(move |line: Line| lines.send(line.text).unwrap())
        .host(|host| host.cache_dir(cache_dir()))
        .build()
        .unwrap();
    launcher.redactor().add(Token::new("secret-token"));

    let script = "function onLoad(ctx) { ctx.logger.info(ctx.game.launch().toUpperCase(), Object.keys(ctx.game).join()); }";
    let source = || Source::bytes("hello.js", script).allow("game:launch");
    let session = launcher.start([source(), source()]).await;

    assert_eq!(session.plugins().count(), 1);
    let expected = [
        "STARTED WITH <TOKEN> isRunning,launch,status",
        "did not load: another plugin has the same name",
    ];
    assert_eq!(Vec::from_iter(shown.try_iter()), expected);
}

#[cfg(unix)]
#[tokio::test]
async fn plugins_see_only_tuning_options_and_lose_only_the_flags_that_java_refuses() {
    use menshen_launcher::args::List;

    let sandbox = Sandbox::new();
    let launcher = Launcher::builder(sandbox.home())
        .host(|host| host.cache_dir(cache_dir()))
        .build()
        .unwrap();
    let sources = [
        ("a.js", "ctx.args.appendJvm('-Xss1k'); ctx.args.append('--fullscreen')"),
        ("b.js", "ctx.launch.jvmOptions.forEach((it) => ctx.args.appendJvm('-Dplugin.b.saw=' + it.slice(1)))"),
        ("c.js", "ctx.args.appendJvm('-Xss1k')"),
    ]
    .map(|(name, body)| {
        let script = format!("function beforeGameLaunch(ctx) {{ {body} }}");
        Source::bytes(name, script).allow("game:arguments")
    });
    let session = launcher.start(sources).await;

    let java = r#"case "$*" in *-Xss1k*) exit 1;; esac"#;
    let options = [
        "-c",
        java,
        "-Xmx2G",
        "-Xlog:gc",
        "-Duser.country=CN",
        "-XX:MaxRAM=8G",
        "-XX:MaxRAM=all",
    ];
    let launch = Launch::new("1.21", "sh").jvm_options(options);
    let plan = session.before_game_launch(&launch).await;
    let seen = ["-Dplugin.b.saw=Xmx2G", "-Dplugin.b.saw=XX:MaxRAM=8G"];
    assert_eq!(plan.words(List::Jvm), seen);
    assert_eq!(plan.words(List::Game), ["--fullscreen"]);
}

#[tokio::test]
async fn an_append_is_audited_under_the_option_that_it_names_or_gives_a_value_to() {
    let appends = [
        ("Game", "--width", "--width"),
        ("Jvm", "a", "a value with no option"),
        ("Game", "800", "--width"),
        ("Game", "--demo", "--demo"),
        ("Game", "b", "--demo"),
        ("Game", "--uuid", "--uuid"),
        ("Jvm", "c", "a value with no option"),
        ("Jvm", "-Xlog:gc", "-Xlog"),
        ("Jvm", "-XX:OnError=d", "-XX:OnError"),
    ];
    let sandbox = Sandbox::new();
    let launcher = Launcher::builder(sandbox.home())
        .host(|host| host.cache_dir(cache_dir()))
        .build()
        .unwrap();
    let body = appends.map(|(list, text, _)| format!("ctx.args.append{list}('{text}');"));
    let script = format!("function beforeGameLaunch(ctx) {{ {} }}", body.concat());
    let source = Source::bytes("a.js", script).allow("game:arguments");
    let session = launcher.start([source]).await;
    session
        .before_game_launch(&Launch::new("1.21", "java"))
        .await;

    session.launcher().host().flush();
    let log = menshen::audit::read(&Host::audit_dir(&sandbox.home()), None).unwrap();
    let mut audited = Vec::new();
    for record in &log.records {
        let list = record.operation.trim_start_matches("args.append");
        audited.extend((0..record.count).map(|_| (list, record.target.as_str())));
    }
    let mut expected = appends.map(|(list, _, option)| (list, option));
    audited.sort_unstable();
    expected.sort_unstable();
    assert_eq!(audited, expected);
}
