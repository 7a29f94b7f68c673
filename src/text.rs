//! A file's bytes as text.

use std::io::{self, Read};

/// The longest text, after decompression.
const MAX_BYTES: u64 = 512 << 20;

/// UTF-8, gzipped or not, without a byte-order mark.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let source: Box<dyn Read> = match bytes {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        _ => Box::new(bytes),
    };
    let mut text = io::read_to_string(source.take(MAX_BYTES + 1))?;
    if text.len() as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it is longer than {} MiB", MAX_BYTES >> 20)));
    }
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

pub fn read(path: &std::path::Path) -> io::Result<String> {
    decode(&std::fs::read(path)?)
}
