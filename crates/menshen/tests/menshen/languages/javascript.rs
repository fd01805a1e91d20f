//! What a script can register, and the `ctx` that it gets.

use menshen::{
    CallErrorKind, Caller, CommandAction, Export, Failure, Host, Need, Operation, Permit, Request,
    Risk, Source, Spec,
};
use serde_json::{Value, json};

use super::{App, fails, script, tool, works};

/// An embedder's operation, which may exist in one hook alone.
struct Add(&'static str, Option<&'static str>);

impl Operation for Add {
    type Args = (i64, i64);
    type Target = i64;
    type Reply = i64;

    fn name(&self) -> &'static str {
        self.0
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![Spec::new("sums:use", Risk::Low, "Add numbers")]
    }

    fn only_in_hook(&self) -> Option<&'static str> {
        self.1
    }

    fn request(&self, (a, b): Self::Args, _: &Caller) -> Result<Request<i64>, Failure> {
        Ok(Request::new(Need::new("sums:use"), a + b))
    }

    async fn run(&self, permit: Permit<'_, i64>) -> Result<i64, Failure> {
        Ok(permit.into_parts().1)
    }
}

fn app_with_sums() -> App {
    App::with(
        Host::builder()
            .register(Add("sums.add", None))
            .register(Add("early.add", Some("onStart"))),
    )
}

