//! A pool on a device, and the paths and rasters in it.

use std::rc::Rc;

use skc_device::{Buffer, Device};
use skc_kernels::layout::*;
use skc_kernels::{PATHS_ALLOC, PATHS_COPY, PATHS_RECLAIM, RASTERS_RECLAIM};

use super::config::{MAX_KEYS, batches};
use super::handles::{Handles, Kind};
use super::path_builder::{Staged, Staging};
use super::pool::{Batch, Counters, Pool, implausible};
use super::work::{Work, args};
use super::{Config, Path, PathBuilder, PoolUsage};
use crate::{Error, Result};

/// Draws on one device. It never asks which back end that is.
pub struct Context<'d> {
    pub(super) work: Work<'d>,
    pub(super) pool: Pool,
    pub(super) handles: Handles,
    config: Config,
}

impl<'d> Context<'d> {
    /// Sets up a pool on the device.
    pub fn new(device: &'d mut dyn Device, config: Config) -> Result<Self> {
        config.check()?;
        let mut work = Work::new(device, config.transfer_queues)?;
        Ok(Self { pool: Pool::new(&mut work, &config)?, work, handles: Handles::default(), config })
    }

    /// Its settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Moves the builders' paths into the pool, and returns them in order.
    pub fn paths(&mut self, builders: impl IntoIterator<Item = PathBuilder>) -> Result<Vec<Path>> {
        let (limit, mut pieces) = (self.config.staging_blocks, Vec::new());
        for builder in builders {
            pieces.extend(builder.into_pieces(limit)?);
        }
        let counts: Vec<usize> =
            batches(&pieces, [limit], |piece| [piece.commands.len()]).map(<[_]>::len).collect();
        let (mut pieces, mut paths) = (pieces.into_iter(), Vec::new());
        for count in counts {
            let batch: Vec<Staging> = pieces.by_ref().take(count).collect();
            let staged: Vec<Staged> = batch.iter().flat_map(|piece| &piece.paths).copied().collect();
            let handles = self.build(staged.len(), |context, handles| context.copy_paths(batch, handles))?;
            paths.extend(handles.into_iter().zip(staged).map(|(handle, staged)| Path {
                lease: Rc::new(self.handles.lease((Kind::Path, handle))),
                batches: staged.batches,
                bounds: staged.bounds,
            }));
        }
        Ok(paths)
    }

    /// Frees everything that was dropped: paths, rasters, surfaces and seals. Building more does this too.
    pub fn reclaim(&mut self) -> Result<()> {
        let (was_in_use, dropped) = (self.handles.any_in_use(), self.handles.take_dropped());
        dropped.buffers.into_iter().try_for_each(|buffer| self.work.release(buffer))?;
        for (dropped, kernel) in [(dropped.paths, &PATHS_RECLAIM), (dropped.rasters, &RASTERS_RECLAIM)] {
            self.handles.put_back(&dropped);
            for batch in dropped.chunks(self.config.reclaim_batch as usize) {
                let (count, map) = (batch.len() as u32, self.map()?);
                let Self { work, pool, .. } = self;
                let handles = work.upload("handles", batch.to_vec())?;
                work.launch(
                    kernel,
                    count,
                    args![pool.ids, pool.elems, pool.counters, pool.mask(), map, handles, count],
                )?;
            }
        }
        if was_in_use && !self.handles.any_in_use() {
            self.work.device.expect_full_pools()?;
        }
        Ok(())
    }

    /// Reclaims, and reads from the device how full the pool then is.
    pub fn pool_usage(&mut self) -> Result<PoolUsage> {
        self.reclaim()?;
        self.pool.usage(&mut self.work)
    }

    /// Waits until the device has done all that it was asked to.
    pub fn finish(&mut self) -> Result<()> {
        // Every step ends with a launch that uses the pool.
        self.work.settle(self.pool.elems)
    }

    /// Marks a point in the work, if the device is a recorder.
    pub fn checkpoint(&mut self, label: &str) -> Result<()> {
        Ok(self.work.device.checkpoint(label)?)
    }

