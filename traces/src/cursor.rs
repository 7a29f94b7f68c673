//! Walking through a trace with its buffers in hand. All that reads a trace goes through here.

use std::io::Read;
use std::sync::Arc;

use skc_device::{Buffer, Descriptor, Family, Launch, Outcome, Patch, Pool, Program, Shaper};

use crate::{Error, LaunchRecord, Mirror, Preamble, Reader, Record, Result};

/// A place in a trace. It holds the live buffers and nothing that grows with the trace's length.
pub struct Cursor<R: Read> {
    reader: Reader<R>,
    preamble: Preamble,
    programs: Vec<Arc<Program>>,
    kernels: Vec<Arc<Descriptor>>,
    memory: Mirror,
    pool: Option<Pool<Buffer>>,
    launches: u64,
    /// With the number of its launch.
    family: Option<(u64, Family)>,
    /// By argument: what the latest launch wrote over.
    overwritten: Vec<Patch>,
}

impl<R: Read> Cursor<R> {
    /// Opens a trace at its start.
    pub fn new(trace: R) -> Result<Self> {
        Ok(Self {
            reader: Reader::new(trace)?,
            preamble: Preamble { device: String::new(), layout_version: 0 },
            programs: Vec::new(),
            kernels: Vec::new(),
            memory: Mirror::default(),
            pool: None,
            launches: 0,
            family: None,
            overwritten: Vec::new(),
        })
    }

    /// Checks the next record, lets it take effect, and returns it.
    pub fn advance(&mut self) -> Result<Option<Record>> {
        let Some(record) = self.reader.next().transpose()? else { return Ok(None) };
        self.follow(&record).map_err(|reason| self.reader.damaged(reason))?;
        Ok(Some(record))
    }

    /// Advances to just after the next launch.
    pub fn next_launch(&mut self) -> Result<Option<LaunchRecord>> {
        loop {
            match self.advance()? {
                Some(Record::Launch(launch)) => return Ok(Some(launch)),
                Some(_) => {}
                None => return Ok(None),
            }
        }
    }

    /// Advances to just after a launch, counted from 0.
    pub fn seek(&mut self, number: u64) -> Result<LaunchRecord> {
        while let Some(launch) = self.next_launch()? {
            if self.launches - 1 == number {
                return Ok(launch);
            }
        }
        Err(self.lacks(number))
    }

    /// The error for a launch beyond the end, once that has been reached.
    pub fn lacks(&self, number: u64) -> Error {
        let which = if self.is_complete() { "" } else { "incomplete " };
        Error::Refused(format!("the {which}trace has no launch {number}: it has {}", self.launches))
    }

    /// Takes the latest launch back, or else does it again.
    pub fn toggle(&mut self, latest: &LaunchRecord) {
        for (at, buffer) in latest.buffers() {
            let now = Patch::of(self.memory.get(buffer), self.overwritten[at].runs());
            std::mem::replace(&mut self.overwritten[at], now).apply(self.memory.get_mut(buffer));
        }
    }

    /// By argument: what the latest launch wrote over.
    pub fn overwritten(&self) -> &[Patch] {
        &self.overwritten
    }

    /// What the latest launch enqueued.
    pub fn family(&self) -> Option<&Family> {
        self.family.as_ref().filter(|(launch, _)| launch + 1 == self.launches).map(|(_, family)| family)
    }

    /// The live buffers.
    pub fn memory(&self) -> &Mirror {
        &self.memory
    }

    /// Who made the trace.
    pub fn preamble(&self) -> &Preamble {
        &self.preamble
    }

    /// The declared pool, if its buffers are live.
    pub fn pool(&self) -> Option<Pool<Buffer>> {
        self.pool?.try_map(|buffer| self.memory.find(buffer).map(|_| buffer).ok_or(())).ok()
    }

    /// The launches passed so far.
    pub fn launches(&self) -> u64 {
        self.launches
    }

    /// The kernels met so far, with their recorded source.
    pub fn kernels(&self) -> &[Arc<Descriptor>] {
        &self.kernels
    }

    /// The kernel of a launch that this cursor returned.
    pub fn kernel(&self, launch: &LaunchRecord) -> &Arc<Descriptor> {
        &self.kernels[launch.kernel as usize]
    }

    /// The latest launch's arguments as they are now.
    pub fn outcome(&self, latest: &LaunchRecord) -> Outcome<'_> {
        self.memory.outcome(&self.kernel(latest).signature, latest.grid, &latest.args)
    }

    /// Whether the trace ended with its index. Meaningful once there are no more records.
    pub fn is_complete(&self) -> bool {
        self.reader.is_complete()
    }

    /// Checks the rest of the file without decoding it. Returns whether the trace is complete.
    pub fn verify_rest(&mut self) -> Result<bool> {
        self.reader.verify_rest()
    }

    fn follow(&mut self, record: &Record) -> std::result::Result<(), String> {
        match record {
            Record::Preamble(preamble) => self.preamble = preamble.clone(),
            Record::Program(program) => self.programs.push(Arc::new(program.clone())),
            Record::Kernel(signature, program) => self.kernels.push(Arc::new(Descriptor {
                signature: signature.clone(),
                port: None,
                program: self.programs.get(*program as usize).ok_or("an unknown program")?.into(),
                shaper: Shaper::PerSubgroup,
                meaning: None,
            })),
            Record::Pool(pool) if pool.block_words == 0 => return Err("a pool of empty blocks".into()),
            Record::Pool(pool) => self.pool = Some(*pool),
            Record::Family(family) => self.family = Some((self.launches, family.clone())),
            Record::Launch(launch) => {
                self.check(launch)?;
                self.overwritten = vec![Patch::default(); launch.args.len()];
                for (at, buffer) in launch.buffers() {
                    self.overwritten[at] = Patch::of(self.memory.get(buffer), launch.written[at].0.runs());
                    launch.written[at].0.apply(self.memory.get_mut(buffer));
                }
                self.launches += 1;
            }
            record => self.memory.follow(record)?,
        }
        Ok(())
    }

    fn check(&self, launch: &LaunchRecord) -> std::result::Result<(), String> {
        let LaunchRecord { kernel, grid, args, written, fresh, .. } = launch;
        let kernel = self.kernels.get(*kernel as usize).ok_or("an unknown kernel")?.clone();
        Launch { kernel, grid: *grid, args: args.clone() }.check().map_err(|error| error.to_string())?;
        let misfit = || Err("a launch's effects do not fit its arguments".into());
        if written.len() != args.len() || fresh.len() != args.len() {
            return misfit();
        }
        for ((arg, written), fresh) in args.iter().zip(written).zip(fresh) {
            let end = written.0.end().max(fresh.last().map_or(0, |run| run.range().end));
            match arg.buffer() {
                _ if !fresh.is_sorted_by(|a, b| a.range().end <= b.range().start) => return misfit(),
                Some(buffer) => self.memory.check(buffer, end)?,
                None if end > 0 => return misfit(),
                None => {}
            }
        }
        Ok(())
    }
}
