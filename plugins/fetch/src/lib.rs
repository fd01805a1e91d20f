//! Fetches a page as Markdown, without its scripts and navigation.

use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use menshen_sdk::http::{Incoming, Request};
use menshen_sdk::{Result, plugin, tool};
use url::Url;

const MAX_REDIRECTS: usize = 5;
/// How far into a page its `<meta>` is looked for.
const HEAD_BYTES: usize = 4096;
const PART_CHARS: usize = 20_000;
const NOT_CONTENT: [&str; 11] = [
    "head", "script", "style", "noscript", "template", "svg", "iframe", "nav", "footer", "button",
    "select",
];

plugin! { tools: [fetch] }

/// Fetch a web page as readable Markdown. Plain text and JSON come as they are.
#[tool]
fn fetch(
    /// An http or https address.
    url: &str,
    /// Which part of a long page, from 1.
    part: Option<usize>,
) -> Result<String> {
    let url = Url::parse(url).map_err(|error| format!("{url} is not a full address: {error}"))?;
    let response = follow_redirects(url)?.error_for_status()?;
    part_of(&readable(response)?, part.unwrap_or(1))
}

/// Each hop is a request of its own, so the gate judges each host.
fn follow_redirects(mut url: Url) -> Result<Incoming> {
    for _ in 0..=MAX_REDIRECTS {
        let request = Request::new("GET", url.as_str());
        let response = request
            .header("accept", "text/markdown, text/html, */*;q=0.5")
            .open()?;
        match (response.status, response.header("location")) {
            (301..=303 | 307 | 308, Some(location)) => url = url.join(location)?,
            _ => return Ok(response),
        }
    }
    Err(format!("gave up after {MAX_REDIRECTS} redirects, at {url}").into())
}

fn readable(response: Incoming) -> Result<String> {
    let content_type = response
        .header("content-type")
        .unwrap_or("text/plain")
        .to_lowercase();
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    let is_data = ["json", "xml", "yaml", "toml", "javascript"]
        .iter()
        .any(|end| media_type.ends_with(end));

    let is_html = matches!(media_type, "text/html" | "application/xhtml+xml");
    if !(is_html || is_data || media_type.starts_with("text/")) {
        return Err(format!("the page is {media_type}, not text").into());
    }

    let body = response.body.bytes()?;
    let declared = charset_in(&content_type).or_else(|| charset_in_meta(&body).filter(|_| is_html));
    let (text, ..) = declared.unwrap_or(UTF_8).decode(&body);
    if !is_html {
        return Ok(text.into_owned());
    }
    let converter = HtmlToMarkdown::builder()
        .skip_tags(NOT_CONTENT.to_vec())
        .build();
    Ok(converter.convert(&text)?)
}

fn charset_in_meta(page: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&page[..page.len().min(HEAD_BYTES)]).to_lowercase();
    let mut tags = head.split("<meta").skip(1);
    // A page whose tags could be read as ASCII is not UTF-16, whatever it says.
    tags.find_map(|tag| charset_in(tag.split('>').next()?))
        .map(Encoding::output_encoding)
}

fn charset_in(lowercase: &str) -> Option<&'static Encoding> {
    let (_, rest) = lowercase.split_once("charset")?;
    let label = rest
        .trim_start_matches([' ', '=', '"', '\''])
        .split([' ', ';', '"', '\'', '/'])
        .next()?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

fn part_of(text: &str, part: usize) -> Result<String> {
    let parts = text.chars().count().div_ceil(PART_CHARS).max(1);
    if !(1..=parts).contains(&part) {
        return Err(format!("there is no part {part}; the page has {parts}").into());
    }
    let text: String = text
        .chars()
        .skip((part - 1) * PART_CHARS)
        .take(PART_CHARS)
        .collect();
    Ok(match part < parts {
        true => format!(
            "{text}\n\n[part {part} of {parts}; ask for part {} to go on]",
            part + 1
        ),
        false => text,
    })
}

#[cfg(test)]
mod tests {
    use menshen_sdk::serde_json::json;
    use menshen_sdk::testing;

    use super::*;

    fn serve(status: u16, header: (&'static str, &'static str), body: impl Into<Vec<u8>>) {
        let body = body.into();
        testing::set_host(move |operation, _| {
            Ok(match operation {
                "http.open" => {
                    json!({"status": status, "headers": [header], "body": {"$reader": 1}})
                }
                _ => json!({"$bytes": body}),
            })
        });
    }

    #[test]
    fn a_page_that_names_its_charset_only_in_meta_is_read() {
        for meta in [
            r#"<meta charset="GBK">"#,
            r#"<META http-equiv="Content-Type" content="text/html; charset=gb2312">"#,
        ] {
            let page = [meta.as_bytes(), b"<p>\xc3\xc5\xc9\xf1"].concat();
            serve(200, ("content-type", "text/html"), page);
            assert_eq!(fetch("https://a.test", None).unwrap(), "门神");
        }
    }

    #[test]
    fn a_long_page_comes_in_parts_that_lose_nothing() {
        serve(
            200,
            ("content-type", "text/plain"),
            "门".repeat(PART_CHARS) + "end",
        );
        let part = |number| fetch("https://a.test", Some(number));
        assert!(
            part(1)
                .unwrap()
                .ends_with("门\n\n[part 1 of 2; ask for part 2 to go on]")
        );
        assert_eq!(part(2).unwrap(), "end");
        assert!(part(0).is_err() && part(3).is_err());
    }

    #[test]
    fn a_redirect_loop_ends() {
        serve(302, ("location", "/again"), String::new());
        let error = fetch("https://a.test", None).unwrap_err().to_string();
        assert_eq!(error, "gave up after 5 redirects, at https://a.test/again");
    }

    #[test]
    fn json_is_kept_and_an_image_is_refused() {
        serve(
            200,
            ("content-type", "Application/JSON; charset=utf-8"),
            "[\"<b>\"]".to_owned(),
        );
        assert_eq!(fetch("https://a.test", None).unwrap(), "[\"<b>\"]");
        serve(200, ("content-type", "image/png"), String::new());
        assert!(
            fetch("https://a.test", None)
                .unwrap_err()
                .to_string()
                .contains("image/png")
        );
    }
}
