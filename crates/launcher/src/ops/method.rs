//! Makes an [`Operation`] from a name and a closure or two, so that each reads as one entry.

use std::fmt::Display;
use std::future::ready;
use std::sync::Arc;

use futures::future::BoxFuture;
use menshen::{
    Caller, Failure, FailureKind, Lease, Need, Operation, Permit, Request, Spec, TimeLimit,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::catalog::catalog;
use crate::tasks::{Progress, Tasks};

/// What a write returns. It throws only if it is refused.
///
/// An effect can make only the good kind. The other is made from its failure, once that is audited.
#[derive(Debug, Serialize)]
pub(super) struct Outcome {
    ok: bool,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    backup: Option<String>,
}

impl Outcome {
    pub(super) fn done(message: impl Display) -> Self {
        Self {
            ok: true,
            message: message.to_string(),
            backup: None,
        }
    }

    fn not_done(message: impl Display) -> Self {
        Self {
            ok: false,
            ..Self::done(message)
        }
    }

    pub(super) fn with_backup(self, backup: impl Display) -> Self {
        Self {
            backup: Some(backup.to_string()),
            ..self
        }
    }
}

/// A read returns a [`Value`], and a write an [`Outcome`].
pub(super) trait Reply: Serialize + Send + Sized + 'static {
    fn from_failure(failure: Failure) -> Result<Self, Failure> {
        Err(failure)
    }
}

impl Reply for Value {}

impl Reply for Outcome {
    fn from_failure(failure: Failure) -> Result<Self, Failure> {
        Ok(Self::not_done(failure))
    }
}

type Check<S, A, T> = Box<dyn Fn(&S, A, &Caller) -> Result<Request<T>, Failure> + Send + Sync>;
type Answer<'a, R> = BoxFuture<'a, Result<R, Failure>>;
type Work<S, T, R> = fn(&S, &Permit<'_, T>, &Arc<Progress>) -> Result<R, Failure>;
type Effect<S, T, R> =
    Box<dyn for<'a> Fn(&'a Arc<S>, Permit<'a, T>) -> Answer<'a, R> + Send + Sync>;

/// What several methods share: their state, and the capabilities that allow them.
pub(super) struct Methods<S> {
    state: Arc<S>,
    capabilities: Vec<Spec>,
    hook: Option<&'static str>,
    time_limit: Option<TimeLimit>,
    dry_run: bool,
    answers_refusals: bool,
}

impl<S: Send + Sync + 'static> Methods<S> {
    /// Any one of `capabilities` allows them.
    pub(super) fn under(capabilities: &[&str], state: &Arc<S>) -> Self {
        let catalog = catalog();
        let capabilities = capabilities
            .iter()
            .filter_map(|name| catalog.spec(name).cloned())
            .collect();
        Self {
            state: Arc::clone(state),
            capabilities,
            hook: None,
            time_limit: None,
            dry_run: false,
            answers_refusals: false,
        }
    }

    pub(super) fn only_in(self, hook: &'static str) -> Self {
        Self {
            hook: Some(hook),
            ..self
        }
    }

    pub(super) fn within(self, limit: TimeLimit) -> Self {
        Self {
            time_limit: Some(limit),
            ..self
        }
    }

    /// In a dry run they pass the gate and then do nothing.
    pub(super) fn unless(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// A refusal is `{ok: false}` too, where throwing would cost the plugin its whole hook.
    pub(super) fn answering_refusals(self) -> Self {
        Self {
            answers_refusals: true,
            ..self
        }
    }

    /// A method that needs the capability and no more, whatever its arguments.
    pub(super) fn plain<A: 'static>(&self, name: &'static str) -> Checked<S, A, A> {
        self.about(name, |_| String::new())
    }

    /// The same, with a target for the audit log.
    pub(super) fn about<A: 'static>(
        &self,
        name: &'static str,
        target: fn(&A) -> String,
    ) -> Checked<S, A, A> {
        let mut names = self.capabilities.iter().map(Spec::name);
        let first = Need::new(names.next().unwrap_or_default());
        let need = names.fold(first, Need::or);
        self.checked(name, move |_, args, _| {
            let target = target(&args);
            Ok(Request::new(need.clone(), args).about(target))
        })
    }

    /// A method that words its own request.
    pub(super) fn checked<A, T>(
        &self,
        name: &'static str,
        check: impl Fn(&S, A, &Caller) -> Result<Request<T>, Failure> + Send + Sync + 'static,
    ) -> Checked<S, A, T> {
        let shared = Self {
            state: Arc::clone(&self.state),
            capabilities: self.capabilities.clone(),
            ..*self
        };
        Checked {
            name,
            shared,
            check: Box::new(check),
        }
    }
}

/// A method that has yet to be given its effect.
pub(super) struct Checked<S, A, T> {
    name: &'static str,
    shared: Methods<S>,
    check: Check<S, A, T>,
}

