//! Puts a refusal into words. Applying its hint makes the request succeed.

use crate::failure::Failure;
use crate::grants::{FrontEnd, Grants};
use crate::need::Need;
use crate::standard::{
    ALLOW_PRIVATE, CONTEXT_SET, EVENTS_SUBSCRIBE, FS_READ, FS_WRITE, MESSAGE_SEND, NETWORK_ANY,
    NETWORK_HOST, STORAGE_KV, TOOL_CALL,
};
use crate::text::{excerpt, shell_word, toml_string};
use crate::value::{Value, Values};

const ENTRY: &str = "on this plugin's [[extensions]] entry";
const NETWORK_DENIED: &str = "network access denied";

impl Grants {
    /// Why `need` is refused, and how to allow it. `subject` is what the request was about, as
    /// the plugin named it.
    pub fn refusal(&self, need: &Need, subject: &str) -> Failure {
        let subject = &excerpt(subject);
        let lasting = for_any_draft(need.name(), &text_of(need, "path"));
        let need = lasting.as_ref().unwrap_or(need);
        let switch =
            |message, key| self.closed_gate(message, &format!("set {key} = true"), need.name());
        match need.name() {
            NETWORK_HOST => self.network_refusal(need, subject),
            FS_READ | FS_WRITE if need.values.outside_path().is_some() => {
                let hint = self.hint_for_operator(&need.to_string());
                Failure::denied("filesystem access denied").with_hint(hint)
            }
            FS_READ if !self.holds(FS_READ) => switch("filesystem access denied", "allow_fs"),
            FS_READ | FS_WRITE => self.ungranted("filesystem access denied", &need.to_string()),
            STORAGE_KV => switch("store access denied", "allow_store"),
            CONTEXT_SET => switch("context access denied", "allow_context"),
            MESSAGE_SEND => switch("message access denied", "allow_send_message"),
            TOOL_CALL => self.tool_refusal(need),
            EVENTS_SUBSCRIBE if self.front_end == FrontEnd::Entry && need.values.has("name") => {
                let name = toml_string(&text_of(need, "name"));
                Failure::denied("event access denied")
                    .with_hint(format!("add {name} to events {ENTRY}"))
            }
            name => self.ungranted(&format!("{name} access denied"), &need.to_string()),
        }
    }

    /// Why a URL is refused that no grant could allow. A closed gate is still named first.
    pub fn url_refusal(&self, url: &str) -> Failure {
        let why = "only http:// and https:// URLs with a valid host can be allowed";
        if self.keys.allow_network {
            Failure::denied(format!(
                "url_allowlist does not permit {} ({why})",
                excerpt(url)
            ))
        } else if self.reaches_network() {
            Failure::denied(format!("{NETWORK_DENIED}: {} ({why})", excerpt(url)))
        } else {
            self.refusal(&Need::placeholder(&crate::standard::network_host()), url)
        }
    }

    /// How to give the plugin a capability string, in the operator's own syntax.
    pub fn hint_to_grant(&self, capability: &str) -> String {
        if let Some(command) = &self.configure {
            return format!("run: {command} --allow {}", shell_word(capability));
        }
        match self.front_end {
            FrontEnd::Entry => format!("add {} to grants {ENTRY}", toml_string(capability)),
            FrontEnd::Flags => format!("pass --allow {}", shell_word(capability)),
            FrontEnd::Code => format!("grant {} to this plugin", toml_string(capability)),
            FrontEnd::Manifest if self.is_uninstalled => format!(
                "its manifest must request {} in `permissions`, or the app must grant it",
                serde_json::Value::from(capability)
            ),
            FrontEnd::Manifest => format!(
                "its manifest must request {}, and that must be approved at install",
                serde_json::Value::from(capability)
            ),
        }
    }

    /// As [`hint_to_grant`](Self::hint_to_grant), for what no manifest can request.
    fn hint_for_operator(&self, capability: &str) -> String {
        match self.front_end {
            FrontEnd::Manifest if self.configure.is_none() => format!(
                "add {} to grants in its [packages] table",
                toml_string(capability)
            ),
            _ => self.hint_to_grant(capability),
        }
    }

    pub(crate) fn reaches_network(&self) -> bool {
        self.holds(NETWORK_HOST) || self.holds(NETWORK_ANY)
    }

