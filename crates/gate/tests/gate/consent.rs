//! Who is asked, about what, and how far an answer reaches.

use std::io;
use std::sync::Arc;

use menshen_gate::audit::{Confirmation, Decision};
use menshen_gate::{
    Act, Answer, Approvals, Consent, GateBuilder, Line, Question, Request, SharedConsent, effects,
};
use menshen_policy::{Capability, Catalog, FrontEnd, Risk, Spec};
use parking_lot::Mutex;
use serde_json::json;

use crate::support::{MINUTE, Plugin, why};

/// Always gives one answer.
#[derive(Clone)]
struct Person(Option<Answer>, Arc<Mutex<Vec<Question>>>);

impl Consent for Person {
    async fn ask(&self, question: &Question) -> Option<Answer> {
        self.1.lock().push(question.clone());
        self.0
    }
}

/// A store as an app wrote it for the first release.
struct WholeGrants(bool);

impl Approvals for WholeGrants {
    fn is_approved(&self, _: &Capability) -> bool {
        self.0
    }

    fn approve(&self, _: &Capability) -> io::Result<()> {
        unreachable!("an answer about one use approved every use")
    }

    fn command(&self, capability: &Capability) -> String {
        format!("approve {capability}")
    }
}

/// Keeps two answers at most.
#[derive(Default)]
struct Acts(Mutex<Vec<Act>>);

impl Approvals for Acts {
    fn is_approved(&self, _: &Capability) -> bool {
        false
    }

    fn approve(&self, capability: &Capability) -> io::Result<()> {
        WholeGrants(false).approve(capability)
    }

    fn command(&self, _: &Capability) -> String {
        String::new()
    }

    fn keeps_acts(&self) -> bool {
        true
    }

    fn is_act_approved(&self, _: &Capability, act: &Act) -> bool {
        self.0.lock().contains(act)
    }

    fn approve_act(&self, _: &Capability, act: &Act) -> io::Result<()> {
        let mut kept = self.0.lock();
        if kept.len() == 2 {
            return Err(io::Error::other("it is full"));
        }
        kept.push(act.clone());
        Ok(())
    }
}

struct Run {
    plugin: Plugin,
    person: Person,
    lines: Arc<Mutex<Vec<String>>>,
}

impl Run {
    fn new(answer: Option<Answer>, approvals: Arc<dyn Approvals>) -> Self {
        let (person, lines) = (
            Person(answer, Arc::default()),
            Arc::<Mutex<Vec<_>>>::default(),
        );
        let (mut gate, shown) = (GateBuilder::new(Catalog::new()), Arc::clone(&lines));
        let spec = Spec::new("worlds:write", Risk::High, "Change worlds");
        for name in ["worlds.delete", "worlds.rename"] {
            let request = |need, (world,): (String,)| {
                let request = Request::new(need, ()).about(&world);
                Ok(match world.starts_with("own") {
                    true => request.asking("tidy up").covering("its own worlds"),
                    false => request,
                })
            };
            gate.register(effects::from_fn(name, &spec, request, Ok));
        }
        gate.consent(person.clone());
        gate.output(move |line: Line| shown.lock().push(line.to_string()));
        let plugin = Plugin::new(gate, FrontEnd::Manifest, &["worlds:write"], |profile| {
            profile.approvals = Some(approvals);
        });
        Self {
            plugin,
            person,
            lines,
        }
    }

    /// How the request was confirmed, and whether it took a question.
    async fn asks(&self, method: &str, world: &str) -> (Confirmation, bool) {
        let (before, operation) = (self.person.1.lock().len(), format!("worlds.{method}"));
        let worked = self.plugin.ask(&operation, json!([world])).await.is_ok();
        let record = self.plugin.records().pop().unwrap();
        assert_eq!(worked, record.decision == Decision::Allowed);
        let consent = record.consent.unwrap();
        let is_refusal = matches!(consent, Confirmation::No | Confirmation::NobodyToAsk);
        assert_eq!(worked, !is_refusal);
        (consent, self.person.1.lock().len() > before)
    }

    fn question(&self) -> Question {
        self.person.1.lock().last().unwrap().clone()
    }
}

#[tokio::test]
async fn a_yes_covers_one_operation_on_one_subject_and_a_no_the_whole_grant() {
    use Confirmation::{Always, No, NobodyToAsk, Once, ThisRun};
    for (answer, recorded, is_asked_again, is_asked_about_others) in [
        (Some(Answer::Once), Once, true, true),
        (Some(Answer::ThisRun), ThisRun, false, true),
        (Some(Answer::Always), Always, false, true),
        (Some(Answer::No), No, false, false),
        (None, NobodyToAsk, true, true),
    ] {
        for (method, world) in [("delete", "b"), ("rename", "a")] {
            let run = Run::new(answer, Arc::new(Acts::default()));
            assert_eq!(run.asks("delete", "a").await, (recorded, true));
            assert_eq!(run.asks("delete", "a").await, (recorded, is_asked_again));
            let other = run.asks(method, world).await;
            assert_eq!(other, (recorded, is_asked_about_others));
        }
    }
}

