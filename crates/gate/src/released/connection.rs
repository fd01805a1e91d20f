//! A plugin with one endless call, whose clock is wound up again for each entry.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use menshen_policy::Failure;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{Budget, Call, Caller, Gate, Member, Overrun, Profile};

const ENDLESS: Budget = Budget::wall(Duration::MAX);

/// One plugin's way to the gate, which runs one guest call at a time. A new runtime should use
/// [`Caller::enter`].
pub struct Connection {
    call: Call,
    hook: Mutex<Option<String>>,
}

impl Connection {
    /// Connects a plugin to a gate.
    pub fn new(gate: Arc<Gate>, profile: Profile) -> Self {
        Self {
            call: Caller::new(gate, profile).enter(ENDLESS, None, None),
            hook: Mutex::new(None),
        }
    }

    /// Runs a guest call within its budget. A guest that computes must yield now and then, or it
    /// cannot be stopped.
    pub async fn guest_call<T>(
        &self,
        budget: Budget,
        call: impl Future<Output = T>,
    ) -> Result<T, Overrun> {
        self.principal().store.look_again();
        self.clock().restart(budget);
        let result = self.call.run(call).await;
        self.clock().restart(ENDLESS);
        self.principal().logger.report_dropped_logs();
        result
    }

    /// Says which hook the next guest calls serve, if any.
    pub fn set_hook(&self, hook: Option<&str>) {
        *self.hook.lock() = hook.map(str::to_owned);
    }

    /// Renews the plugin's allowance of notifications, and reports those that were suppressed.
    pub fn end_turn(&self) {
        self.call.end_turn();
    }

    /// Whether the gate has refused any of the plugin's requests so far.
    pub fn was_refused(&self) -> bool {
        self.call.was_refused()
    }

    /// Runs the operation `name` for the plugin, if the gate allows it.
    pub async fn invoke(&self, name: &str, args: Vec<Value>) -> Result<Value, Failure> {
        let hook = self.hook.lock().clone();
        self.call
            .invoke_during(hook.as_deref(), name, args, None)
            .await
    }

    /// Fails if the host lacks an operation.
    pub fn offers(&self, operation: &str) -> Result<(), Failure> {
        self.call.offers(operation)
    }

    /// Masks what no plugin may see, in a reply that does not come from [`invoke`](Self::invoke).
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.call.redact(text)
    }

    /// Every operation of the host, in order of name.
    pub fn operations(&self) -> Vec<Member> {
        self.call.operations()
    }
}

impl Deref for Connection {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.call
    }
}
