//! The trait behind everything that a plugin can ask a host to do.

use std::any::TypeId;

use menshen_policy::{Failure, FailureKind, Spec};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::decision::Invoke;
use crate::{Caller, Permit, Request, Signature, TimeLimit};

/// One thing that a plugin can ask for: its catalog entry, what a request needs, and its effect.
///
/// Once registered, a plugin reaches it by name through `host-invoke`, or as a member of `ctx` in
/// JavaScript. The standard effects implement this same trait.
pub trait Operation: Send + Sync + 'static {
    /// The positional arguments, as a tuple. Missing last ones are null, so an `Option` can be
    /// left out.
    type Args: DeserializeOwned;
    /// The request once it is parsed. The effect gets this very value, so what was checked is
    /// what is used.
    type Target: Send;
    /// The result, which the plugin gets as JSON. A [`Blob`](crate::Blob) in it crosses as bytes.
    type Reply: Serialize + Send;

    /// `member.method`, such as `fs.read`.
    fn name(&self) -> &'static str;

    /// What it does, takes and returns, for generated bindings and the manual. Without this, the
    /// bindings take and return any JSON.
    fn signature(&self) -> Option<Signature> {
        None
    }

    /// The capabilities that can allow it, or none if it needs no grant. They are added to the
    /// host's catalog.
    fn capabilities(&self) -> Vec<Spec>;

    /// A limit on the effect's time, where the time left to the whole call would be too generous.
    fn time_limit(&self) -> Option<TimeLimit> {
        None
    }

    /// The one hook during which it exists, if it is not always there.
    fn only_in_hook(&self) -> Option<&'static str> {
        None
    }

    /// Says what the arguments need. It runs before the decision, so it must change nothing.
    fn request(&self, args: Self::Args, caller: &Caller) -> Result<Request<Self::Target>, Failure>;

    /// The effect. Its future is dropped if the call is cancelled or runs out of time.
    fn run(
        &self,
        permit: Permit<'_, Self::Target>,
    ) -> impl Future<Output = Result<Self::Reply, Failure>> + Send;

    /// The failure that a reply reports, if any, so that the audit log has the real outcome.
    fn failure_in(&self, _reply: &Self::Reply) -> Option<FailureKind> {
        None
    }

    /// Turns a failure into a reply, for an API that answers `{ok: false}` rather than throwing.
    /// The audit log has recorded the failure by then.
    fn recover(&self, failure: Failure) -> Result<Self::Reply, Failure> {
        Err(failure)
    }
}

/// An operation with its types erased, as the gate keeps it.
pub(crate) struct Registered {
    pub(crate) capabilities: Vec<Spec>,
    pub(crate) hook: Option<&'static str>,
    pub(crate) operation: Box<dyn Invoke>,
    pub(crate) extends: &'static [&'static str],
    pub(crate) type_id: TypeId,
}

impl Registered {
    pub(crate) fn new<O: Operation>(operation: O) -> Self {
        Self {
            capabilities: operation.capabilities(),
            hook: operation.only_in_hook(),
            operation: Box::new(operation),
            extends: &[],
            type_id: TypeId::of::<O>(),
        }
    }

    pub(crate) fn is<O: Operation>(&self) -> bool {
        self.type_id == TypeId::of::<O>()
    }
}
