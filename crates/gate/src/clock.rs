//! The time of one call, which its requests share.

use std::fmt;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use futures::future::{Either, poll_fn, select};
use menshen_policy::Failure;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

/// How long a guest has to return once a host call has told it that time is up.
const GRACE: Duration = Duration::from_secs(1);
/// How often a stopped clock is looked at.
const WHILE_PAUSED: Duration = Duration::from_millis(100);

/// The time that one guest call may take. Time spent waiting for a person is never counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    wall: Duration,
    computing: Duration,
}

impl Budget {
    /// This much time in all, host calls included.
    pub const fn wall(limit: Duration) -> Self {
        Self {
            wall: limit,
            computing: Duration::MAX,
        }
    }

    /// This much time running, however long the host calls wait.
    pub const fn computing(limit: Duration) -> Self {
        Self {
            wall: Duration::MAX,
            computing: limit,
        }
    }

    /// The tighter of two budgets, in each respect.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            wall: self.wall.min(other.wall),
            computing: self.computing.min(other.computing),
        }
    }
}

/// The part of its [`Budget`] that a call used up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overrun {
    /// All of this wall time.
    Wall(Duration),
    /// All of this computing time.
    Computing(Duration),
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wall(limit) => write!(f, "timed out after {} ms", limit.as_millis()),
            Self::Computing(limit) => {
                write!(f, "timed out after computing for {} ms", limit.as_millis())
            }
        }
    }
}

/// A limit on the time of one effect.
#[derive(Debug, Clone, Copy)]
pub struct TimeLimit {
    duration: Duration,
    message: &'static str,
}

impl TimeLimit {
    /// After `duration` the effect is dropped, and the plugin gets `message`.
    pub const fn new(duration: Duration, message: &'static str) -> Self {
        Self { duration, message }
    }
}

pub(crate) struct Clock {
    state: Mutex<State>,
    ending: Notify,
}

struct State {
    phase: Phase,
    budget: Budget,
    /// Moved forward by every pause.
    started: Instant,
    paused_at: Option<Instant>,
    pauses: u32,
    waiting_effects: u32,
    /// Whether anything has waited for the end.
    is_watched: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Running,
    /// A request has answered that time is up, and the guest is in its grace.
    Expired,
    Ended,
}

impl State {
    fn elapsed(&self) -> Duration {
        self.paused_at
            .unwrap_or_else(Instant::now)
            .duration_since(self.started)
    }

    /// A guest that waits for the host is owed an answer, and time to act on it.
    fn stop_at(&self) -> Duration {
        if self.phase == Phase::Expired || self.waiting_effects > 0 {
            self.budget.wall.saturating_add(GRACE)
        } else {
            self.budget.wall
        }
    }
}

impl Clock {
    pub(crate) fn start(budget: Budget) -> Self {
        let state = State {
            phase: Phase::Running,
            budget,
            started: Instant::now(),
            paused_at: None,
            pauses: 0,
            waiting_effects: 0,
            is_watched: false,
        };
        Self {
            state: Mutex::new(state),
            ending: Notify::new(),
        }
    }

    pub(crate) fn ended() -> Self {
        let clock = Self::start(Budget::wall(Duration::ZERO));
        clock.end();
        clock
    }

    pub(crate) fn restart(&self, budget: Budget) {
        let mut state = self.state.lock();
        (state.phase, state.budget, state.started) = (Phase::Running, budget, Instant::now());
    }

    /// Ends the requests that are open, and refuses later ones.
    pub(crate) fn end(&self) {
        let mut state = self.state.lock();
        state.phase = Phase::Ended;
        if state.is_watched {
            drop(state);
            self.ending.notify_waiters();
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.state.lock().phase == Phase::Ended
    }

    /// Fails unless a request may still start.
    pub(crate) fn check(&self) -> Result<(), Failure> {
        match self.state.lock().phase {
            Phase::Running => Ok(()),
            Phase::Expired => Err(out_of_time()),
            Phase::Ended => Err(call_has_ended()),
        }
    }

    pub(crate) async fn run<T>(&self, guest: impl Future<Output = T>) -> Result<T, Overrun> {
        let (mut guest, mut alarm) = (pin!(guest), pin!(self.until(State::stop_at)));
        // Most guests return at the first poll, which then need not read the time or the state.
        let mut is_first_poll = true;
        let mut computed = Duration::ZERO;
        let result = poll_fn(|context| {
            let polled_at = (!std::mem::take(&mut is_first_poll)).then(Instant::now);
            if let Poll::Ready(result) = guest.as_mut().poll(context) {
                return Poll::Ready(Ok(result));
            }
            let mut state = self.state.lock();
            let (budget, polled_at) = (state.budget, polled_at.unwrap_or(state.started));
            let busy = polled_at.elapsed();
            computed += busy;
            // A guest that computes while a question is open is not waiting for the answer.
            if let Some(paused_at) = &mut state.paused_at
                && *paused_at < polled_at
            {
                *paused_at += busy;
            }
            drop(state);
            if computed > budget.computing {
                return Poll::Ready(Err(Overrun::Computing(budget.computing)));
            }
            let rung = alarm.as_mut().poll(context);
            rung.map(|()| Err(Overrun::Wall(budget.wall)))
        });
        result.await.inspect_err(|_| self.end())
    }

    /// Runs an effect for its own limit or the time left, whichever is less.
    pub(crate) async fn within<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        limit: Option<TimeLimit>,
        effect: impl FnOnce() -> F,
    ) -> Result<T, Failure> {
        self.check()?;
        let mut effect = pin!(effect());
        // Most effects are done at once, and need no timer.
        match futures::poll!(&mut effect) {
            Poll::Ready(result) => result,
            Poll::Pending => Box::pin(self.unless_ended(self.wait_for(limit, effect))).await?,
        }
    }

