//! A file's bytes as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Every text is shorter than this, before and after decompression.
pub const MAX_BYTES: u64 = 512 << 20;

/// UTF-8, gzipped or not, without a byte-order mark.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let plain = match bytes {
        [0x1f, 0x8b, ..] => limited(flate2::read::MultiGzDecoder::new(bytes))?,
        _ => limited(bytes)?,
    };
    let mut text = String::from_utf8(plain).map_err(|_| io::Error::other("it is not text in UTF-8"))?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

/// [`decode`] for a file.
pub fn read(path: &Path) -> io::Result<String> {
    decode(&bytes_of(path)?)
}

/// A file that is to be decoded, if it is short enough.
pub fn bytes_of(path: &Path) -> io::Result<Vec<u8>> {
    limited(File::open(path)?)
}

fn limited(mut source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.by_ref().take(MAX_BYTES - 1).read_to_end(&mut bytes)?;
    match source.read(&mut [0])? {
        0 => Ok(bytes),
        _ => Err(io::Error::other(format!("it is longer than the limit of {} MiB", MAX_BYTES >> 20))),
    }
}