#[tokio::test]
async fn a_string_result_is_the_content_and_anything_else_is_json() {
    let app = App::new();
    for (result, content) in [
        (r#"'say "hi"'"#, r#"say "hi""#),
        ("{ a: [1, null] }", r#"{"a":[1,null]}"#),
        ("Promise.resolve(7)", "7"),
        ("null", "null"),
        ("undefined", ""),
        ("'😀'.slice(0, 1)", "\u{fffd}"),
        ("['😀'.slice(0, 1)]", "[\"\u{fffd}\"]"),
    ] {
        assert_eq!(app.eval(&format!("return {result};"), &[]).await, content);
    }
}

#[tokio::test]
async fn tools_are_listed_in_order_and_keep_their_variables_between_calls() {
    let source = "let count = 0;
        menshen.tool({ name: 'z', description: 'Count', parameters: { type: 'object' }, run: ({ by }) => count += by });
        menshen.tool({ name: 'a', run() { return this.name; } });";
    let plugin = App::new().load(script(source), &[]).await;
    let listed = json!([
        {"name": "z", "description": "Count", "parameters": {"type": "object"}},
        {"name": "a", "description": "", "parameters": {"type": "object", "properties": {}}},
    ]);
    assert_eq!(json!(plugin.tools()), listed);
    assert_eq!(works(&plugin, "z", json!({"by": 2})).await, "2");
    assert_eq!(works(&plugin, "z", json!({"by": 3})).await, "5");
    assert_eq!(works(&plugin, "a", json!({})).await, "a");
}

#[tokio::test]
async fn a_commands_result_is_printed_unless_it_is_an_action() {
    let source = script("menshen.command({ name: 'c', run: (args) => JSON.parse(args) });");
    let plugin = App::new().load(source, &[]).await;
    for (result, action) in [
        (r#""text""#, CommandAction::Print("text".into())),
        (r#"{"error":"no"}"#, CommandAction::Error("no".into())),
        (
            r#"{"send_user_message":"go"}"#,
            CommandAction::SendUserMessage("go".into()),
        ),
        (
            r#"{"error":0,"n":1}"#,
            CommandAction::Print(r#"{"error":0,"n":1}"#.into()),
        ),
    ] {
        assert_eq!(plugin.run_command("c", result).await.unwrap(), action);
    }
    let thrown = plugin.run_command("c", "{").await.unwrap();
    assert!(
        matches!(&thrown, CommandAction::Error(why) if why.starts_with("[demo] demo.js:1:")),
        "{thrown:?}"
    );
}

#[tokio::test]
async fn an_event_reaches_every_handler_though_one_throws() {
    let app = App::new();
    let source = "menshen.on('input', () => { throw new Error('first'); });
        menshen.on('input', async (event, ctx) => ctx.ui.notify(event.arguments.prompt));";
    let plugin = app
        .load(script(source), &["events:subscribe(name=input)"])
        .await;
    plugin
        .deliver_event("input", r#"{"arguments": {"prompt": "second"}}"#)
        .await
        .unwrap();
    let lines = app.take_lines();
    assert!(
        lines[0].contains("demo.js:1:") && lines[0].ends_with("Error: first"),
        "{lines:?}"
    );
    assert_eq!(lines[1..], ["[demo] second"]);
}

#[tokio::test]
async fn ctx_holds_only_what_was_granted() {
    let look =
        "return [Object.keys(ctx), Object.keys(ctx.fs), 'storage' in ctx, typeof ctx.storage,
        Boolean(ctx.storage), Boolean(ctx.fs.write), Boolean(ctx.fs.read)];";
    let seen = App::new().eval(look, &["fs:read"]).await;
    assert_eq!(
        seen,
        r#"[["config","fs","progress","ui"],["list","read","readBytes","readStream","stat"],false,"undefined",false,false,true]"#
    );
}

#[tokio::test]
async fn using_a_missing_member_names_the_grant_that_makes_it_work() {
    let app = app_with_sums();
    let add = "return ctx.sums.add(1, 2);";
    let refusal = fails(&app.load(tool(add), &[]).await, "t", Value::Null).await;
    assert!(
        refusal.starts_with("[demo] demo.js:3:") && refusal.contains("sums:use"),
        "{refusal}"
    );
    assert_eq!(app.eval(add, &["sums:use"]).await, "3");
}

#[tokio::test]
async fn a_refusal_is_an_error_with_a_kind_and_a_hint() {
    let catch = "try { ctx.storage.keys(); } catch (e) {
        return [e instanceof Error, e.name, e.kind, e.hint.includes('storage:kv')]; }";
    assert_eq!(
        App::new().eval(catch, &[]).await,
        r#"[true,"Failure","denied",true]"#
    );
}

#[tokio::test]
async fn the_top_level_can_await_and_reach_the_host() {
    let app = App::new();
    app.sandbox.write("name.txt", "named_in_a_file");
    let source =
        "const name = await menshen.ctx.fs.read('name.txt'); menshen.tool({ name, run() {} });";
    assert_eq!(
        app.load(script(source), &["fs:read"]).await.tools()[0].name,
        "named_in_a_file"
    );
}

#[tokio::test]
async fn a_hook_gets_the_payload_and_only_the_members_that_it_may_use() {
    let source = "function onStart(ctx) { return [ctx.app.version, ctx.early.add(1, 1), ctx.fs === undefined]; }
        const onStop = async (ctx) => [ctx.app === undefined, ctx.early === undefined, ctx.sums.add(2, 2)];
        function onFail() {
            throw new RangeError('no');
        }";
    let plugin = app_with_sums().load(script(source), &["sums:use"]).await;
    let hook = async |name, payload| plugin.call_hook(name, payload, plugin.budget()).await;
    assert_eq!(
        hook("onStart", r#"{"app": {"version": "1"}}"#)
            .await
            .unwrap(),
        r#"["1",2,true]"#
    );
    assert_eq!(hook("onStop", "{}").await.unwrap(), "[true,true,4]");
    assert_eq!(hook("onMissing", "{}").await.unwrap(), "");
    let error = hook("onFail", "{}").await.unwrap_err();
    assert_eq!(error.kind(), CallErrorKind::Failed);
    assert!(error.to_string().contains("demo.js:4:"), "{error}");
}

#[tokio::test]
async fn a_module_may_export_its_hooks() {
    let source = script("const answer = await 42;\nexport function onStart() { return answer; }");
    let plugin = App::new().load(source, &[]).await;
    assert_eq!(
        plugin
            .call_hook("onStart", "{}", plugin.budget())
            .await
            .unwrap(),
        "42"
    );
}

#[tokio::test]
async fn a_script_with_nothing_for_its_host_does_not_load() {
    let app = App::with(Host::builder().exports(&[Export::Tools]));
    for (source, why) in [
        ("", "demo.js defines nothing"),
        ("function onStart() {}", "nothing that this host can call"),
    ] {
        let error = app.host.load(script(source)).await.err().unwrap();
        assert!(error.message().contains(why), "{error}");
    }
}

#[tokio::test]
async fn scripts_in_one_folder_share_no_globals() {
    let app = App::new();
    for (file, name) in [("a.js", "a"), ("b.JS", "b")] {
        let source = format!(
            "globalThis.seen ??= '{name}'; menshen.tool({{ name: '{name}', run: () => seen }});"
        );
        app.sandbox.write(format!("plugins/{file}"), source);
    }
    let plugins = app
        .host
        .load_all([Source::file(app.sandbox.workspace().join("plugins"))])
        .await;
    for name in ["a", "b"] {
        assert_eq!(
            works(plugins.tool(name).unwrap().0, name, Value::Null).await,
            name
        );
    }
}
