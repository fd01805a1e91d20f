//! What `js/encoding.js` needs.

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use rquickjs::function::MutFn;
use rquickjs::{Exception, Result};

use super::Text;
use crate::convert::{self, Bytes};
use crate::{Ctx, Function, Object};

pub(super) fn link(meta: &Object) -> Result<()> {
    let encode = |text: Text| convert::text(&text).map(|text| Bytes(text.into()));
    let name = |label: String| find(&label).map(|it| it.name().to_ascii_lowercase());
    let decode =
        |Bytes(bytes), label: String| find(&label).unwrap_or(UTF_8).decode(&bytes).0.into_owned();
    meta.set("encodeUtf8", Function::new(meta.ctx().clone(), encode)?)?;
    meta.set("encodingName", Function::new(meta.ctx().clone(), name)?)?;
    meta.set("decodeText", Function::new(meta.ctx().clone(), decode)?)?;
    meta.set("decoder", Function::new(meta.ctx().clone(), decoder)?)
}

fn find(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

fn decoder(ctx: Ctx, label: String, is_fatal: bool, keeps_mark: bool) -> Result<Function> {
    let encoding = find(&label).unwrap_or(UTF_8);
    let mut decoder = match keeps_mark {
        true => encoding.new_decoder_without_bom_handling(),
        false => encoding.new_decoder_with_bom_removal(),
    };
    let decode = move |ctx: Ctx, Bytes(bytes), is_last: bool| {
        let mut text =
            String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        if !is_fatal {
            let _ = decoder.decode_to_string(&bytes, &mut text, is_last);
        } else if decoder
            .decode_to_string_without_replacement(&bytes, &mut text, is_last)
            .0
            != DecoderResult::InputEmpty
        {
            return Err(Exception::throw_type(
                &ctx,
                &format!("the bytes are not valid {}", encoding.name()),
            ));
        }
        Ok(text)
    };
    Function::new(ctx, MutFn::new(decode))
}
