//! What a plugin is told about its surroundings: its `config` table, and granted variables.

use menshen_policy::{Failure, Need, Spec, standard};

use crate::{Caller, Operation, Permit, Request, Signature, Type};

/// `env.read(name)`: one of the host's environment variables, or null if it is not set.
#[derive(Debug, Clone, Copy)]
pub struct EnvRead;

impl Operation for EnvRead {
    type Args = (String,);
    type Target = String;
    type Reply = Option<String>;

    fn name(&self) -> &'static str {
        "env.read"
    }

    fn signature(&self) -> Option<Signature> {
        let doc = "Reads one of the host's environment variables, if it is set.";
        Some(
            Signature::new(doc)
                .param("name", Type::String)
                .returns(Type::String.or_null()),
        )
    }

    fn capabilities(&self) -> Vec<Spec> {
        vec![standard::env_read()]
    }

    fn request(&self, (name,): Self::Args, caller: &Caller) -> Result<Request<String>, Failure> {
        let checked = caller.gate().check_variable(&name);
        checked.map_err(|refusal| refusal.about(&name))?;
        let need = Need::new("env:read").with("name", &name);
        let asking = format!("read the environment variable {name}");
        Ok(Request::new(need, name.clone()).about(name).asking(asking))
    }

    async fn run(&self, permit: Permit<'_, String>) -> Result<Self::Reply, Failure> {
        Ok(std::env::var_os(&*permit).map(|value| value.to_string_lossy().into_owned()))
    }
}

/// `config.get(key)`: a value from the plugin's own `config` table, or null. It needs no grant.
#[derive(Debug, Clone, Copy)]
pub struct ConfigGet;

impl Operation for ConfigGet {
    type Args = (String,);
    type Target = String;
    type Reply = Option<String>;

    fn name(&self) -> &'static str {
        "config.get"
    }

    fn signature(&self) -> Option<Signature> {
        let doc = "Reads a value from the `config` table of the plugin's entry.";
        Some(
            Signature::new(doc)
                .param("key", Type::String)
                .returns(Type::String.or_null()),
        )
    }

    fn capabilities(&self) -> Vec<Spec> {
        Vec::new()
    }

    fn request(&self, (key,): Self::Args, _: &Caller) -> Result<Request<String>, Failure> {
        Ok(Request::with_need(None, key))
    }

    async fn run(&self, permit: Permit<'_, String>) -> Result<Self::Reply, Failure> {
        Ok(permit.caller().config().get(&*permit).cloned())
    }
}
