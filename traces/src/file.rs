//! Records as bytes: a header, then a checksummed frame for each record, then a pointer to the index.

use std::io::{self, Read, Write};

use bincode::config::{Configuration, Limit, LittleEndian, Varint};

use crate::{Error, Record, Result};

/// The version of the format that this release writes and reads.
pub const FORMAT_VERSION: u32 = 1;

const MAGIC: [u8; 8] = *b"SKCTRACE";
/// The most bytes that a record may decode to.
const MAX_RECORD: usize = i32::MAX as usize;
const ENCODING: Configuration<LittleEndian, Varint, Limit<MAX_RECORD>> =
    bincode::config::standard().with_limit();
const ZSTD_LEVEL: i32 = 1;

/// Writes each record as it comes, so that a recording which is cut short stays readable.
pub struct Writer<W: Write> {
    out: W,
    offset: u64,
    launches: Vec<u64>,
    compressor: zstd::bulk::Compressor<'static>,
}

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn new(out: W) -> io::Result<Self> {
        let compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
        let mut writer = Self { out, offset: 0, launches: Vec::new(), compressor };
        writer.section(&[&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat())?;
        Ok(writer)
    }

    /// Appends a record.
    pub fn write(&mut self, record: &Record) -> io::Result<()> {
        if let Record::Launch(_) = record {
            self.launches.push(self.offset);
        }
        let plain = bincode::serde::encode_to_vec(record, ENCODING).map_err(io::Error::other)?;
        if plain.len() > MAX_RECORD {
            return Err(io::Error::other(format!("a record of {} bytes exceeds {MAX_RECORD}", plain.len())));
        }
        let packed = self.compressor.compress(&plain)?;
        let is_index = matches!(record, Record::Index(_));
        self.section(
            [packed.len() as u32, plain.len() as u32, is_index.into()].map(u32::to_le_bytes).as_flattened(),
        )?;
        self.section(&packed)?;
        self.out.flush()
    }

    /// Writes the index, which marks the trace as complete.
    pub fn finish(mut self) -> io::Result<W> {
        let (offset, index) = (self.offset, Record::Index(std::mem::take(&mut self.launches)));
        self.write(&index)?;
        self.section(&offset.to_le_bytes())?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn section(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.out.write_all(bytes)?;
        self.offset += bytes.len() as u64 + 4;
        self.out.write_all(&crc32fast::hash(bytes).to_le_bytes())
    }
}

struct Frame {
    packed: Vec<u8>,
    plain_len: usize,
}

/// Yields a trace's records, up to the last whole one.
pub struct Reader<R: Read> {
    input: R,
    offset: u64,
    frame_offset: u64,
    ended: bool,
    complete: bool,
    decompressor: zstd::bulk::Decompressor<'static>,
}

impl<R: Read> Reader<R> {
    /// Reads the header.
    pub fn new(input: R) -> Result<Self> {
        let decompressor = zstd::bulk::Decompressor::new()?;
        let mut reader =
            Self { input, offset: 0, frame_offset: 0, ended: false, complete: false, decompressor };
        let start = reader.bytes(16)?;
        if !start.starts_with(&MAGIC[..start.len().min(8)]) {
            // If the checksum fits our own magic, this was a trace once.
            let is_ours =
                start.len() == 16 && crc32fast::hash(&[&MAGIC, &start[8..12]].concat()) == word(&start, 3);
            return Err(if is_ours {
                reader.damaged("the header's first 8 bytes have changed")
            } else {
                Error::NotATrace
            });
        }
        match reader.checked(start, 12)? {
            Some(header) if word(&header, 2) != FORMAT_VERSION => {
                return Err(Error::UnknownVersion(word(&header, 2)));
            }
            header => reader.ended = header.is_none(),
        }
        Ok(reader)
    }

    /// Whether the records so far ended with the index. Meaningful once there are no more.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    pub(crate) fn verify_rest(&mut self) -> Result<bool> {
        while self.frame()?.is_some() {}
        Ok(self.complete)
    }

    /// An error about the latest record.
    pub fn damaged(&self, reason: impl ToString) -> Error {
        Error::Damaged { offset: self.frame_offset, reason: reason.to_string() }
    }

    /// Up to `len` bytes. Memory grows with what is there, not with what a length claims.
    fn bytes(&mut self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(len.min(1 << 24));
        self.offset += self.input.by_ref().take(len as u64).read_to_end(&mut bytes)? as u64;
        Ok(bytes)
    }

    /// Strips a section's checksum. A section that is cut short gives nothing.
    fn checked(&self, mut section: Vec<u8>, len: usize) -> Result<Option<Vec<u8>>> {
        if section.len() < len + 4 {
            return Ok(None);
        }
        let stored = section.split_off(len);
        if crc32fast::hash(&section) != word(&stored, 0) {
            return Err(self.damaged("a checksum does not match"));
        }
        Ok(Some(section))
    }

    fn section(&mut self, len: usize) -> Result<Option<Vec<u8>>> {
        let section = self.bytes(len + 4)?;
        self.checked(section, len)
    }

    fn frame(&mut self) -> Result<Option<Frame>> {
        if std::mem::replace(&mut self.ended, true) {
            return Ok(None);
        }
        self.frame_offset = self.offset;
        let Some(head) = self.section(12)? else { return Ok(None) };
        let Some(packed) = self.section(word(&head, 0) as usize)? else { return Ok(None) };
        if word(&head, 2) == 0 {
            self.ended = false;
        } else if let Some(pointer) = self.section(8)? {
            if pointer != self.frame_offset.to_le_bytes() || !self.bytes(1)?.is_empty() {
                return Err(self.damaged("the file does not end with this index"));
            }
            self.complete = true;
        }
        Ok(Some(Frame { packed, plain_len: word(&head, 1) as usize }))
    }

    fn decode(&mut self, frame: &Frame) -> Result<Record> {
        let plain = self
            .decompressor
            .decompress(&frame.packed, frame.plain_len.min(MAX_RECORD))
            .map_err(|error| self.damaged(error))?;
        let (record, _) = bincode::serde::borrow_decode_from_slice(&plain, ENCODING)
            .map_err(|error| self.damaged(error))?;
        Ok(record)
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Result<Record>> {
        self.frame().transpose().map(|frame| self.decode(&frame?))
    }
}

/// Checks every checksum without decoding anything. Returns whether the trace is complete.
pub fn verify(input: impl Read) -> Result<bool> {
    Reader::new(input)?.verify_rest()
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}
