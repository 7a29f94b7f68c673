//! The host's copy of a device's buffers.

use std::collections::BTreeMap;

use skc_device::{Arg, Buffer, Grid, Memory, Outcome, Signature, UNWRITTEN, Value};

#[derive(Default)]
pub struct Mirror {
    /// By the trace's id, so the newest comes last.
    buffers: BTreeMap<u32, (String, Vec<u32>)>,
}

/// Methods that take a buffer need a live one.
impl Mirror {
    pub fn create(&mut self, buffer: Buffer, name: &str) {
        self.buffers.insert(buffer.id, (name.into(), vec![UNWRITTEN; buffer.words as usize]));
    }

    pub fn release(&mut self, buffer: Buffer) {
        self.buffers.remove(&buffer.id);
    }

    /// A buffer's name and words, if it is live.
    pub fn find(&self, buffer: Buffer) -> Option<(&str, &[u32])> {
        self.buffers.get(&buffer.id).map(|(name, words)| (name.as_str(), words.as_slice()))
    }

    pub fn get(&self, buffer: Buffer) -> &[u32] {
        &self.buffers[&buffer.id].1
    }

    pub fn get_mut(&mut self, buffer: Buffer) -> &mut [u32] {
        &mut self.buffers.get_mut(&buffer.id).expect("a known buffer").1
    }

    pub fn outcome<'a>(&'a self, signature: &'a Signature, grid: Grid, args: &[Arg]) -> Outcome<'a> {
        let value = |arg: &Arg| match *arg {
            Arg::Buffer(buffer) => Value::Words(self.get(buffer)),
            Arg::Scalar(value) => Value::Scalar(value),
        };
        Outcome { signature, grid, values: args.iter().map(value).collect() }
    }
}

impl Memory for Mirror {
    fn words(&self, name: &str) -> &[u32] {
        self.buffers.values().rfind(|(known, _)| known == name).map_or(&[], |(_, words)| words)
    }
}
