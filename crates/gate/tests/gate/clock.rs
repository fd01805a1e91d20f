//! Deadlines, on tokio's simulated time.

use std::future::pending;
use std::time::Duration;

use menshen_gate::audit::Outcome;
use menshen_gate::{
    Answer, Budget, Call, Caller, Consent, GateBuilder, Operation, Overrun, Permit, Question,
    Request, TimeLimit,
};
use menshen_policy::{Catalog, Failure, FrontEnd, Need, Risk, Spec};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::support::Plugin;

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Waits for as many seconds as it is told, and has a limit of ten.
struct Wait;

impl Operation for Wait {
    type Args = (u64,);
    type Target = u64;
    type Reply = ();

    fn name(&self) -> &'static str {
        "time.wait"
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![Spec::new("time:wait", Risk::High, "Wait")]
    }

    fn time_limit(&self) -> Option<TimeLimit> {
        Some(TimeLimit::new(seconds(10), "its own limit"))
    }

    fn request(&self, (count,): Self::Args, _: &Caller) -> Result<Request<u64>, Failure> {
        Ok(Request::new(Need::new("time:wait"), count))
    }

    async fn run(&self, permit: Permit<'_, u64>) -> Result<(), Failure> {
        sleep(seconds(*permit)).await;
        Ok(())
    }
}

struct SlowPerson;

impl Consent for SlowPerson {
    async fn ask(&self, _: &Question) -> Option<Answer> {
        sleep(seconds(3600)).await;
        Some(Answer::Once)
    }
}

fn plugin(source: FrontEnd) -> Plugin {
    let mut gate = GateBuilder::new(Catalog::new());
    gate.register(Wait);
    gate.consent(SlowPerson);
    Plugin::new(gate, source, &["time:wait"], |_| {})
}

async fn wait(caller: &Caller, count: u64) -> Result<Value, String> {
    let answer = caller.invoke("time.wait", vec![count.into()]).await;
    answer.map_err(|failure| failure.message().to_owned())
}

/// What a guest comes to within its budget, and after how many seconds.
async fn timed<T>(
    plugin: &Plugin,
    budget: Budget,
    guest: impl AsyncFnOnce(&Call) -> T,
) -> (Result<T, Overrun>, u64) {
    let (start, call) = (Instant::now(), plugin.caller.enter(budget, None, None));
    (call.run(guest(&call)).await, start.elapsed().as_secs())
}

const FOUR: Budget = Budget::wall(seconds(4));
const DONE: Result<Result<Value, String>, Overrun> = Ok(Ok(Value::Null));

#[tokio::test(start_paused = true)]
async fn a_host_call_gets_its_own_limit_or_the_time_left() {
    let plugin = plugin(FrontEnd::Code);
    let waits =
        async |budget, count| timed(&plugin, budget, async |it| wait(it, count).await).await;
    let own = waits(Budget::wall(seconds(60)), 99).await;
    assert_eq!(own, (Ok(Err("its own limit".into())), 10));
    let (answer, taken) = waits(FOUR, 99).await;
    assert!(answer.unwrap().unwrap_err().starts_with("timed out") && taken == 4);
    assert_eq!(waits(FOUR, 3).await, (DONE, 3));
    assert_eq!(waits(Budget::computing(seconds(2)), 9).await, (DONE, 9));
}

#[tokio::test(start_paused = true)]
async fn only_a_guest_that_was_told_of_the_deadline_gets_one_more_second() {
    let plugin = plugin(FrontEnd::Code);
    for (count, stopped_at) in [(99, 5), (1, 4)] {
        let wait_then_hang = async |call: &Call| {
            let _ = wait(call, count).await;
            pending::<()>().await;
        };
        let expected = (Err(Overrun::Wall(seconds(4))), stopped_at);
        assert_eq!(timed(&plugin, FOUR, wait_then_hang).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn no_effect_starts_once_time_is_up_and_the_next_call_has_all_its_own() {
    let plugin = plugin(FrontEnd::Code);
    let twice = async |call: &Call| (wait(call, 99).await, wait(call, 0).await);
    let (first, second) = timed(&plugin, FOUR, twice).await.0.unwrap();
    assert!(first.is_err() && first == second);
    let next = timed(&plugin, FOUR, async |call| wait(call, 3).await);
    assert_eq!(next.await, (DONE, 3));
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_person_is_not_counted() {
    let plugin = plugin(FrontEnd::Manifest);
    let waits = async |count| timed(&plugin, FOUR, async |call| wait(call, count).await).await;
    assert_eq!(waits(3).await, (DONE, 3603));
    assert_eq!(waits(9).await.1, 3604);
}

#[tokio::test(start_paused = true)]
async fn dropping_a_call_ends_its_requests_and_its_questions_and_allows_no_more() {
    for source in [FrontEnd::Code, FrontEnd::Manifest] {
        let plugin = plugin(source);
        let (start, call) = (Instant::now(), plugin.call());
        let outliving = Caller::clone(&call);
        let ends = async {
            sleep(seconds(1)).await;
            drop(call);
        };
        let (answer, ()) = tokio::join!(wait(&outliving, 5), ends);
        assert_eq!(answer, Err("the plugin's call has ended".into()));
        assert_eq!(start.elapsed(), seconds(1));
        assert_eq!(wait(&outliving, 0).await, answer);
        let records = plugin.records();
        assert!(records.iter().all(|it| it.outcome == Outcome::Cancelled));
        assert_eq!(records.is_empty(), source == FrontEnd::Manifest);
    }
}
