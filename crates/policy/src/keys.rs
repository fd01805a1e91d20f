//! The `allow_*` keys of a config entry, once checked, and the capabilities that they mean.

use url::Url;

use crate::host::HostPattern;
use crate::standard::{
    ALLOW_PRIVATE, CONTEXT_SET, FS_READ, MESSAGE_SEND, NETWORK_ANY, NETWORK_HOST,
};
use crate::syntax::{Mistake, spell_value};
use crate::text::excerpt;

#[derive(Debug, Clone, Default)]
pub(crate) struct Keys {
    pub(crate) allow_fs: bool,
    pub(crate) allow_network: bool,
    pub(crate) block_private_network: bool,
    pub(crate) url_allowlist: Vec<Listed>,
    pub(crate) allow_store: bool,
    pub(crate) allow_context: bool,
    pub(crate) allow_tools: Vec<String>,
    pub(crate) allow_send_message: bool,
    pub(crate) events: Vec<String>,
    /// What the operator wrote that has less effect than it seems to.
    pub(crate) notes: Vec<String>,
}

/// One entry of `url_allowlist`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Listed {
    AnyHost,
    Host(HostPattern),
}

impl Listed {
    /// Reads an entry, and says whether that dropped a port or a path.
    pub(crate) fn parse(entry: &str) -> Result<(Self, bool), Mistake> {
        let entry = entry.trim();
        if entry == "*" {
            return Ok((Self::AnyHost, false));
        }
        let as_written = match HostPattern::parse(entry) {
            Ok(host) => return Ok((Self::Host(host), false)),
            Err(mistake) => mistake,
        };
        let (scheme, rest) = entry.split_once("://").unwrap_or(("http", entry));
        let url = Url::parse(&format!("{scheme}://{rest}")).map_err(|_| as_written.clone())?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Mistake::new(format!(
                "`{}` is not http or https",
                excerpt(entry)
            )));
        }
        if !url.username().is_empty() || url.password().is_some() || url.path().contains('*') {
            return Err(as_written);
        }
        // The parser forgets a default port, which was written all the same.
        let has_port = rest
            .rsplit(']')
            .next()
            .is_some_and(|after_address| after_address.contains(':'));
        let dropped = has_port || url.path() != "/" || url.query().is_some();
        match url.host_str() {
            Some(host) if host != "*" => Ok((Self::Host(HostPattern::parse(host)?), dropped)),
            _ => Err(as_written.help("for every host, write `*` alone")),
        }
    }

    /// Whoever writes `https://` means to rule out `http`, which the list cannot do.
    pub(crate) fn scheme_note(&self, entry: &str) -> Option<String> {
        let (scheme, _) = entry.trim().split_once("://")?;
        let (entry, host) = (excerpt(entry), self.to_string());
        scheme.eq_ignore_ascii_case("https").then(|| {
            format!(
                "url_allowlist entry \"{entry}\" allows http too; for https alone, replace it with \
                 \"{NETWORK_HOST}(host={}, subdomains, scheme=https, methods=GET)\" in grants",
                spell_value(&host)
            )
        })
    }
}

impl std::fmt::Display for Listed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AnyHost => f.write_str("*"),
            Self::Host(host) => host.fmt(f),
        }
    }
}

impl Keys {
    /// The capability strings that mean exactly what the keys mean.
    pub(crate) fn lower(&self) -> Vec<String> {
        let switches = [
            (self.allow_fs, FS_READ),
            (self.allow_store, "storage:kv(quota=1mb)"),
            (self.allow_context, CONTEXT_SET),
            (self.allow_send_message, MESSAGE_SEND),
        ];
        let switches = switches
            .into_iter()
            .filter(|(on, _)| *on)
            .map(|(_, capability)| capability.to_owned());
        let private = if self.block_private_network {
            String::new()
        } else {
            format!(", {ALLOW_PRIVATE}")
        };
        let hosts = self
            .url_allowlist
            .iter()
            .filter(|_| self.allow_network)
            .map(|listed| match listed {
                Listed::AnyHost => format!("{NETWORK_ANY}(methods=GET{private})"),
                Listed::Host(host) => {
                    format!(
                        "{NETWORK_HOST}(host={}, subdomains, methods=GET{private})",
                        spell_value(&host.to_string())
                    )
                }
            });
        let tools = self
            .allow_tools
            .iter()
            .map(|name| format!("tool:call(name={name})"));
        let events = self
            .events
            .iter()
            .map(|name| format!("events:subscribe(name={})", spell_value(name)));
        switches.chain(hosts).chain(tools).chain(events).collect()
    }

    /// One token for each key that is on. A token carries its scope, since a bare flag would lie.
    pub(crate) fn tokens(&self) -> Vec<String> {
        let hosts = match self.url_allowlist.as_slice() {
            [] => "no allowlist, reaches nothing".to_owned(),
            hosts => Vec::from_iter(hosts.iter().map(Listed::to_string)).join(", "),
        };
        let tokens = [
            (self.allow_fs, "allow_fs".to_owned()),
            (self.allow_network, format!("allow_network({hosts})")),
            (self.allow_store, "allow_store".to_owned()),
            (self.allow_context, "allow_context".to_owned()),
            (
                !self.allow_tools.is_empty(),
                format!("allow_tools({})", self.allow_tools.join(", ")),
            ),
            (
                self.allow_send_message,
                "allow_send_message(can start billed turns)".to_owned(),
            ),
            (
                !self.events.is_empty(),
                format!("events({})", self.events.join(", ")),
            ),
        ];
        tokens
            .into_iter()
            .filter(|(on, _)| *on)
            .map(|(_, token)| token)
            .collect()
    }
}
