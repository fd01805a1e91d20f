//! What the gate decides, and what it puts on record.

use std::num::NonZeroU32;

use menshen_gate::audit::{Decision, Outcome};
use menshen_gate::effects::{self, FsRead, FsWrite};
use menshen_gate::{Caller, GateBuilder, Operation, Outgoing, Permit, Request};
use menshen_policy::{Failure, FailureKind, FrontEnd, Need, Spec, standard};
use serde_json::json;

use crate::support::{MINUTE, Plugin, why};

fn storage() -> Request<u8> {
    Request::new(Need::new("storage:kv"), 7).about("key")
}

#[tokio::test]
async fn a_request_is_recorded_with_its_target_and_how_it_ended() {
    use Decision::{Allowed, Denied};
    let plugin = Plugin::with(&["fs:read(path=docs)"]);
    plugin.write("docs/a", "text");
    plugin.write("docs/large", vec![b'x'; (32 << 20) + 1]);
    for (path, decision, outcome, reason) in [
        ("docs/a", Allowed, Outcome::Ok, ""),
        ("docs/none", Allowed, Outcome::Failed, ""),
        ("docs/large", Allowed, Outcome::Limit, ""),
        ("other", Denied, Outcome::Refused, "not granted"),
        (
            "../a",
            Denied,
            Outcome::Refused,
            "leads outside the workspace",
        ),
    ] {
        let worked = plugin.ask("fs.read", json!([path])).await.is_ok();
        let record = plugin.records().pop().unwrap();
        assert_eq!(worked, outcome == Outcome::Ok);
        let recorded = (&*record.target, record.decision, record.outcome);
        assert_eq!(recorded, (path, decision, outcome));
        assert!(
            record.reason.unwrap_or_default().ends_with(reason),
            "{path}"
        );
    }
}

#[test]
fn a_refusals_reason_keeps_no_argument_query_or_password() {
    let plugin = Plugin::with(&[]);
    for (failure, reason) in [
        (Failure::denied("no a.test/?key"), "no a.test/"),
        (Failure::denied("no me:pass@a.test"), "denied"),
        (Failure::invalid("an argument"), "invalid"),
    ] {
        plugin.caller.turn_away("a.b", &failure);
        assert_eq!(plugin.records().pop().unwrap().reason.unwrap(), reason);
    }
}

#[tokio::test]
async fn a_lease_is_recorded_as_it_is_closed_and_as_cancelled_if_it_is_not() {
    let plugin = Plugin::with(&["storage:kv"]);
    let call = plugin.call();
    let lease = async || call.lease("a.b", storage()).await.unwrap();
    let (good, bad, dropped) = (lease().await, lease().await, lease().await);
    let outliving = Caller::clone(&call);
    drop(call);
    assert!(outliving.lease("a.b", storage()).await.is_err());
    assert!(plugin.records().is_empty());
    let permit = good.permit();
    assert_eq!(*good.target(), 7);
    assert!(*permit == 7 && permit.plugin_store().is_ok());
    assert_eq!(permit.grant().unwrap().name(), "storage:kv");

    good.close(None);
    bad.close(Some(FailureKind::Failed));
    drop(dropped);
    let outcomes = Vec::from_iter(plugin.records().iter().map(|it| it.outcome));
    assert_eq!(outcomes, [Outcome::Ok, Outcome::Failed, Outcome::Cancelled]);
}

#[tokio::test]
async fn no_other_permit_opens_the_store_and_a_deferred_request_is_not_yet_allowed() {
    let plugin = Plugin::with(&["fs:read"]);
    let call = plugin.call();
    let read = call.lease("a.b", Request::new(Need::new("fs:read"), ()));
    assert!(read.await.unwrap().permit().plugin_store().is_err());
    let deferred = call.perform("a.b", storage().deferred(), None, async |permit| {
        assert!(permit.grant().is_none() && permit.plugin_store().is_err());
        call.lease("a.b", permit.into_parts().1).await
    });
    assert!(why(deferred.await).contains("storage:kv"));
}

#[tokio::test]
async fn only_a_high_use_is_on_record_before_its_effect_and_refused_if_it_cannot_be() {
    let plugin = Plugin::with(&["env:read(name=NONE)", "storage:kv"]);
    plugin.write(plugin.home().join("audit"), "not a folder");
    let refusal = why(plugin.ask("env.read", json!(["NONE"])).await);
    assert!(refusal.contains("must be on record"), "{refusal}");
    plugin.ask("storage.keys", json!([])).await.unwrap();
}

#[tokio::test]
async fn only_network_requests_count_towards_the_rate() {
    let grants = ["network:host=a.test", "storage:kv"];
    let plugin = Plugin::new(
        GateBuilder::standard(),
        FrontEnd::Code,
        &grants,
        |profile| {
            profile.requests_per_minute = NonZeroU32::new(1);
        },
    );
    let call = plugin.call();
    // No lease is used, so nothing is sent.
    let get = || Outgoing::new(&call, "GET", "http://a.test").unwrap();
    assert!(call.lease("a.b", storage()).await.is_ok());
    assert!(call.lease("a.b", get().into_request()).await.is_ok());
    let refusal = why(call.lease("a.b", get().into_request()).await);
    assert!(refusal.contains("raise requests_per_minute"), "{refusal}");
    assert!(call.lease("a.b", storage()).await.is_ok());
}

/// Exists during one hook, and reports a failure in its reply.
struct Attempt;

impl Operation for Attempt {
    type Args = ();
    type Target = u8;
    type Reply = bool;

    fn name(&self) -> &'static str {
        "app.attempt"
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::storage_kv()]
    }

    fn only_in_hook(&self) -> Option<&'static str> {
        Some("start")
    }

    fn request(&self, (): (), _: &Caller) -> Result<Request<u8>, Failure> {
        Ok(storage())
    }

    async fn run(&self, _: Permit<'_, u8>) -> Result<bool, Failure> {
        Ok(false)
    }

    fn failure_in(&self, worked: &bool) -> Option<FailureKind> {
        (!worked).then_some(FailureKind::Failed)
    }
}

#[tokio::test]
async fn an_operation_keeps_to_its_hook_and_its_reply_decides_the_outcome() {
    let mut gate = GateBuilder::standard();
    gate.register(Attempt);
    let plugin = Plugin::new(gate, FrontEnd::Code, &["storage:kv"], |_| {});
    for (hook, exists) in [(None, false), (Some("end"), false), (Some("start"), true)] {
        let call = plugin.caller.enter(MINUTE, hook, None);
        assert_eq!(call.invoke("app.attempt", Vec::new()).await.is_ok(), exists);
    }
    assert_eq!(plugin.records()[0].outcome, Outcome::Failed);
}

#[test]
fn a_replaced_operation_is_known_as_such_and_a_standard_one_describes_itself() {
    let mut gate = GateBuilder::standard();
    let request = |need, (): ()| Ok(Request::new(need, ()));
    gate.register(effects::from_fn(
        "fs.read",
        &standard::fs_read(),
        request,
        Ok,
    ));
    let plugin = Plugin::new(gate, FrontEnd::Code, &[], |_| {});
    assert!(!plugin.caller.runs::<FsRead>() && plugin.caller.runs::<FsWrite>());
    for it in Plugin::with(&[]).gate.describe() {
        assert!(it.signature.is_some(), "{}", it.name);
        let is_a_files = it.capabilities.iter().any(|name| name.starts_with("fs:"));
        assert_eq!(is_a_files, it.name.starts_with("fs."));
    }
}
