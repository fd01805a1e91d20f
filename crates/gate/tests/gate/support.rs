//! A plugin at a gate in a sandbox.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use menshen_gate::audit::{self, Record};
use menshen_gate::{Budget, Call, Caller, Gate, GateBuilder, Profile, Workspace};
use menshen_policy::{Failure, FrontEnd, Grants};
use menshen_testkit::Sandbox;
use serde_json::Value;

pub(crate) const MINUTE: Budget = Budget::wall(Duration::from_secs(60));

pub(crate) struct Plugin {
    pub(crate) gate: Arc<Gate>,
    pub(crate) caller: Caller,
    pub(crate) sandbox: Sandbox,
}

pub(crate) fn profile(
    sandbox: &Sandbox,
    gate: &Gate,
    source: FrontEnd,
    grants: &[&str],
) -> Profile {
    let grants = grants.iter().map(|it| gate.catalog().parse(it).unwrap());
    let grants = Grants::new(source, grants).unwrap();
    Profile::new("plugin", grants, sandbox.home().join("plugin"))
}

impl Plugin {
    /// At the standard gate, with grants from an app's code.
    pub(crate) fn with(grants: &[&str]) -> Self {
        Self::new(GateBuilder::standard(), FrontEnd::Code, grants, |_| {})
    }

    pub(crate) fn new(
        gate: GateBuilder,
        source: FrontEnd,
        grants: &[&str],
        adjust: impl FnOnce(&mut Profile),
    ) -> Self {
        let sandbox = Sandbox::new();
        let workspace = Workspace::open(&sandbox.workspace()).unwrap();
        let gate = Arc::new(gate.build(workspace, sandbox.home().join("audit")));
        let mut profile = profile(&sandbox, &gate, source, grants);
        adjust(&mut profile);
        let caller = Caller::new(Arc::clone(&gate), profile);
        Self {
            gate,
            caller,
            sandbox,
        }
    }

    pub(crate) fn call(&self) -> Call {
        self.caller.enter(MINUTE, None, None)
    }

    /// Makes one request, in a call of its own.
    pub(crate) async fn ask(&self, operation: &str, args: Value) -> Result<Value, Failure> {
        let args = serde_json::from_value(args).unwrap();
        self.call().invoke(operation, args).await
    }

    pub(crate) fn records(&self) -> Vec<Record> {
        self.gate.flush();
        audit::read(&self.home().join("audit"), None)
            .unwrap()
            .records
    }
}

impl Deref for Plugin {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// The text of an error that has to be one.
#[track_caller]
pub(crate) fn why<T, E: ToString>(result: Result<T, E>) -> String {
    result.err().unwrap().to_string()
}
