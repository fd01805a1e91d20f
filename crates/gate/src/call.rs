//! One entry into a plugin.

use std::ops::Deref;
use std::sync::Arc;

use crate::caller::{Caller, Principal};
use crate::clock::{Budget, Clock, Overrun};
use crate::consent::SharedConsent;

/// One entry into a plugin: a tool, a command, an event, a hook or its start-up.
///
/// It owns the deadline, the way to ask a person and the requests that the plugin makes
/// meanwhile. Dropping it ends those that are still open, and no other can be made through it.
pub struct Call(Caller);

/// What a [`Call`] shares with the requests that are made during it.
pub(crate) struct Scope {
    pub(crate) principal: Arc<Principal>,
    pub(crate) clock: Clock,
    pub(crate) hook: Option<Box<str>>,
    pub(crate) consent: Option<SharedConsent>,
}

impl Caller {
    /// Enters the plugin, and starts the clock. `hook` is the one that the call serves, and
    /// `consent` takes the place of the host's way to ask.
    pub fn enter(
        &self,
        budget: Budget,
        hook: Option<&str>,
        consent: Option<SharedConsent>,
    ) -> Call {
        self.principal().store.look_again();
        Call(Self(Arc::new(Scope {
            principal: Arc::clone(&self.0.principal),
            clock: Clock::start(budget),
            hook: hook.map(Box::from),
            consent,
        })))
    }

    /// Whether its call has ended, or was stopped at its deadline.
    pub fn has_ended(&self) -> bool {
        self.clock().has_ended()
    }

    /// Stops the call's clock while `waiting` waits for a person.
    pub async fn waiting_for_a_person<T>(&self, waiting: impl Future<Output = T>) -> T {
        self.clock().paused(waiting).await
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.0.clock
    }
}

impl Call {
    /// Runs the guest within the call's budget. A guest that computes must yield now and then, or
    /// it cannot be stopped.
    pub fn run<T>(
        &self,
        guest: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T, Overrun>> {
        self.clock().run(guest)
    }
}

impl Deref for Call {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.clock().end();
        self.principal().logger.report_dropped_logs();
    }
}
