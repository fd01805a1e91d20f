//! What `js/url.js` needs.

use rquickjs::function::Opt;
use rquickjs::{Exception, Result};
use url::{Url, form_urlencoded, quirks};

use crate::{Ctx, Function, Object};

pub(super) fn link(meta: &Object) -> Result<()> {
    let ctx = meta.ctx();
    let parse_query = |query: String| -> Vec<Vec<String>> {
        let pairs = form_urlencoded::parse(query.as_bytes()).into_owned();
        pairs.map(|(name, value)| vec![name, value]).collect()
    };
    let encode =
        |text: String| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    meta.set("parseUrl", Function::new(ctx.clone(), parse_url)?)?;
    meta.set("changeUrl", Function::new(ctx.clone(), change_url)?)?;
    meta.set("parseQuery", Function::new(ctx.clone(), parse_query)?)?;
    meta.set("encodeQueryPart", Function::new(ctx.clone(), encode)?)
}

fn parse_url(ctx: Ctx, input: String, base: Opt<Option<String>>) -> Result<Option<Object>> {
    let url = match base.0.flatten() {
        Some(base) => Url::parse(&base).and_then(|base| base.join(&input)),
        None => Url::parse(&input),
    };
    url.ok().map(|url| parts(ctx, &url)).transpose()
}

fn change_url(ctx: Ctx, href: String, part: String, value: String) -> Result<Object> {
    let mut url = Url::parse(&href).map_err(|e| Exception::throw_type(&ctx, &e.to_string()))?;
    // The standard has these setters ignore a value that does not fit.
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {
            return Err(Exception::throw_type(
                &ctx,
                &format!("`{part}` cannot be set"),
            ));
        }
    }
    parts(ctx, &url)
}

fn parts(ctx: Ctx, url: &Url) -> Result<Object> {
    let parts = Object::new(ctx)?;
    for (name, part) in [
        ("href", quirks::href(url)),
        ("origin", &quirks::origin(url)),
        ("protocol", quirks::protocol(url)),
        ("username", quirks::username(url)),
        ("password", quirks::password(url)),
        ("host", quirks::host(url)),
        ("hostname", quirks::hostname(url)),
        ("port", quirks::port(url)),
        ("pathname", quirks::pathname(url)),
        ("search", quirks::search(url)),
        ("hash", quirks::hash(url)),
    ] {
        parts.set(name, part)?;
    }
    Ok(parts)
}
