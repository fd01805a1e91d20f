//! Makes an [`Operation`] from a name and a closure or two, so that each reads as one entry.

use std::fmt::Display;
use std::sync::Arc;

use futures::future::BoxFuture;
use menshen::{
    Caller, Failure, FailureKind, Need, Operation, Permit, Request, Spec, TimeLimit, effects,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::catalog::catalog;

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
type Effect<S, T, R> = Box<
    dyn for<'a> Fn(&'a Arc<S>, Permit<'a, T>) -> BoxFuture<'a, Result<R, Failure>> + Send + Sync,
>;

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
    /// Any one of `capabilities` allows them. With none they are ungated.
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
    pub(super) fn plain<A: 'static>(&self, name: &'static str) -> Signature<S, A, A> {
        self.about(name, |_| String::new())
    }

    /// The same, with a target for the audit log.
    pub(super) fn about<A: 'static>(
        &self,
        name: &'static str,
        target: fn(&A) -> String,
    ) -> Signature<S, A, A> {
        let mut names = self.capabilities.iter().map(Spec::name);
        let need = names
            .next()
            .map(|first| names.fold(Need::new(first), Need::or));
        self.checked(name, move |_, args, _| {
            let target = target(&args);
            Ok(match &need {
                Some(need) => Request::new(need.clone(), args).about(target),
                None => Request::ungated(args),
            })
        })
    }

    /// A method that words its own request.
    pub(super) fn checked<A, T>(
        &self,
        name: &'static str,
        check: impl Fn(&S, A, &Caller) -> Result<Request<T>, Failure> + Send + Sync + 'static,
    ) -> Signature<S, A, T> {
        let shared = Self {
            state: Arc::clone(&self.state),
            capabilities: self.capabilities.clone(),
            ..*self
        };
        Signature {
            name,
            shared,
            check: Box::new(check),
        }
    }
}

/// A method that has yet to be given its effect.
pub(super) struct Signature<S, A, T> {
    name: &'static str,
    shared: Methods<S>,
    check: Check<S, A, T>,
}

impl<S: Send + Sync + 'static, A, T: Send + 'static> Signature<S, A, T> {
    pub(super) fn awaiting<R>(
        self,
        effect: impl for<'a> Fn(&'a Arc<S>, Permit<'a, T>) -> BoxFuture<'a, Result<R, Failure>>
        + Send
        + Sync
        + 'static,
    ) -> Method<S, A, T, R> {
        Method {
            signature: self,
            effect: Box::new(effect),
        }
    }

    /// For an effect that is over at once.
    pub(super) fn now<R: Reply>(
        self,
        effect: impl Fn(&S, T, &Caller) -> Result<R, Failure> + Send + Sync + 'static,
    ) -> Method<S, A, T, R> {
        self.awaiting(move |state, permit| {
            let caller = permit.caller();
            Box::pin(std::future::ready(effect(
                state,
                permit.into_target(),
                caller,
            )))
        })
    }

    /// For an effect that waits for the disk.
    pub(super) fn blocking<R: Reply>(
        self,
        effect: fn(&S, T) -> Result<R, Failure>,
    ) -> Method<S, A, T, R> {
        self.awaiting(move |state, permit| {
            let (state, target) = (Arc::clone(state), permit.into_target());
            Box::pin(effects::blocking(move || effect(&state, target)))
        })
    }
}

pub(super) struct Method<S, A, T, R> {
    signature: Signature<S, A, T>,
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
        self.signature.name
    }

    fn signature(&self) -> Option<menshen::Signature> {
        super::signature(self.name())
    }

    fn capabilities(&self) -> Vec<Spec> {
        self.signature.shared.capabilities.clone()
    }

    fn time_limit(&self) -> Option<TimeLimit> {
        self.signature.shared.time_limit
    }

    fn only_in_hook(&self) -> Option<&'static str> {
        self.signature.shared.hook
    }

    fn request(&self, args: A, caller: &Caller) -> Result<Request<T>, Failure> {
        (self.signature.check)(&self.signature.shared.state, args, caller)
    }

    async fn run(&self, permit: Permit<'_, T>) -> Result<R, Failure> {
        if self.signature.shared.dry_run {
            return Err(Failure::unavailable("a dry run changes nothing"));
        }
        (self.effect)(&self.signature.shared.state, permit).await
    }

    fn recover(&self, failure: Failure) -> Result<R, Failure> {
        match failure.kind() {
            FailureKind::Failed | FailureKind::Unavailable => R::from_failure(failure),
            FailureKind::Denied if self.signature.shared.answers_refusals => {
                R::from_failure(failure)
            }
            _ => Err(failure),
        }
    }
}
