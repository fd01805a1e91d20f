//! The code of the two guides, and the example plugins.

use std::fs;

use menshen::{CommandAction, Plugin, Source};
use menshen_testkit::{Reply, Server, repository};
use serde_json::{Value, json};

use super::{App, fails, python, script, works};

const GRANTS: [&str; 3] = ["fs:read", "storage:kv", "events:subscribe(name=input)"];

/// The JavaScript of a page of the manual, as one plugin.
fn scripts_of(page: &str) -> Source {
    let guide = fs::read_to_string(repository().join("docs").join(page)).unwrap();
    let blocks = guide
        .split("```")
        .filter_map(|block| block.strip_prefix("js\n"));
    script(&blocks.collect::<String>())
}

/// Both guides have the tool `readme`, and the command `again` with its event.
async fn follow_guide(app: &App, guide: Source) -> Plugin {
    let ungranted = app.load(guide.clone(), &[]).await;
    assert!(
        fails(&ungranted, "readme", json!({}))
            .await
            .contains("denied: filesystem access denied")
    );

    let plugin = app.load(guide, &GRANTS).await;
    assert_eq!(
        works(&plugin, "readme", json!({})).await,
        "There is no README."
    );
    app.sandbox.write("README.md", "the cat\nthe dog");
    assert_eq!(
        works(&plugin, "readme", json!({})).await,
        "the cat\nthe dog"
    );

    let again = async || plugin.run_command("again", "").await.unwrap();
    assert_eq!(
        again().await,
        CommandAction::Print("Nothing was sent yet.".into())
    );
    let input = json!({"event": "input", "arguments": {"prompt": "Fix it."}});
    plugin
        .deliver_event("input", &input.to_string())
        .await
        .unwrap();
    assert_eq!(
        again().await,
        CommandAction::SendUserMessage("Fix it.".into())
    );
    plugin
}

#[tokio::test]
async fn the_javascript_guide_works() {
    let app = App::new();
    let plugin = follow_guide(&app, scripts_of("javascript.md")).await;
    assert_eq!(
        works(&plugin, "lines", json!({"path": "README.md"})).await,
        "2"
    );
    assert_eq!(
        plugin
            .call_hook("beforeGameLaunch", "{}", plugin.budget())
            .await
            .unwrap(),
        ""
    );
}

async fn download_with(app: &App, guide: Source, args: impl Fn(String) -> Value) {
    let server = Server::start(|_| Reply::ok("the file"));
    let grants = ["network:host=127.0.0.1", "fs:write(path=downloads)"];
    let plugin = app.load(guide, &grants).await;
    works(&plugin, "download", args(server.url("/"))).await;
    let saved = fs::read_to_string(app.sandbox.workspace().join("downloads/0"));
    assert_eq!(saved.unwrap(), "the file");
}

async fn show_a_picture_with(app: &App, guide: Source) {
    app.sandbox.write("logo.png", "PNG");
    let plugin = app.load(guide, &["fs:read"]).await;
    let shown = works(&plugin, "picture", json!({"path": "logo.png"})).await;
    assert!(shown.contains("image/png"), "{shown}");
}

#[tokio::test]
async fn the_javascript_guides_to_streams_and_results_work() {
    let app = App::new();
    let args = |url| json!({"urls": [url]});
    download_with(&app, scripts_of("javascript.md"), args).await;
    show_a_picture_with(&app, scripts_of("results.md")).await;
}

#[tokio::test]
#[ignore = "needs the component that .ci/checks/python.sh builds"]
async fn the_python_guides_to_streams_and_results_work() {
    let app = App::new();
    let args = |url| json!({"url": url, "path": "downloads/0"});
    download_with(&app, python(), args).await;
    show_a_picture_with(&app, python()).await;
}

#[tokio::test]
#[ignore = "needs the component that .ci/checks/python.sh builds"]
async fn the_python_guide_works() {
    let app = App::new();
    let plugin = follow_guide(&app, python()).await;
    let top = works(
        &plugin,
        "top_words",
        json!({"path": "README.md", "count": 2}),
    )
    .await;
    assert_eq!(top, r#"{"the":2,"cat":1}"#);
}

#[tokio::test]
async fn the_links_example_lists_only_what_is_broken() {
    let app = App::new();
    app.sandbox.write(
        "docs/门 神.md",
        "\u{feff}# Gates & `ctx`\r\n## Limits\r\n## Limits\r\n[up](../README.md)",
    );
    app.sandbox
        .write("node_modules/x/README.md", "[skipped](gone.md)");
    app.sandbox.write(
        "README.md",
        "[a](<docs/门 神.md#gates--ctx>) [b](docs/门%20神.md#limits-1) [c](https://example.com/x) [d](docs/)\n\
         [e](docs/gone.md) `[code](gone.md)`\n```\n[code](gone.md)\n```\n[f]: #nowhere\n",
    );
    let links = Source::file(repository().join("plugins/links/main.js"));
    let plugin = app.load(links, &["fs:read"]).await;
    assert_eq!(
        works(&plugin, "broken_links", json!({})).await,
        "README.md:2: docs/gone.md: no such file\nREADME.md:6: #nowhere: no such heading"
    );
    let in_docs = plugin.run_command("links", "docs").await.unwrap();
    assert_eq!(in_docs, CommandAction::Print("No broken links.".into()));
}

#[tokio::test]
#[ignore = "needs the component that .ci/checks/python.sh builds"]
async fn the_python_example_summarises_each_column() {
    let app = App::new();
    app.sandbox.write(
        "pets.csv",
        "\u{feff}kind,age\r\ncat, 1\r\n\"dog, old\",8\r\ncat,\r\n\r\n",
    );
    app.sandbox.write("ragged.csv", "a,b\n1,2\n3\n");
    let plugin = app.load(python(), &["fs:read"]).await;
    let profile = works(&plugin, "csv_profile", json!({"path": "pets.csv"})).await;
    let columns = json!([
        {"name": "kind", "empty": 0, "distinct": 2, "commonest": {"cat": 2, "dog, old": 1}},
        {"name": "age", "empty": 1, "min": 1.0, "median": 4.5, "mean": 4.5, "max": 8.0},
    ]);
    assert_eq!(
        profile.parse::<Value>().unwrap(),
        json!({"rows": 3, "columns": columns})
    );
    let ragged = fails(&plugin, "csv_profile", json!({"path": "ragged.csv"})).await;
    assert!(
        ragged.contains("ragged.csv:3 has 1 fields, not 2"),
        "{ragged}"
    );
}
