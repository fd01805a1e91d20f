//! A response's body as the server meant it, whatever `Content-Encoding` it came in.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_compression::tokio::bufread::{BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder};
use futures::{StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use menshen_policy::{Failure, format_size};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, BufReader};
use tokio_util::io::{ReaderStream, StreamReader};

use super::incoming::transport_failure;
use crate::Caller;
use crate::stream::Chunks;

const CHUNK_BYTES: usize = 64 << 10;
const MAX_CODINGS: usize = 2;
/// Beyond what may be read whole, a body may be this many times its size on the wire.
const MAX_RATIO: u64 = 200;

type Input = Pin<Box<dyn AsyncBufRead + Send>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coding {
    Gzip,
    Deflate,
    Brotli,
}

/// The codings in the order in which they were applied, or `None` if they cannot be undone.
pub(super) fn codings(headers: &HeaderMap) -> Option<Vec<Coding>> {
    let mut codings = Vec::new();
    for value in headers.get_all(CONTENT_ENCODING) {
        for name in value.to_str().ok()?.split(',') {
            codings.push(match &*name.trim().to_ascii_lowercase() {
                "" | "identity" => continue,
                "gzip" | "x-gzip" => Coding::Gzip,
                "deflate" => Coding::Deflate,
                "br" => Coding::Brotli,
                _ => return None,
            });
        }
    }
    (codings.len() <= MAX_CODINGS).then_some(codings)
}

pub(super) fn body(response: reqwest::Response, codings: Vec<Coding>, caller: &Caller) -> Chunks {
    let wire = response.bytes_stream().map_err(transport_failure);
    if codings.is_empty() {
        return wire.map_ok(Vec::from).boxed();
    }
    let received = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&received);
    let wire = wire.inspect_ok(move |chunk| _ = counter.fetch_add(chunk.len() as u64, Relaxed));
    let mut input: Input = Box::pin(StreamReader::new(wire.map_err(io::Error::other)));
    let turns = Arc::clone(&caller.principal().limits.brotli_bodies);
    let decoded = stream::once(async move {
        let turn = match codings.contains(&Coding::Brotli) {
            true => turns.acquire_owned().await.ok(),
            false => None,
        };
        for coding in codings.into_iter().rev() {
            input = undo(coding, input).await?;
        }
        let chunks = ReaderStream::with_capacity(input, CHUNK_BYTES);
        // The turn lasts as long as the decoder.
        io::Result::Ok(chunks.inspect(move |_| _ = &turn))
    });
    let (mut size, allowance) = (0, caller.read_limit());
    let limited = move |chunk: io::Result<bytes::Bytes>| {
        let chunk = chunk.map_err(|error| {
            let damaged = |why| Failure::failed(format!("the response cannot be decoded: {why}"));
            error.downcast().unwrap_or_else(damaged)
        })?;
        size += chunk.len() as u64;
        if size > allowance.max(received.load(Relaxed).saturating_mul(MAX_RATIO)) {
            let bomb = Failure::limit(format!(
                "response body exceeds {} when decoded, and is over {MAX_RATIO} times its compressed size",
                format_size(allowance)
            ));
            return Err(bomb.with_hint("raise max_read_mb"));
        }
        Ok(Vec::from(chunk))
    };
    decoded.try_flatten().map(limited).boxed()
}

async fn undo(coding: Coding, mut input: Input) -> io::Result<Input> {
    let Some(&first) = input.fill_buf().await?.first() else {
        return Ok(input);
    };
    Ok(match coding {
        Coding::Gzip => {
            let mut decoder = GzipDecoder::new(input);
            decoder.multiple_members(true);
            Box::pin(BufReader::new(decoder))
        }
        // The standard wraps it in zlib's header, which some servers leave out.
        Coding::Deflate if first & 0x0f == 8 => Box::pin(BufReader::new(ZlibDecoder::new(input))),
        Coding::Deflate => Box::pin(BufReader::new(DeflateDecoder::new(input))),
        Coding::Brotli => Box::pin(BufReader::new(BrotliDecoder::new(input))),
    })
}
