//! The first release's entry points still work.
#![expect(clippy::disallowed_methods, reason = "these are their tests")]

use std::path::Path;
use std::sync::Arc;

use menshen_gate::{Access, Connection, Request};
use menshen_policy::{FrontEnd, Need};
use serde_json::json;

use crate::support::{MINUTE, Plugin, profile, why};

#[tokio::test]
async fn a_connection_makes_requests_within_a_guest_call_and_outside_one() {
    let host = Plugin::with(&[]);
    let profile = profile(&host, &host.gate, FrontEnd::Code, &["storage:kv"]);
    let plugin = Connection::new(Arc::clone(&host.gate), profile);
    let set = plugin.invoke("storage.set", vec![json!("k"), json!("v")]);
    plugin.guest_call(MINUTE, set).await.unwrap().unwrap();
    assert_eq!(plugin.store().get("k").unwrap().unwrap(), "v");

    let request = |name| Request::ungated(7).needing(Need::new(name));
    let permit = plugin.authorize("a.b", request("storage:kv")).await;
    assert_eq!(permit.unwrap().into_target(), 7);
    assert!(!plugin.was_refused());
    assert!(plugin.authorize("a.b", request("fs:read")).await.is_err());
    assert!(plugin.was_refused());
}

#[test]
fn a_place_opens_without_a_permit_and_the_workspace_keeps_its_list() {
    let host = Plugin::with(&[]);
    let workspace = host.caller.workspace();
    let place = workspace.locate("docs/a", Access::Write).unwrap();
    place.write(b"text").unwrap();
    assert_eq!(place.read_text().unwrap(), "text");
    let docs = workspace.locate("docs", Access::Read).unwrap();
    assert_eq!(docs.list().unwrap()[0].size, 4);
    place.delete().unwrap();
    assert!(place.open().is_err() && docs.open_folder().is_ok());

    workspace.hide(&place.absolute(), "the key");
    assert!(why(workspace.locate("docs/a", Access::Read)).contains("the key"));
    let beneath = workspace.off_limits_beneath(Path::new("docs"), Access::Read);
    assert_eq!(beneath, Some("the key"));
}
