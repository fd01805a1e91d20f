use std::collections::VecDeque;
use std::fs;
use std::sync::Arc;
use std::time::Duration;

use menshen::audit::{self, Confirmation, Outcome};
use menshen::package::Packages;
use menshen::{Answer, Consent, Host, Plugin, Question, Source};
use menshen_testkit::{Sandbox, cache_dir, fixture};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{ID, assert_says, manifest, packages};

const GRANT: &str = "fs:write(path=out, allow_delete)";

/// A person who gives these answers in turn, each after a pause, and is then away.
#[derive(Clone, Default)]
struct Person {
    answers: Arc<Mutex<VecDeque<Answer>>>,
    asked: Arc<Mutex<Vec<Question>>>,
    pause: Duration,
}

impl Consent for Person {
    async fn ask(&self, question: &Question) -> Option<Answer> {
        self.asked.lock().push(question.clone());
        tokio::time::sleep(self.pause).await;
        self.answers.lock().pop_front()
    }
}

struct App {
    sandbox: Sandbox,
    packages: Packages,
    person: Person,
}

impl App {
    fn answering(answers: &[Answer]) -> Self {
        let sandbox = Sandbox::new();
        let person = Person::default();
        person.answers.lock().extend(answers);
        let app = Self {
            packages: packages(&sandbox),
            sandbox,
            person,
        };
        app.install("1.0.0");
        app
    }

    fn install(&self, version: &str) {
        self.sandbox.write(
            "p/main.wasm",
            fs::read(fixture("probe-invoke.wasm")).unwrap(),
        );
        self.sandbox.write(
            "p/manifest.json",
            manifest(json!({"version": version, "permissions": [GRANT]})),
        );
        let review = self.packages.review(self.sandbox.workspace().join("p"));
        self.packages.install(&review.unwrap()).unwrap();
    }

    /// A fresh run of the app, with this plugin.
    async fn load(&self, source: Source) -> Plugin {
        let builder = Host::builder()
            .home(self.sandbox.home())
            .workspace(self.sandbox.workspace());
        let host = builder
            .cache_dir(cache_dir())
            .consent(self.person.clone())
            .build();
        host.unwrap().load(source).await.unwrap()
    }

    async fn run(&self) -> Plugin {
        self.load(self.packages.sources().remove(0)).await
    }

    /// Has the plugin delete a new file, and returns the refusal if the file is still there.
    async fn delete(&self, plugin: &Plugin, name: &str) -> Result<(), Value> {
        let file = self.sandbox.write(format!("out/{name}"), "");
        let answer = invoke(plugin, "fs.delete", json!([format!("out/{name}")])).await;
        assert_eq!(file.exists(), !answer.is_null(), "{answer}");
        if answer.is_null() {
            Ok(())
        } else {
            Err(answer["failure"].clone())
        }
    }

    fn questions(&self) -> usize {
        self.person.asked.lock().len()
    }
}

async fn invoke(plugin: &Plugin, operation: &str, args: Value) -> Value {
    let step = json!({"import": "invoke", "args": [operation, args]}).to_string();
    serde_json::from_str(&plugin.call_tool("run", &step).await.unwrap().content).unwrap()
}

#[tokio::test]
async fn once_asks_each_time_with_the_concrete_request() {
    let app = App::answering(&[Answer::Once, Answer::Once]);
    let plugin = app.run().await;
    app.delete(&plugin, "a").await.unwrap();
    app.delete(&plugin, "b").await.unwrap();
    let asked = app.person.asked.lock();
    let shown = Vec::from_iter(
        asked
            .iter()
            .map(|it| format!("{}: {}: {}", it.plugin, it.request, it.capability)),
    );
    assert_eq!(
        shown,
        ["a", "b"].map(|name| format!("{ID}: delete out/{name}: {GRANT}"))
    );
}