    pub(super) fn map(&mut self) -> Result<Buffer> {
        self.work.kept_buffer("map", self.handles.end as usize)
    }

    /// Runs `build` with new handles, and returns them if it made their objects.
    pub(super) fn build(
        &mut self,
        count: usize,
        build: impl FnOnce(&mut Self, &[u32]) -> Result<()>,
    ) -> Result<Vec<u32>> {
        self.reclaim()?;
        let handles = self.handles.take(count);
        if count > 0 {
            build(self, &handles).inspect_err(|_| self.handles.put_back(&handles))?;
        }
        Ok(handles)
    }

    /// Repeats a batch until it fits, growing the pool as needed.
    pub(super) fn retrying<T>(&mut self, mut batch: impl FnMut(&mut Self) -> Result<Batch<T>>) -> Result<T> {
        loop {
            match batch(self)? {
                Batch::Done(result) => return Ok(result),
                Batch::Overflowed(counters) => self.pool.recover(&mut self.work, counters)?,
            }
        }
    }

    /// Runs launches that fill a key buffer, given it and its capacity. If they overflow it with no more
    /// than `most` keys, the buffer is large enough the next time.
    pub(super) fn filling_keys(
        &mut self,
        name: &'static str,
        (first_capacity, most): (Option<u32>, u32),
        launch: impl FnOnce(&mut Self, Buffer, u32) -> Result<()>,
    ) -> Result<(Buffer, Counters)> {
        let first_capacity = first_capacity.unwrap_or((4 * self.pool.blocks).min(1 << 18)).min(most);
        let keys = self.work.buffer(name, 2 * first_capacity as usize)?;
        let capacity = (keys.words / 2).min(most);
        self.pool.clear_key_count(&mut self.work)?;
        launch(self, keys, capacity)?;
        let mut counters = self.pool.read_counters(&mut self.work)?;
        if counters.keys > capacity && !counters.overflowed() {
            return Err(implausible(format!("{} keys in room for {capacity}", counters.keys)));
        }
        if counters.keys_overflowed() {
            // A count that fits has wrapped round.
            if counters.keys <= capacity {
                counters.keys = u32::MAX;
            }
            if counters.keys <= most {
                self.work.buffer(name, 2 * (counters.keys + counters.keys / 8).min(most) as usize)?;
            } else if most == MAX_KEYS {
                self.pool.recover(&mut self.work, counters)?;
                return Error::invalid(format!("the drawing needs more than {MAX_KEYS} keys at once"));
            }
        }
        Ok((keys, counters))
    }

    fn copy_paths(&mut self, pieces: Vec<Staging>, handles: &[u32]) -> Result<()> {
        let commands: Vec<u32> = pieces.iter().flat_map(|piece| &piece.commands).copied().collect();
        let blocks = commands.len() as u32;
        let bp_alloc = self.work.buffer("bp_alloc", 1)?;
        self.retrying(|Self { work, pool, .. }| {
            work.launch(&PATHS_ALLOC, 1, args![pool.counters, bp_alloc, blocks])?;
            pool.keep_exactly(work, blocks)
        })?;

        let map = self.map()?;
        let Self { work, pool, .. } = self;
        let (pb_cmds, pb_elems) =
            (work.upload("pb_cmds", commands)?, work.buffer("pb_elems", (blocks * BLOCK_WORDS) as usize)?);
        let (mut offset, mut handles) = (0, handles.iter());
        for Staging { mut words, paths, .. } in pieces {
            paths
                .iter()
                .zip(&mut handles)
                .for_each(|(path, &handle)| words[path.head + PATH_HANDLE as usize] = handle);
            let len = words.len() as u32;
            work.write(pb_elems, offset, words)?;
            offset += len;
        }
        work.launch(
            &PATHS_COPY,
            blocks,
            args![map, pool.ids, pool.elems, pool.mask(), bp_alloc, pb_cmds, pb_elems],
        )
    }
}
