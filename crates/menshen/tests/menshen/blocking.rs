//! The host for apps without an async runtime, and the embedding guide's app.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use menshen::{CallErrorKind, Host, Source, blocking};
use menshen_testkit::{Reply, Run, Sandbox, Server, cache_dir, fixture, repository};
use serde_json::json;

fn host(sandbox: &Sandbox) -> blocking::Host {
    let builder = Host::builder()
        .home(sandbox.home())
        .workspace(sandbox.workspace());
    builder.cache_dir(cache_dir()).build_blocking().unwrap()
}

fn probe() -> Source {
    Source::file(fixture("probe.wasm"))
}

#[test]
fn files_and_the_network_work_from_a_plain_thread_after_the_host_is_dropped() {
    let (sandbox, server) = (
        Sandbox::new(),
        Server::start(|_| Reply::ok("from the server")),
    );
    sandbox.write("a.txt", "from the file");
    let plugins =
        host(&sandbox).load_all([probe().allow("fs:read").allow("network:host=127.0.0.1")]);
    let (plugin, _) = plugins.tool("run").unwrap();
    drop(plugins);
    let steps = json!([{"import": "fs-read", "args": ["a.txt"]}, {"import": "http-get", "args": [server.url("/")]}]);
    let call = std::thread::spawn(move || plugin.call_tool("run", &steps.to_string()));
    assert_eq!(
        call.join().unwrap().unwrap().content,
        "from the file\nfrom the server"
    );
}

#[test]
fn an_endless_loop_is_stopped_and_the_next_call_works() {
    let sandbox = Sandbox::new();
    let plugin = host(&sandbox)
        .load(probe().timeout(Duration::from_secs(3)))
        .unwrap();
    let stopped = plugin.call_tool("run", r#"{"do": "spin"}"#).unwrap_err();
    assert_eq!(stopped.kind(), CallErrorKind::Timeout);
    assert_eq!(plugin.call_tool("echo", "1").unwrap().content, "1");
}

#[tokio::test]
async fn it_does_not_panic_inside_another_runtime() {
    let sandbox = Sandbox::new();
    let plugin = host(&sandbox).load(probe()).unwrap();
    assert_eq!(plugin.call_tool("echo", "1").unwrap().content, "1");
}

#[tokio::test]
async fn a_guest_that_yields_inside_another_runtime_carries_on() {
    let sandbox = Sandbox::new();
    let plugin = host(&sandbox).load(probe()).unwrap();
    let steps = r#"{"do": "count", "times": 1000000}"#;
    assert_eq!(plugin.call_tool("run", steps).unwrap().content, "1000000");
}

fn notes(sandbox: &Sandbox, packages: &[PathBuf], typed: &str) -> Run {
    run_example("notes", sandbox, packages, typed)
}

/// `cargo test` builds the examples unless it is told to build one test alone.
fn run_example(name: &str, sandbox: &Sandbox, packages: &[PathBuf], typed: &str) -> Run {
    let example = cache_dir()
        .with_file_name("examples")
        .join(name)
        .with_extension(env::consts::EXE_EXTENSION);
    assert!(
        example.exists(),
        "run `cargo test` without --test, so that it builds the examples"
    );
    Run::with_input(sandbox.command(example).args(packages), typed.as_bytes())
}

#[test]
fn the_notes_app_runs_a_rust_and_a_javascript_plugin_and_asks_before_deleting() {
    let sandbox = Sandbox::new();
    let packages =
        ["notes-tidy", "notes-digest"].map(|name| repository().join("plugins").join(name));
    let allowed = notes(&sandbox, &packages, "y\n").success();
    assert!(
        allowed
            .stdout
            .ends_with("{\"Index\": \"Shopping\", \"Shopping\": \"tea, rice\"}\n"),
        "{allowed}"
    );
    let guide = sandbox.read(repository().join("docs/embedding.md"));
    assert!(
        guide.contains(&allowed.stdout.replace("[y/N]\n", "[y/N]\ny\n")),
        "{allowed}"
    );

    notes(&sandbox, &packages, "n\n")
        .success()
        .prints("the operator said no")
        .prints("\"Untitled\": \"\"");
}

#[test]
fn the_first_releases_notes_app_still_runs_its_plugins() {
    let packages = ["notes-tidy", "notes-digest"].map(|name| fixture("released").join(name));
    let run = run_example("released-notes", &Sandbox::new(), &packages, "y\n");
    assert_eq!(
        run.success().stdout,
        "May example.notes_tidy delete Untitled? [y/N]\n\
         example.notes_tidy: empty notes deleted: 1\n\
         example.notes_digest: notes indexed: 1\n\
         {\"Index\": \"Shopping\", \"Shopping\": \"tea, rice\"}\n"
    );
}

#[test]
fn a_deadline_holds_after_another_host_is_dropped() {
    let sandbox = Sandbox::new();
    let (first, second) = (host(&sandbox), host(&sandbox));
    let plugin = second
        .load(probe().timeout(Duration::from_secs(3)))
        .unwrap();
    drop(first);
    let stopped = plugin.call_tool("run", r#"{"do": "spin"}"#).unwrap_err();
    assert_eq!(stopped.kind(), CallErrorKind::Timeout);
}

#[cfg(target_os = "linux")]
#[test]
fn all_hosts_share_one_timer_thread() {
    let sandbox = Sandbox::new();
    let _plugins = [(); 3].map(|()| host(&sandbox).load(probe()).unwrap());
    let names = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let names = names.filter_map(|task| std::fs::read_to_string(task.path().join("comm")).ok());
    assert_eq!(names.filter(|name| name == "menshen-ticker\n").count(), 1);
}

#[test]
fn the_notes_app_refuses_its_forbidden_name() {
    let sandbox = Sandbox::new();
    let manifest = sandbox.read(repository().join("plugins/notes-digest/manifest.json"));
    sandbox.write(
        "p/manifest.json",
        manifest.replace("notes:write", "notes:unlock"),
    );
    sandbox.write("p/main.js", "");
    notes(&sandbox, &["p".into()], "")
        .exits(1)
        .reports("forbidden: locked notes stay locked");
}

#[test]
fn the_guide_quotes_the_notes_app_as_it_is() {
    let sandbox = Sandbox::new();
    let guide = sandbox.read(repository().join("docs/embedding.md"));
    assert!(guide.contains(include_str!("../../examples/notes.rs")));
}