#[tokio::test]
async fn always_holds_in_the_next_run_for_what_the_question_said() {
    let acts = Arc::new(Acts::default());
    let first = Run::new(Some(Answer::Always), acts.clone());
    first.asks("delete", "own 1").await;
    let Question { request, scope, .. } = first.question();
    assert_eq!(request, "tidy up");
    assert_eq!(
        scope,
        "\"Always\" covers only worlds.delete for its own worlds."
    );
    let next = Run::new(None, acts);
    assert_eq!(next.asks("delete", "own 2").await.0, Confirmation::Always);
    assert_eq!(next.asks("delete", "b").await.0, Confirmation::NobodyToAsk);
}

#[tokio::test]
async fn always_lasts_for_the_run_where_the_store_keeps_only_whole_grants() {
    let run = Run::new(Some(Answer::Always), Arc::new(WholeGrants(false)));
    assert_eq!(run.asks("delete", "").await, (Confirmation::ThisRun, true));
    let scope = "\"Always\" ends with this run, and covers only worlds.delete.";
    assert_eq!(run.question().scope, scope);
    assert_eq!(run.asks("delete", "").await, (Confirmation::ThisRun, false));
    let (grant, act) = (run.question().capability, Act::new("a", "b"));
    assert!(WholeGrants(false).approve_act(&grant, &act).is_err());
}

#[tokio::test]
async fn an_approved_grant_covers_every_use_and_a_refusal_names_the_command() {
    let approved = Run::new(None, Arc::new(WholeGrants(true)));
    let confirmed = approved.asks("delete", "a").await;
    assert_eq!(confirmed, (Confirmation::Always, false));
    let run = Run::new(None, Arc::new(WholeGrants(false)));
    let refusal = why(run.plugin.ask("worlds.delete", json!(["a"])).await);
    assert!(refusal.contains("run: approve worlds:write"), "{refusal}");
}

#[tokio::test]
async fn an_answer_that_cannot_be_saved_holds_for_the_run_and_the_person_is_told() {
    let run = Run::new(Some(Answer::Always), Arc::new(Acts::default()));
    for world in ["a", "b", "c"] {
        run.asks("delete", world).await;
    }
    assert_eq!(
        run.asks("delete", "c").await,
        (Confirmation::ThisRun, false)
    );
    assert!(run.lines.lock().concat().ends_with("saved: it is full"));
}

#[tokio::test]
async fn what_was_not_shown_whole_says_so_and_is_not_kept() {
    let run = Run::new(Some(Answer::Always), Arc::new(Acts::default()));
    let world = format!("\n{}", "x".repeat(2999));
    assert_eq!(run.asks("delete", &world).await.0, Confirmation::ThisRun);
    let Question { request, scope, .. } = run.question();
    assert!(request.ends_with("x… (1014 more bytes are not shown)"));
    assert!(!request.contains('\n') && !scope.contains('\n'));
}

#[tokio::test]
async fn padding_hides_nothing_in_a_question() {
    let run = Run::new(Some(Answer::Once), Arc::new(Acts::default()));
    let few = " ".repeat(32);
    run.asks("delete", &format!("门{few}b{}c", " ".repeat(3000)))
        .await;
    let shown = format!("worlds.delete 门{few}b (3000 spaces) c");
    assert_eq!(run.question().request, shown);
}

#[tokio::test]
async fn a_call_can_bring_its_own_person_to_ask() {
    let run = Run::new(Some(Answer::No), Arc::new(Acts::default()));
    let own = SharedConsent::new(Person(Some(Answer::Once), Arc::default()));
    let call = run.plugin.caller.enter(MINUTE, None, Some(own));
    call.invoke("worlds.delete", vec![json!("a")])
        .await
        .unwrap();
    assert!(run.person.1.lock().is_empty());
}

#[tokio::test]
async fn once_refusals_are_forgotten_only_another_act_is_asked_about() {
    let run = Run::new(Some(Answer::No), Arc::new(Acts::default()));
    run.asks("delete", "a").await;
    run.plugin.caller.forget_refusals();
    assert_eq!(run.asks("delete", "a").await, (Confirmation::No, false));
    assert_eq!(run.asks("delete", "b").await, (Confirmation::No, true));
}

#[tokio::test]
async fn the_last_resort_is_asked_only_where_nobody_else_answers() {
    for (usual, is_allowed) in [(None, true), (Some(Answer::No), false)] {
        let mut gate = GateBuilder::standard();
        gate.consent(Person(usual, Arc::default()));
        gate.or_ask(SharedConsent::new(Person(
            Some(Answer::Once),
            Arc::default(),
        )));
        let plugin = Plugin::new(gate, FrontEnd::Manifest, &["fs:write(path=.)"], |_| {});
        let written = plugin.ask("fs.write", json!(["a", ""])).await;
        assert_eq!(written.is_ok(), is_allowed);
    }
}