#[tokio::test]
async fn two_waiting_calls_share_one_answer_which_ends_with_the_run() {
    let app = App::answering(&[Answer::ThisRun]);
    let plugin = app.run().await;
    let delete = || invoke(&plugin, "fs.delete", json!(["out/a"]));
    let (first, second) = tokio::join!(delete(), delete());
    for answer in [first, second] {
        assert_says(answer, "cannot delete");
    }
    assert_eq!(app.questions(), 1);
    app.delete(&app.run().await, "a").await.unwrap_err();
}

#[tokio::test]
async fn no_is_not_asked_again_in_that_run() {
    let app = App::answering(&[Answer::No, Answer::Once]);
    let plugin = app.run().await;
    for name in ["a", "b"] {
        assert_says(
            app.delete(&plugin, name).await.unwrap_err(),
            "the operator said no",
        );
    }
    assert_eq!(app.questions(), 1);
    app.delete(&app.run().await, "c").await.unwrap();
}

#[tokio::test]
async fn always_holds_across_runs_until_it_is_revoked_in_the_middle_of_one() {
    let app = App::answering(&[Answer::Always]);
    app.delete(&app.run().await, "a").await.unwrap();
    let plugin = app.run().await;
    app.delete(&plugin, "a").await.unwrap();
    assert_eq!(app.questions(), 1);

    assert_eq!(app.packages.revoke(ID, Some(GRANT)).unwrap(), [GRANT]);
    let refusal = app.delete(&plugin, "a").await.unwrap_err();
    assert_eq!(
        refusal["hint"],
        format!("to allow it, run: app plugin approve {ID} '{GRANT}'")
    );

    let history = audit::read(&Host::audit_dir(&app.sandbox.home()), Some(ID)).unwrap();
    let deletions = history
        .records
        .iter()
        .filter(|record| record.operation == "fs.delete");
    let always = (Some(Confirmation::Always), Outcome::Ok);
    assert_eq!(
        Vec::from_iter(deletions.map(|record| (record.consent, record.outcome))),
        [
            always,
            always,
            (Some(Confirmation::NobodyToAsk), Outcome::Refused)
        ]
    );
}

#[tokio::test]
async fn an_answer_given_to_one_version_never_reaches_another() {
    let app = App::answering(&[Answer::Always]);
    let (first, second) = (app.run().await, app.run().await);
    app.install("2.0.0");
    app.delete(&first, "a").await.unwrap();
    app.delete(&app.run().await, "b").await.unwrap_err();
    app.packages.approve(ID, GRANT).unwrap();
    app.delete(&second, "c").await.unwrap_err();
}

#[tokio::test]
async fn nobody_is_asked_about_a_medium_use_a_refusal_or_the_operators_own_grant() {
    let app = App::answering(&[]);
    let plugin = app.run().await;
    app.sandbox.write("out/a", "");
    assert_eq!(
        invoke(&plugin, "fs.write", json!(["out/a", "text"])).await,
        Value::Null
    );
    assert_eq!(
        invoke(&plugin, "fs.delete", json!(["p/main.wasm"])).await["failure"]["kind"],
        "denied"
    );
    let own = app
        .load(Source::file(fixture("probe-invoke.wasm")).allow(GRANT))
        .await;
    app.delete(&own, "b").await.unwrap();
    assert_eq!(app.questions(), 0);
}

#[tokio::test]
async fn a_person_may_take_longer_than_the_plugins_timeout() {
    let mut app = App::answering(&[Answer::Once]);
    app.person.pause = Duration::from_secs(7);
    let plugin = app
        .load(
            app.packages
                .sources()
                .remove(0)
                .timeout(Duration::from_secs(5)),
        )
        .await;
    app.delete(&plugin, "a").await.unwrap();
}

#[tokio::test]
async fn the_bytes_that_were_verified_are_the_bytes_that_load() {
    let app = App::answering(&[]);
    let source = app.packages.sources().remove(0);
    fs::write(
        app.packages.get(ID).unwrap().folder().join("main.wasm"),
        "swapped",
    )
    .unwrap();
    assert_eq!(
        app.load(source)
            .await
            .call_tool("echo", "1")
            .await
            .unwrap()
            .content,
        "1"
    );
}
