//! WASI in a host that an app has shaped for itself.

use menshen::{
    Catalog, Host, HostBuilder, Need, Plugin, Request, Source, ToolOutput, effects, standard,
};
use menshen_testkit::{Reply, Sandbox, Server, cache_dir, fixture};
use serde_json::{Value, json};

async fn load(builder: HostBuilder, sandbox: &Sandbox) -> Plugin {
    let builder = builder
        .home(sandbox.home())
        .workspace(sandbox.workspace())
        .cache_dir(cache_dir());
    let source = Source::file(fixture("plain.wasm"))
        .allow("fs:read")
        .allow("network:host=127.0.0.1");
    builder
        .build()
        .unwrap()
        .load(source.allow("env:read(name=PATH)"))
        .await
        .unwrap()
}

async fn fetch(plugin: &Plugin, server: &Server) -> ToolOutput {
    let request = json!({ "authority": format!("127.0.0.1:{}", server.port()), "path": "/" });
    plugin
        .call_tool("fetch", &request.to_string())
        .await
        .unwrap()
}

#[tokio::test]
async fn wasi_is_no_way_to_a_capability_that_the_host_withholds() {
    let (sandbox, server) = (Sandbox::new(), Server::start(|_| Reply::ok("")));
    let plugin = load(Host::with_catalog(Catalog::standard()), &sandbox).await;
    for tool in ["folders", "environment"] {
        assert_eq!(plugin.call_tool(tool, "{}").await.unwrap().content, "[]");
    }
    assert!(fetch(&plugin, &server).await.is_error);
    assert!(server.received().is_empty());
}

#[tokio::test]
async fn the_hosts_own_mask_applies_to_a_wasi_response() {
    let sandbox = Sandbox::new();
    let server = Server::start(|_| Reply::ok("a hunter2 b").header("x-echo", "hunter2"));
    let builder = Host::builder().redact(|text| text.replace("hunter2", "?").into());
    let reply = fetch(&load(builder, &sandbox).await, &server).await.content;
    assert!(
        reply.contains("a ? b") && !reply.contains("hunter2"),
        "{reply}"
    );
}

#[tokio::test]
async fn an_apps_own_operation_governs_wasi_too() {
    let (sandbox, server) = (Sandbox::new(), Server::start(|_| Reply::ok("real")));
    let request = |need, _: (Value,)| Ok(Request::new(need, ()));
    let read = effects::from_fn("fs.read", &standard::fs_read(), request, |()| Ok("own"));
    let own_reply = |()| Ok(json!({"status": 200, "headers": {}, "body": "the app's own"}));
    let by_another_grant =
        |need: Need, _: (Value,)| Ok(Request::new(need.with("name", "PATH"), ()));
    let http = effects::from_fn(
        "http.request",
        &standard::env_read(),
        by_another_grant,
        own_reply,
    );
    let plugin = load(Host::builder().register(read).register(http), &sandbox).await;

    let folders = plugin.call_tool("folders", "{}").await.unwrap();
    assert_eq!(folders.content, "[]");
    assert!(plugin.warnings().concat().contains("operations of its own"));
    let reply = fetch(&plugin, &server).await.content;
    assert!(reply.contains("the app's own"), "{reply}");
    assert!(server.received().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn the_hosts_environment_is_off_limits_even_when_the_workspace_is_the_root() {
    let sandbox = Sandbox::new();
    let host = Host::builder()
        .home(sandbox.home())
        .workspace("/")
        .build()
        .unwrap();
    let refusal = host
        .workspace()
        .real_path("/proc/self/environ", menshen::Access::Read)
        .err();
    assert!(refusal.unwrap().message().contains("off limits"));
}
