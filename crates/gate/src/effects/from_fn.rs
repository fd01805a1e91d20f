//! An operation made of two closures.

use menshen_policy::{Failure, Need, Spec};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Caller, Operation, Permit, Request, Signature};

type MakeRequest<A, T> = dyn Fn(Need, A) -> Result<Request<T>, Failure> + Send + Sync;
type Run<T, R> = dyn Fn(T) -> Result<R, Failure> + Send + Sync;

/// The operation that [`from_fn`] makes.
pub struct FromFn<A, T, R> {
    name: &'static str,
    spec: Spec,
    signature: Option<Signature>,
    request: Box<MakeRequest<A, T>>,
    run: Box<Run<T, R>>,
}

/// Makes the operation `name`, behind the capability `spec`, for an effect that does not wait.
///
/// `request` gets the need for `spec` with no parameters, and the plugin's arguments as a tuple.
/// It must change nothing. `run` gets the request's target once the gate has allowed it, and
/// cannot be interrupted. For anything more, implement [`Operation`].
pub fn from_fn<A, T, R>(
    name: &'static str,
    spec: &Spec,
    request: impl Fn(Need, A) -> Result<Request<T>, Failure> + Send + Sync + 'static,
    run: impl Fn(T) -> Result<R, Failure> + Send + Sync + 'static,
) -> FromFn<A, T, R> {
    FromFn {
        name,
        spec: spec.clone(),
        signature: None,
        request: Box::new(request),
        run: Box::new(run),
    }
}

impl<A, T, R> FromFn<A, T, R> {
    /// Describes it, for generated bindings.
    #[must_use]
    pub fn with_signature(mut self, signature: Signature) -> Self {
        self.signature = Some(signature);
        self
    }
}

impl<A, T, R> Operation for FromFn<A, T, R>
where
    A: DeserializeOwned + 'static,
    T: Send + 'static,
    R: Serialize + Send + 'static,
{
    type Args = A;
    type Target = T;
    type Reply = R;

    fn name(&self) -> &'static str {
        self.name
    }

    fn signature(&self) -> Option<Signature> {
        self.signature.clone()
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![self.spec.clone()]
    }

    fn request(&self, args: A, _: &Caller) -> Result<Request<T>, Failure> {
        (self.request)(Need::new(self.spec.name()), args)
    }

    async fn run(&self, permit: Permit<'_, T>) -> Result<R, Failure> {
        (self.run)(permit.into_parts().1)
    }
}