    /// Drops `work` once this much of the call's time has passed.
    pub(crate) async fn at_most<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let end = self.state.lock().elapsed().saturating_add(limit);
        match select(pin!(work), pin!(self.until(move |_| end))).await {
            Either::Left((result, _)) => Some(result),
            Either::Right(_) => None,
        }
    }

    /// Drops `work` if the call ends first.
    pub(crate) async fn unless_ended<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        // Made before the check, so that an end between the two is not missed.
        let ending = pin!(self.ending.notified());
        self.state.lock().is_watched = true;
        self.check()?;
        match select(ending, pin!(work)).await {
            Either::Left(_) => Err(call_has_ended()),
            Either::Right((result, _)) => Ok(result),
        }
    }

    async fn wait_for<T>(
        &self,
        limit: Option<TimeLimit>,
        effect: Pin<&mut impl Future<Output = Result<T, Failure>>>,
    ) -> Result<T, Failure> {
        let _waiting = self.scoped(
            |state| state.waiting_effects += 1,
            |state| state.waiting_effects -= 1,
        );
        let (elapsed, wall) = {
            let state = self.state.lock();
            (state.elapsed(), state.budget.wall)
        };
        let own = limit.map(|limit| (elapsed.saturating_add(limit.duration), limit.message));
        let own = own.filter(|(end, _)| *end < wall);
        let end = own.map_or(wall, |(end, _)| end);
        match (select(effect, pin!(self.until(move |_| end))).await, own) {
            (Either::Left((result, _)), _) => result,
            (Either::Right(_), Some((_, message))) => Err(Failure::limit(message)),
            (Either::Right(_), None) => {
                let mut state = self.state.lock();
                state.phase = state.phase.max(Phase::Expired);
                Err(out_of_time())
            }
        }
    }

    pub(crate) async fn paused<T>(&self, waiting: impl Future<Output = T>) -> T {
        let pause = |state: &mut State| {
            state.pauses += 1;
            state.paused_at.get_or_insert_with(Instant::now);
        };
        let resume = |state: &mut State| {
            state.pauses -= 1;
            if let Some(paused_at) = state.paused_at.take_if(|_| state.pauses == 0) {
                state.started += paused_at.elapsed();
            }
        };
        let _paused = self.scoped(pause, resume);
        waiting.await
    }

    /// Waits until the clock shows `mark`, which may move meanwhile.
    async fn until(&self, mark: impl Fn(&State) -> Duration) {
        loop {
            let nap = {
                let state = self.state.lock();
                let elapsed = state.elapsed();
                let left = mark(&state).saturating_sub(elapsed);
                if left.is_zero() {
                    return;
                } else if state.paused_at.is_some() {
                    left.max(WHILE_PAUSED)
                } else {
                    // The grace is owed only if a host call is still waiting at the deadline.
                    match state.budget.wall.saturating_sub(elapsed) {
                        Duration::ZERO => left,
                        to_deadline => left.min(to_deadline),
                    }
                }
            };
            sleep(nap).await;
        }
    }

    fn scoped(&self, enter: fn(&mut State), leave: fn(&mut State)) -> Scoped<'_> {
        enter(&mut self.state.lock());
        Scoped { clock: self, leave }
    }
}

/// Undoes a change to the clock, also when a future is dropped halfway.
struct Scoped<'a> {
    clock: &'a Clock,
    leave: fn(&mut State),
}

impl Drop for Scoped<'_> {
    fn drop(&mut self) {
        (self.leave)(&mut self.clock.state.lock());
    }
}

fn out_of_time() -> Failure {
    Failure::limit("timed out: the plugin's call reached its deadline")
        .with_hint("raise timeout_ms")
}

fn call_has_ended() -> Failure {
    Failure::limit("the plugin's call has ended")
}
