//! Bodies in the codings of HTTP.

use async_compression::Level;
use async_compression::tokio::bufread::{BrotliEncoder, DeflateEncoder, GzipEncoder, ZlibEncoder};
use tokio::io::{AsyncRead, AsyncReadExt};

/// `bytes` as `gzip`, `deflate` or `br`. Any other name gives deflate without zlib's header.
pub fn compressed(coding: &str, bytes: &[u8]) -> Vec<u8> {
    let mut encoder: Box<dyn AsyncRead + Unpin> = match coding {
        "gzip" => Box::new(GzipEncoder::new(bytes)),
        "deflate" => Box::new(ZlibEncoder::new(bytes)),
        "br" => Box::new(BrotliEncoder::with_quality(bytes, Level::Fastest)),
        _ => Box::new(DeflateEncoder::new(bytes)),
    };
    let mut output = Vec::new();
    futures::executor::block_on(encoder.read_to_end(&mut output)).unwrap();
    output
}
