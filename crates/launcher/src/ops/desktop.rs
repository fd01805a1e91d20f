//! `ctx.ui.notify` and `ctx.system`.

use std::collections::HashMap;
use std::sync::Arc;

use menshen::{Caller, Failure, HostBuilder, Level, Need, Request, one_line};
use parking_lot::Mutex;
use serde_json::json;

use super::method::{Methods, Outcome};
use crate::desktop::{self, Link};

const OPEN: &str = "shell:open";
const MAX_LINKS: usize = 10;
const MAX_COPY_BYTES: usize = 1 << 20;

/// A notification is always a line of output, and with `on_desktop` it is a popup as well.
pub(crate) fn register_notify(host: HostBuilder, on_desktop: bool) -> HostBuilder {
    let notify = Methods::under(&["ui:notify"], &Arc::new(()))
        .plain::<(String, Option<String>)>("ui.notify");
    host.register(notify.awaiting(move |_, permit| {
        let (permit, (title, message)) = permit.into_parts();
        let caller = permit.caller();
        Box::pin(async move {
            caller.notify(
                &message
                    .as_ref()
                    .map_or_else(|| title.clone(), |message| format!("{title}: {message}")),
            )?;
            if on_desktop {
                pop_up(caller, &title, &message.unwrap_or_default());
            }
            Ok(Outcome::done("shown"))
        })
    }))
}

fn pop_up(caller: &Caller, title: &str, message: &str) {
    let shown = |text| format!("{:.500}", one_line(text));
    if let Err(failure) = desktop::notify(
        &format!("[{}] {}", caller.name(), shown(title)),
        &shown(message),
    ) {
        caller.log(Level::Trace, &format!("no popup: {failure}"));
    }
}

pub(crate) fn register_system(host: HostBuilder, dry_run: bool) -> HostBuilder {
    let links_opened = Arc::new(Mutex::new(HashMap::<String, usize>::new()));
    let paste = Methods::under(&["clipboard:read"], &Arc::new(())).plain::<()>("system.clipboard");
    let copy = Methods::under(&["clipboard:write"], &Arc::new(()))
        .unless(dry_run)
        .plain::<(String,)>("system.copy");
    let open = Methods::under(&[OPEN], &links_opened)
        .unless(dry_run)
        .checked("system.openUrl", |_, (url,): (String,), _| {
            let link = Link::parse(&url)?;
            let origin = link.origin();
            Ok(Request::new(Need::new(OPEN), link).about(origin))
        });

    host.register(
        paste.awaiting(|_, _| Box::pin(async { Ok(json!(desktop::read_clipboard().await?)) })),
    )
    .register(copy.awaiting(|_, permit| {
        Box::pin(async move {
            let (text,) = &*permit;
            if text.len() > MAX_COPY_BYTES {
                return Err(Failure::limit("the clipboard takes 1 MiB at most"));
            }
            desktop::write_clipboard(text)
                .await
                .map(|()| Outcome::done("copied"))
        })
    }))
    .register(open.awaiting(|opened, permit| {
        let count = *opened
            .lock()
            .entry(permit.caller().name().to_owned())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        Box::pin(async move {
            if count > MAX_LINKS {
                return Err(Failure::limit(format!(
                    "a plugin can open {MAX_LINKS} links in one run"
                )));
            }
            permit.open().await.map(|()| Outcome::done("opened"))
        })
    }))
}

pub(super) fn signature(operation: &str) -> Option<menshen::Signature> {
    use super::{Type, reads, writes};

    Some(match operation {
        "ui.notify" => {
            writes("Shows a notification.", &["title"]).optional("message", Type::String)
        }
        "system.clipboard" => reads("Reads the text on the clipboard.", &[], Type::String),
        "system.copy" => writes("Puts up to 1 MiB of text on the clipboard.", &["text"]),
        "system.openUrl" => writes("Opens an `http` or `https` link in the browser.", &["url"]),
        _ => return None,
    })
}
