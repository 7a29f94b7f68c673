//! The host's copy of a device's buffers.

use std::collections::BTreeMap;

use skc_device::{Arg, Buffer, Grid, Memory, Outcome, Run, Signature, UNWRITTEN, Value};

use crate::Record;

const MAX_LIVE_WORDS: usize = 1 << 31;
const MAX_LIVE_BUFFERS: usize = 1 << 14;

/// A trace's live buffers. Methods that return no `Option` need a live buffer.
#[derive(Default)]
pub struct Mirror {
    /// By the trace's id, so the newest comes last.
    buffers: BTreeMap<u32, (String, Vec<u32>)>,
}

impl Mirror {
    /// A buffer's name and words, if it is live.
    pub fn find(&self, buffer: Buffer) -> Option<(&str, &[u32])> {
        let (name, words) = self.buffers.get(&buffer.id)?;
        (words.len() == buffer.words as usize).then_some((name, words))
    }

    /// The newest live buffer with this name.
    pub fn named(&self, name: &str) -> Option<Buffer> {
        let (&id, (_, words)) = self.buffers.iter().rfind(|(_, (known, _))| known == name)?;
        Some(Buffer { id, words: words.len() as u32 })
    }

    /// The live buffers' names, oldest first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.buffers.values().map(|(name, _)| name.as_str())
    }

    /// A buffer's name.
    pub fn name(&self, buffer: Buffer) -> &str {
        &self.buffers[&buffer.id].0
    }

    /// A buffer's words.
    pub fn get(&self, buffer: Buffer) -> &[u32] {
        &self.buffers[&buffer.id].1
    }

    pub(crate) fn get_mut(&mut self, buffer: Buffer) -> &mut [u32] {
        &mut self.buffers.get_mut(&buffer.id).expect("a known buffer").1
    }

    /// A launch's arguments as they are now.
    pub fn outcome<'a>(&'a self, signature: &'a Signature, grid: Grid, args: &[Arg]) -> Outcome<'a> {
        let value = |arg: &Arg| match *arg {
            Arg::Buffer(buffer) => Value::Words(self.get(buffer)),
            Arg::Scalar(value) => Value::Scalar(value),
        };
        Outcome { signature, grid, values: args.iter().map(value).collect() }
    }

    /// Requires a live buffer of at least this many words.
    pub(crate) fn check(&self, buffer: Buffer, words: usize) -> Result<(), String> {
        self.find(buffer).ok_or_else(|| format!("there is no buffer {}", buffer.id))?;
        buffer.check_range(0, words).map_err(|error| error.to_string())
    }

    /// Does what a record of the host's says, or tells why it makes no sense.
    pub(crate) fn follow(&mut self, record: &Record) -> Result<(), String> {
        match *record {
            Record::CreateBuffer(buffer, ref name) => {
                Buffer::check_length(name, buffer.words).map_err(|error| error.to_string())?;
                let live: usize = self.buffers.values().map(|(_, words)| words.len()).sum();
                let mut words = Vec::new();
                if live + buffer.words as usize > MAX_LIVE_WORDS || self.buffers.len() == MAX_LIVE_BUFFERS {
                    return Err(format!(
                        "it has over {MAX_LIVE_BUFFERS} live buffers, or {} GiB in them",
                        MAX_LIVE_WORDS >> 28
                    ));
                }
                words
                    .try_reserve_exact(buffer.words as usize)
                    .map_err(|_| format!("there is no memory for buffer {name}"))?;
                words.resize(buffer.words as usize, UNWRITTEN);
                let new = (name.clone(), words);
                if self.buffers.insert(buffer.id, new).is_some() {
                    return Err(format!("buffer {} is created twice", buffer.id));
                }
            }
            Record::ReleaseBuffer(buffer) => {
                self.check(buffer, 0)?;
                self.buffers.remove(&buffer.id);
            }
            Record::Write(buffer, ref words) => {
                self.check(buffer, words.0.end())?;
                words.0.apply(self.get_mut(buffer));
            }
            Record::Fill(buffer, run, value) => {
                self.check(buffer, run.range().end)?;
                self.get_mut(buffer)[run.range()].fill(value);
            }
            Record::Copy(from, _, to, _) if from.id == to.id => return Err("a copy needs two buffers".into()),
            Record::Copy(from, run, to, start) => {
                let target = Run { start, ..run }.range();
                self.check(from, run.range().end).and(self.check(to, target.end))?;
                let words = self.get(from)[run.range()].to_vec();
                self.get_mut(to)[target].copy_from_slice(&words);
            }
            _ => {}
        }
        Ok(())
    }
}

impl Memory for Mirror {
    fn words(&self, name: &str) -> &[u32] {
        self.named(name).map_or(&[], |buffer| self.get(buffer))
    }
}