    fn ungranted(&self, message: &str, capability: &str) -> Failure {
        Failure::denied(message).with_hint(self.hint_to_grant(capability))
    }

    /// Existing plugins look for the key's name, so it comes first wherever a key could be used.
    fn closed_gate(&self, message: &str, setting: &str, capability: &str) -> Failure {
        Failure::denied(message).with_hint(match self.front_end {
            FrontEnd::Entry => format!("{setting} {ENTRY}"),
            FrontEnd::Manifest => self.hint_to_grant(capability),
            FrontEnd::Flags | FrontEnd::Code => {
                format!(
                    "{setting} in a config entry, or {}",
                    self.hint_to_grant(capability)
                )
            }
        })
    }

    fn network_refusal(&self, need: &Need, url: &str) -> Failure {
        let host = text_of(need, "host");
        let list_it = format!("add {} to url_allowlist", toml_string(&host));
        // Port, scheme and method would make a hint that fails again on the plugin's next request.
        let kept = need
            .values
            .0
            .iter()
            .filter(|(name, _)| matches!(*name, "host" | ALLOW_PRIVATE));
        let capability = format!("{NETWORK_HOST}{}", Values(kept.cloned().collect()));
        let is_get = !need.values.has("port") || text_of(need, "methods") == "GET";

        if need.values.has(ALLOW_PRIVATE) {
            self.ungranted(
                &format!("{NETWORK_DENIED}: {host} is not at a public address"),
                &capability,
            )
        } else if self.keys.allow_network {
            let empty = self.keys.url_allowlist.is_empty();
            let why = match need.values.host() {
                _ if empty => " (an empty allowlist denies everything)",
                _ if !is_get => " (it covers GET only)",
                Some(host) if host.is_private() && self.keys.block_private_network => {
                    " (block_private_network is set, and this is not a public address)"
                }
                _ => "",
            };
            let hint = if is_get {
                format!("{list_it} {ENTRY}")
            } else {
                self.hint_to_grant(&capability)
            };
            Failure::denied(format!("url_allowlist does not permit {url}{why}")).with_hint(hint)
        } else if self.reaches_network() {
            let private = need.values.host().is_some_and(|host| host.is_private());
            let why = if private {
                " (not a public address)"
            } else {
                ""
            };
            self.ungranted(
                &format!("{NETWORK_DENIED}: the host list does not permit {url}{why}"),
                &capability,
            )
        } else if is_get {
            self.closed_gate(
                NETWORK_DENIED,
                &format!("set allow_network = true and {list_it}"),
                &capability,
            )
        } else {
            self.ungranted(NETWORK_DENIED, &capability)
        }
    }

    fn tool_refusal(&self, need: &Need) -> Failure {
        let granted = Vec::from_iter(
            self.named(TOOL_CALL)
                .iter()
                .filter_map(|grant| grant.get("name")),
        );
        let list = if granted.is_empty() {
            "empty, so every tool is denied".to_owned()
        } else {
            granted.join(", ")
        };
        let name = text_of(need, "name");
        let message = format!(
            "tool \"{}\" is not in this plugin's allow_tools ({list})",
            excerpt(&name)
        );
        self.closed_gate(&message, "add it to allow_tools", &need.to_string())
    }
}

/// Many programs save a file by writing a draft such as `a.txt.3f9c02d7.tmp`, and moving that. Its
/// name is never the same, so it takes a grant for the folder.
pub(crate) fn for_any_draft(capability: &str, path: &str) -> Option<Need> {
    let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
    let is_random =
        |piece: &str| piece.len() >= 8 && piece.bytes().all(|it| it.is_ascii_hexdigit());
    let is_draft = name
        .strip_suffix(".tmp")?
        .split(['.', '-', '_'])
        .any(is_random);
    let need = match capability {
        FS_READ => Need::new(FS_READ).with("path", folder),
        FS_WRITE => (Need::new(FS_WRITE).with("path", folder)).flag("allow_delete"),
        _ => return None,
    };
    (is_draft && !folder.is_empty()).then_some(need)
}

fn text_of(need: &Need, parameter: &str) -> String {
    need.values
        .get(parameter)
        .map(Value::to_string)
        .unwrap_or_default()
}
