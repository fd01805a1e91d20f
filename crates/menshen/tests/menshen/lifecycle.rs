//! Instances: traps, cancels, events for a busy plugin, and reloads.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use menshen::{
    CallError, CallErrorKind, Catalog, Delivery, Host, HostBuilder, Line, Plugin, Source,
};
use menshen_testkit::{Reply, Sandbox, Server, cache_dir, fixture};
use parking_lot::Mutex;
use serde_json::{Value, json};

fn in_sandbox(builder: HostBuilder, sandbox: &Sandbox) -> HostBuilder {
    builder
        .home(sandbox.home())
        .workspace(sandbox.workspace())
        .cache_dir(cache_dir())
}

/// A standard host, and the lines that it has shown.
fn host(
    sandbox: &Sandbox,
    set_up: fn(HostBuilder) -> HostBuilder,
) -> (Host, Arc<Mutex<Vec<String>>>) {
    let lines = Arc::<Mutex<Vec<String>>>::default();
    let shown = Arc::clone(&lines);
    let builder = in_sandbox(Host::builder(), sandbox)
        .output(move |line: Line| shown.lock().push(line.to_string()));
    (set_up(builder).build().unwrap(), lines)
}

fn probe() -> Source {
    Source::file(fixture("probe.wasm"))
}

async fn run(plugin: &Plugin, steps: Value) -> Result<String, CallError> {
    Ok(plugin.call_tool("run", &steps.to_string()).await?.content)
}

#[tokio::test]
async fn after_a_crash_the_instance_is_fresh_and_the_host_side_state_is_not() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "probe.json",
        json!({"load": {"import": "notify", "args": ["loaded"]}}).to_string(),
    );
    let (host, lines) = host(&sandbox, |builder| builder);
    let source = probe()
        .allow("fs:read")
        .allow("storage:kv")
        .memory_mb(16)
        .timeout(Duration::from_secs(2));
    let plugin = host.load(source).await.unwrap();
    let count = json!({"do": "count"});
    run(
        &plugin,
        json!([{"import": "store-set", "args": ["k", "kept"]}, count]),
    )
    .await
    .unwrap();
    for (crash, kind) in [
        ("trap", CallErrorKind::Trap),
        ("hog", CallErrorKind::Trap),
        ("recurse", CallErrorKind::Trap),
        ("spin", CallErrorKind::Timeout),
    ] {
        assert_eq!(run(&plugin, count.clone()).await.unwrap(), "2");
        assert_eq!(
            run(&plugin, json!({"do": crash})).await.unwrap_err().kind(),
            kind
        );
        assert_eq!(
            run(
                &plugin,
                json!([count, {"import": "store-get", "args": ["k"]}])
            )
            .await
            .unwrap(),
            "1\nkept"
        );
    }
    assert_eq!(
        *lines.lock(),
        ["[probe] loaded", "[probe] info: "],
        "the list functions run once"
    );
}

#[tokio::test]
async fn a_spinning_plugin_holds_up_no_other_and_stops_when_its_call_is_dropped() {
    let sandbox = Sandbox::new();
    let (host, _) = host(&sandbox, |builder| builder);
    let spinner = host.load(probe().allow("events:subscribe")).await.unwrap();
    let other = host.load(probe()).await.unwrap();
    tokio::select! {
        biased;
        result = run(&spinner, json!([{"do": "count"}, {"do": "spin"}])) => panic!("{result:?}"),
        () = async {
            assert_eq!(run(&other, json!({"do": "count"})).await.unwrap(), "1");
            assert_eq!(spinner.deliver_event("input", "{}").await.unwrap(), Delivery::Dropped);
        } => {}
    }
    assert_eq!(run(&spinner, json!({"do": "count"})).await.unwrap(), "1");
    assert_eq!(
        spinner.deliver_event("input", "{}").await.unwrap(),
        Delivery::Delivered
    );
    assert_eq!(
        other.deliver_event("input", "{}").await.unwrap(),
        Delivery::NotSubscribed
    );
    assert_eq!(spinner.dropped_events(), 1);
}