impl<S: Send + Sync + 'static, A: 'static, T: Send + 'static> Checked<S, A, T> {
    /// For an effect that ends with its request.
    pub(super) fn awaiting<R: Reply>(
        self,
        effect: impl for<'a> Fn(&'a Arc<S>, Permit<'a, T>) -> Answer<'a, R> + Send + Sync + 'static,
    ) -> Method<S, A, T, R> {
        let dry_run = self.shared.dry_run;
        self.with(Box::new(move |state, permit| match dry_run {
            true => Box::pin(ready(Err(nothing_in_a_dry_run()))),
            false => effect(state, permit),
        }))
    }

    /// For an effect that is over at once.
    pub(super) fn now<R: Reply>(
        self,
        effect: impl Fn(&S, T, &Caller) -> Result<R, Failure> + Send + Sync + 'static,
    ) -> Method<S, A, T, R> {
        self.awaiting(move |state, permit| {
            let (permit, target) = permit.into_parts();
            Box::pin(ready(effect(state, target, permit.caller())))
        })
    }

    /// For an effect whose request is [deferred](Request::deferred), and that takes its own leases.
    pub(super) fn in_steps<R>(
        self,
        effect: impl for<'a> Fn(&'a Arc<S>, Admission<'a>, T) -> Answer<'a, R> + Send + Sync + 'static,
    ) -> Method<S, A, T, R> {
        let (operation, dry_run) = (self.name, self.shared.dry_run);
        self.with(Box::new(move |state, permit| {
            let (permit, target) = permit.into_parts();
            let admission = Admission {
                caller: permit.caller(),
                operation,
                dry_run,
            };
            effect(state, admission, target)
        }))
    }

    /// For an effect that can outlast its request.
    pub(super) fn leased<R: Reply>(
        self,
        effect: impl for<'a> Fn(&'a Arc<S>, Lease<T>) -> Answer<'a, R> + Copy + Send + Sync + 'static,
    ) -> Method<S, A, Request<T>, R> {
        let check = self.check;
        let deferred = self.shared.checked(self.name, move |state, args, caller| {
            check(state, args, caller).map(Request::deferred)
        });
        deferred.in_steps(move |state, admission, request| {
            Box::pin(async move { effect(state, admission.lease(request).await?).await })
        })
    }

    /// For an effect that waits for the disk.
    pub(super) fn blocking<R: Reply>(self, effect: Work<S, T, R>) -> Method<S, A, Request<T>, R>
    where
        S: AsRef<Tasks>,
        T: Clone,
    {
        self.leased(move |state, lease| {
            let (tasks, state) = (S::as_ref(state), Arc::clone(state));
            let work = move |permit: &Permit<'_, T>, progress: &Arc<Progress>| {
                effect(&state, permit, progress)
            };
            Box::pin(tasks.on_thread(lease, work))
        })
    }

    fn with<R>(self, effect: Effect<S, T, R>) -> Method<S, A, T, R> {
        Method {
            checked: self,
            effect,
        }
    }
}

/// The way through the gate for a method's main request, which has yet to pass it.
pub(super) struct Admission<'a> {
    caller: &'a Caller,
    operation: &'static str,
    dry_run: bool,
}

impl<'a> Admission<'a> {
    pub(super) fn caller(&self) -> &'a Caller {
        self.caller
    }

    pub(super) async fn lease<T>(self, request: Request<T>) -> Result<Lease<T>, Failure> {
        let lease = self.caller.lease(self.operation, request).await?;
        if self.dry_run {
            let failure = nothing_in_a_dry_run();
            lease.close(Some(failure.kind()));
            return Err(failure);
        }
        Ok(lease)
    }
}

fn nothing_in_a_dry_run() -> Failure {
    Failure::unavailable("a dry run changes nothing")
}

pub(super) struct Method<S, A, T, R> {
    checked: Checked<S, A, T>,
    effect: Effect<S, T, R>,
}

impl<S, A, T, R> Operation for Method<S, A, T, R>
where
    S: Send + Sync + 'static,
    A: DeserializeOwned + 'static,
    T: Send + 'static,
    R: Reply,
{
    type Args = A;
    type Target = T;
    type Reply = R;

    fn name(&self) -> &'static str {
        self.checked.name
    }

    fn signature(&self) -> Option<menshen::Signature> {
        super::signature(self.name())
    }

    fn capabilities(&self) -> Vec<Spec> {
        self.checked.shared.capabilities.clone()
    }

    fn time_limit(&self) -> Option<TimeLimit> {
        self.checked.shared.time_limit
    }

    fn only_in_hook(&self) -> Option<&'static str> {
        self.checked.shared.hook
    }

    fn request(&self, args: A, caller: &Caller) -> Result<Request<T>, Failure> {
        (self.checked.check)(&self.checked.shared.state, args, caller)
    }

    async fn run(&self, permit: Permit<'_, T>) -> Result<R, Failure> {
        (self.effect)(&self.checked.shared.state, permit).await
    }

    fn recover(&self, failure: Failure) -> Result<R, Failure> {
        match failure.kind() {
            FailureKind::Failed | FailureKind::Unavailable => R::from_failure(failure),
            FailureKind::Denied if self.checked.shared.answers_refusals => R::from_failure(failure),
            _ => Err(failure),
        }
    }
}
