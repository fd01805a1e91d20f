//! What a plugin asks for.

use menshen_policy::Need;

/// What a plugin asks for, before the gate has judged it.
#[derive(Debug)]
pub struct Request<T> {
    pub(crate) need: Option<Need>,
    pub(crate) target: T,
    pub(crate) wording: Wording,
    pub(crate) uses_network: bool,
}

/// How a request is put to the audit log and to a person.
#[derive(Debug, Default)]
pub(crate) struct Wording {
    pub(crate) about: String,
    /// The target as the plugin wrote it, where that says more than the audit may keep.
    pub(crate) as_written: Option<String>,
    pub(crate) asking: Option<String>,
    pub(crate) covering: Option<String>,
}

impl<T> Request<T> {
    /// A request that needs a grant.
    pub fn new(need: Need, target: T) -> Self {
        Self::with_need(Some(need), target)
    }

    pub(crate) fn with_need(need: Option<Need>, target: T) -> Self {
        Self {
            need,
            target,
            wording: Wording::default(),
            uses_network: false,
        }
    }

    /// Names what it is about in the audit log: a name or a path, never contents.
    #[must_use]
    pub fn about(mut self, about: impl Into<String>) -> Self {
        self.wording.about = about.into();
        self
    }

    /// Words it for a person who has to confirm it, as in "delete the world Skyblock".
    #[must_use]
    pub fn asking(mut self, asking: impl Into<String>) -> Self {
        self.wording.asking = Some(asking.into());
        self
    }

    /// Names what a lasting answer covers, as in "the backups of the world Skyblock". By default
    /// that is what the request is [`about`](Self::about).
    #[must_use]
    pub fn covering(mut self, subject: impl Into<String>) -> Self {
        self.wording.covering = Some(subject.into());
        self
    }

    /// Puts off the decision, for an effect that outlasts the request. That effect gets this very
    /// request as its target, and has to [lease](crate::Caller::lease) it.
    pub fn deferred(self) -> Request<Self> {
        Request::with_need(None, self)
    }

    /// Carries data for the effect beside the target. [`Permit::split`](crate::Permit::split)
    /// parts them again.
    pub fn with<U>(self, data: U) -> Request<(T, U)> {
        Request {
            need: self.need,
            target: (self.target, data),
            wording: self.wording,
            uses_network: self.uses_network,
        }
    }
}