#[tokio::test]
async fn dropping_a_call_ends_its_host_call_and_leaves_a_record() {
    let sandbox = Sandbox::new();
    let (arrived, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    let server = Server::start(move |_| {
        arrived.send(()).unwrap();
        Reply::ok("").then_stall()
    });
    let (host, _) = host(&sandbox, |builder| builder);
    let plugin = host
        .load(probe().allow("network:host=127.0.0.1"))
        .await
        .unwrap();
    tokio::select! {
        result = run(&plugin, json!({"import": "http-get", "args": [server.url("/")]})) => panic!("{result:?}"),
        _ = arrivals.recv() => {}
    }
    let history = menshen::audit::read(&Host::audit_dir(host.home()), None).unwrap();
    assert_eq!(
        history.records.last().unwrap().outcome,
        menshen::audit::Outcome::Cancelled
    );
    assert_eq!(run(&plugin, json!({"do": "count"})).await.unwrap(), "1");
}

#[tokio::test]
async fn a_turn_is_one_call_unless_the_host_ends_turns_itself() {
    let sandbox = Sandbox::new();
    let ten = json!({"import": "notify", "args": ["hi"], "times": 10});
    let plugin = host(&sandbox, |builder| builder)
        .0
        .load(probe())
        .await
        .unwrap();
    assert_eq!(
        [
            run(&plugin, ten.clone()).await.unwrap(),
            run(&plugin, ten.clone()).await.unwrap()
        ],
        ["", ""]
    );

    let (host, lines) = host(&sandbox, HostBuilder::manual_turns);
    let plugins = host.load_all([probe()]).await;
    let plugin = plugins.iter().next().unwrap();
    run(plugin, json!([ten, {"do": "trap"}])).await.unwrap_err();
    assert!(
        run(plugin, ten.clone())
            .await
            .unwrap()
            .contains("suppressed"),
        "the count survives a trap"
    );
    plugins.end_turn();
    assert_eq!(
        lines.lock().last().unwrap(),
        "menshen: probe: … 10 more suppressed"
    );
    assert_eq!(run(plugin, ten).await.unwrap(), "");
}

#[tokio::test]
async fn a_plugin_that_now_fails_keeps_running_unless_its_grants_were_narrowed() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("p.wasm", fs::read(fixture("probe.wasm")).unwrap());
    let (host, _) = host(&sandbox, |builder| builder);
    let granted = |capability| [Source::file(&file).allow(capability)];
    let running = host.load_all(granted("fs:read=docs")).await;
    fs::write(&file, "broken").unwrap();
    let kept = host.reload(&running, granted("fs:read")).await;
    assert_eq!(
        Vec::from_iter(kept.iter().map(|plugin| plugin.grants().row())),
        ["fs:read(path=docs)"]
    );
    assert_eq!(
        (kept.errors().len(), kept.warnings()[0].as_str()),
        (1, "p: keeps running as it was")
    );
    for capability in ["fs:read=docs/a", "fs:raed"] {
        let stopped = host.reload(&running, granted(capability)).await;
        assert!(
            stopped.iter().len() == 0 && stopped.warnings()[0].starts_with("p: stopped"),
            "{capability}"
        );
    }
}

#[tokio::test]
async fn two_hosts_with_different_catalogs_live_in_one_process() {
    let sandbox = Sandbox::new();
    let bare = in_sandbox(Host::with_catalog(Catalog::new()), &sandbox)
        .build()
        .unwrap();
    let (standard, _) = host(&sandbox, |builder| builder);
    sandbox.write("a", "text");
    let read = json!({"import": "fs-read", "args": ["a"]});
    assert_eq!(
        run(
            &standard.load(probe().allow("fs:read")).await.unwrap(),
            read.clone()
        )
        .await
        .unwrap(),
        "text"
    );
    assert!(
        bare.load(probe().allow("fs:read"))
            .await
            .unwrap_err()
            .message()
            .contains("unknown namespace")
    );
    assert!(
        run(&bare.load(probe()).await.unwrap(), read)
            .await
            .unwrap()
            .starts_with("error: this host has no operation")
    );
}

#[tokio::test]
async fn the_same_bytes_loaded_side_by_side_are_compiled_once() {
    let sandbox = Sandbox::new();
    let compiled = Arc::<Mutex<Vec<String>>>::default();
    let names = Arc::clone(&compiled);
    // A cache that cannot be written has no part in the sharing.
    let host = in_sandbox(Host::builder(), &sandbox)
        .cache_dir(sandbox.write("a-file", "").join("cache"))
        .on_compile(move |name| names.lock().push(name.to_owned()))
        .build()
        .unwrap();
    let bytes = fs::read(fixture("probe.wasm")).unwrap();
    let sources =
        ["a.wasm", "b.wasm", "c.wasm"].map(|name| Source::file(sandbox.write(name, &bytes)));
    let loaded = futures::future::join_all(sources.map(|source| host.load(source))).await;
    for plugin in loaded {
        assert_eq!(
            plugin
                .unwrap()
                .call_tool("echo", "1")
                .await
                .unwrap()
                .content,
            "1"
        );
    }
    assert_eq!(*compiled.lock(), ["a"]);
}
