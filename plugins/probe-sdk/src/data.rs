//! The steps that `data_cases.rs` has each SDK take.

use std::io::{self, Write};

use menshen_sdk::http::Request;
use menshen_sdk::serde_json::json;
use menshen_sdk::{Result, ToolResult, fs, pipe, progress, tool};

#[derive(menshen_sdk::schemars::JsonSchema)]
#[schemars(crate = "menshen_sdk::schemars")]
#[expect(dead_code, reason = "only its schema is used")]
struct Said {
    said: String,
}

/// Take one step with bytes or streams.
#[tool(title = "Data", read_only = false, output = Said)]
pub(crate) fn data(step: &str, source: &str, target: &str) -> Result<ToolResult> {
    let (mut result, mut said) = (ToolResult::new(), String::new());
    let post = || Request::new("POST", target);
    match step {
        "copy" => fs::write_bytes(target, fs::read_bytes(source)?)?,
        "append" => fs::append(target, fs::read_bytes(source)?)?,
        "mkdir" => fs::mkdir(target)?,
        "rename" => fs::rename(source, target)?,
        "pieces" => {
            let (mut reader, mut writer) = (fs::read_stream(source)?, fs::write_stream(target)?);
            io::copy(&mut reader, &mut writer)?;
            writer.close()?;
        }
        "unclosed" => {
            let mut writer = fs::write_stream(target)?;
            writer.write_all(b"half")?;
            writer.flush()?;
        }
        "download" => {
            let (body, mut writer) = (
                Request::new("GET", source).open()?.body,
                fs::write_stream(target)?,
            );
            body.copy_to(&mut writer)?;
            writer.close()?;
        }
        "post" => {
            said = String::from_utf8(post().open_with(fs::read_bytes(source)?)?.body.bytes()?)?
        }
        "upload" => {
            let (reader, mut writer) = pipe()?;
            let sent = post().upload(&reader)?;
            io::copy(&mut fs::read_stream(source)?, &mut writer)?;
            writer.close()?;
            said = String::from_utf8(sent.wait()?.body.bytes()?)?;
        }
        "cookies" => {
            let headers = Request::new("GET", source).open()?.headers.into_iter();
            let cookies = headers.filter(|it| it.0 == "set-cookie").map(|it| it.1);
            said = Vec::from_iter(cookies).join("|");
        }
        "together" => {
            for started in [source, target].map(|url| Request::new("GET", url).start()) {
                said += &started?.wait()?.body;
            }
        }
        "image" => {
            progress(1.0, Some(2.0), Some("halfway"))?;
            result = result.image(fs::read_bytes(source)?, "image/png");
        }
        _ => return Ok(result.structured(json!({"said": 7}))),
    }
    Ok(result.structured(json!({"said": said})))
}
