//! What `js/crypto.js` and `js/subtle.js` need.

use hmac::{KeyInit, Mac};
use rquickjs::function::{MutFn, Opt};
use rquickjs::{Exception, Result};
use sha2::digest::DynDigest;

use super::keys::{self, Family, Scheme};
use crate::convert::Bytes;
use crate::{Ctx, Function, Object};

/// Evaluates `$body` with `$hash` as the type of the hash that is called `$name`.
macro_rules! with_hash {
    ($name:expr, $hash:ident => $body:expr) => {
        match $name {
            "SHA-1" => {
                type $hash = sha1::Sha1;
                $body
            }
            "SHA-384" => {
                type $hash = sha2::Sha384;
                $body
            }
            "SHA-512" => {
                type $hash = sha2::Sha512;
                $body
            }
            // The JavaScript has refused any other name.
            _ => {
                type $hash = sha2::Sha256;
                $body
            }
        }
    };
}
pub(super) use with_hash;

pub(super) fn link(meta: &Object) -> Result<()> {
    let ctx = meta.ctx();
    let random = |count: u32| Bytes(crate::script_random(count));
    let decode = |ctx: Ctx, family: String, Bytes(der), is_private: bool| {
        with_family(&ctx, &family, |it| it.decode(&der, is_private)).map(wrap)
    };
    let encode = |ctx: Ctx, family: String, parts: Vec<Bytes>| {
        with_family(&ctx, &family, |it| it.encode(&unwrap(parts))).map(Bytes)
    };
    let generate = |ctx: Ctx, family: String, bits: usize| {
        with_family(&ctx, &family, |it| it.generate(bits)).map(wrap)
    };
    let sign = |ctx: Ctx, family: String, parts: Vec<Bytes>, how: Object, Bytes(data)| {
        let scheme = scheme(&how)?;
        with_family(&ctx, &family, |it| it.sign(&unwrap(parts), &scheme, &data)).map(Bytes)
    };
    let verify = |ctx: Ctx,
                  family: String,
                  parts: Vec<Bytes>,
                  how: Object,
                  Bytes(data),
                  Bytes(signature)| {
        let scheme = scheme(&how)?;
        with_family(&ctx, &family, |it| {
            Ok(it
                .verify(&unwrap(parts), &scheme, &data, &signature)
                .is_ok())
        })
    };
    meta.set("randomBytes", Function::new(ctx.clone(), random)?)?;
    meta.set("hasher", Function::new(ctx.clone(), hasher)?)?;
    meta.set("hmac", Function::new(ctx.clone(), hmac)?)?;
    meta.set("decodeKey", Function::new(ctx.clone(), decode)?)?;
    meta.set("encodeKey", Function::new(ctx.clone(), encode)?)?;
    meta.set("generateKey", Function::new(ctx.clone(), generate)?)?;
    meta.set("sign", Function::new(ctx.clone(), sign)?)?;
    meta.set("verify", Function::new(ctx.clone(), verify)?)
}

pub(super) fn new_digest(name: &str) -> Box<dyn DynDigest> {
    with_hash!(name, Hash => Box::new(Hash::default()))
}

/// Returns a function that takes the next bytes, or none to get the digest.
fn hasher(ctx: Ctx, name: String) -> Result<Function> {
    let mut digest = new_digest(&name);
    let step = move |Opt(input): Opt<Bytes>| match input {
        Some(Bytes(bytes)) => {
            digest.update(&bytes);
            None
        }
        None => Some(Bytes(digest.finalize_reset().into())),
    };
    Function::new(ctx, MutFn::new(step))
}

fn hmac(hash: String, Bytes(key): Bytes, Bytes(data): Bytes) -> Option<Bytes> {
    with_hash!(&*hash, Hash => {
        let mac = hmac::Hmac::<Hash>::new_from_slice(&key).ok()?;
        Some(Bytes(mac.chain_update(data).finalize().into_bytes().to_vec()))
    })
}

fn scheme(how: &Object) -> Result<Scheme> {
    Ok(Scheme {
        hash: how.get("hash")?,
        salt_length: how.get("saltLength")?,
    })
}

fn with_family<T>(
    ctx: &Ctx,
    name: &str,
    work: impl FnOnce(&dyn Family) -> keys::Outcome<T>,
) -> Result<T> {
    let done = keys::family(name).and_then(work);
    done.map_err(|keys::Error(why)| Exception::throw_message(ctx, &why))
}

fn wrap(parts: Vec<Vec<u8>>) -> Vec<Bytes> {
    parts.into_iter().map(Bytes).collect()
}

fn unwrap(parts: Vec<Bytes>) -> Vec<Vec<u8>> {
    parts.into_iter().map(|Bytes(part)| part).collect()
}
