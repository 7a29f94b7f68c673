//! A pool on a device, and the paths and rasters in it.

use skc_device::{Buffer, Command, Device, Patch};
use skc_kernels::layout::*;
use skc_kernels::{PATHS_ALLOC, PATHS_COPY, PATHS_RECLAIM, RASTERS_RECLAIM};

use super::handles::{Handles, Kind};
use super::pool::{Batch, Counters, Pool, implausible};
use super::work::{Work, args};
use super::{Config, Path, PathBuilder, PoolUsage};
use crate::{Error, Result};

/// The most keys in a buffer: 2 GiB.
const MAX_KEYS: u32 = 1 << 28;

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
        let mut work = Work::new(device)?;
        Ok(Self { pool: Pool::new(&mut work, &config)?, work, handles: Handles::default(), config })
    }

    /// Its settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Moves the builders' paths into the pool, and returns them in order.
    pub fn paths(&mut self, builders: impl IntoIterator<Item = PathBuilder>) -> Result<Vec<Path>> {
        let builders: Vec<PathBuilder> = builders.into_iter().collect();
        if builders.iter().any(PathBuilder::has_open_path) {
            return Error::invalid("a path was not ended");
        }
        let staged: Vec<_> = builders.iter().flat_map(|builder| builder.paths.iter().copied()).collect();
        let handles = self.build(staged.len(), |context, handles| context.copy_paths(builders, handles))?;
        let path = |(handle, staged): (u32, super::path_builder::Staged)| Path {
            lease: self.handles.lease(handle, Kind::Path),
            batches: staged.batches,
            bounds: staged.bounds,
        };
        Ok(handles.into_iter().zip(staged).map(path).collect())
    }

    /// Returns the blocks of every dropped path and raster to the pool. Building more does this too.
    pub fn reclaim(&mut self) -> Result<()> {
        let was_in_use = self.handles.any_in_use();
        for (kind, kernel) in [(Kind::Path, &PATHS_RECLAIM), (Kind::Raster, &RASTERS_RECLAIM)] {
            let dropped = self.handles.take_dropped(kind);
            if !dropped.is_empty() {
                self.handles.put_back(&dropped);
                let (count, map) = (dropped.len() as u32, self.map()?);
                let Self { work, pool, .. } = self;
                let handles = work.upload("handles", dropped)?;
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

    /// Runs launches that fill a key buffer, given it and its capacity. If they overflow it, the buffer
    /// is large enough the next time.
    pub(super) fn filling_keys(
        &mut self,
        name: &'static str,
        launch: impl FnOnce(&mut Self, Buffer, u32) -> Result<()>,
    ) -> Result<(Buffer, Counters)> {
        let keys = self.work.buffer(name, 2 * self.pool.blocks.min(1 << 16) as usize)?;
        let capacity = keys.words / 2;
        self.pool.clear_key_count(&mut self.work)?;
        launch(self, keys, capacity)?;
        let counters = self.pool.read_counters(&mut self.work)?;
        if counters.keys > capacity && !counters.overflowed() {
            return Err(implausible(format!("{} keys in room for {capacity}", counters.keys)));
        }
        if counters.keys_overflowed() {
            // A count that fits has wrapped round.
            if counters.keys <= capacity || counters.keys > MAX_KEYS {
                self.pool.recover(&mut self.work, counters)?;
                return Error::invalid(format!("the drawing needs more than {MAX_KEYS} keys"));
            }
            self.work.buffer(name, 2 * (counters.keys + counters.keys / 8).min(MAX_KEYS) as usize)?;
        }
        Ok((keys, counters))
    }

    fn copy_paths(&mut self, builders: Vec<PathBuilder>, handles: &[u32]) -> Result<()> {
        let commands: Vec<u32> = builders.iter().flat_map(|builder| &builder.commands).copied().collect();
        let blocks = u32::try_from(commands.len()).unwrap_or(u32::MAX).min(i32::MAX as u32);
        let bp_alloc = self.work.buffer("bp_alloc", 1)?;
        self.retrying(|Self { work, pool, .. }| {
            work.launch(&PATHS_ALLOC, 1, args![pool.counters, bp_alloc, blocks])?;
            pool.keep_if_it_fit(work)
        })?;

        let map = self.map()?;
        let Self { work, pool, .. } = self;
        let (pb_cmds, pb_elems) =
            (work.upload("pb_cmds", commands)?, work.buffer("pb_elems", (blocks * BLOCK_WORDS) as usize)?);
        let (mut offset, mut handles) = (0, handles.iter());
        for PathBuilder { mut words, paths, .. } in builders {
            paths
                .iter()
                .zip(&mut handles)
                .for_each(|(path, &handle)| words[path.head + PATH_HANDLE as usize] = handle);
            let len = words.len() as u32;
            work.enqueue(Command::Write { buffer: pb_elems, patch: Patch::at(offset, words) })?;
            offset += len;
        }
        work.launch(
            &PATHS_COPY,
            blocks,
            args![map, pool.ids, pool.elems, pool.mask(), bp_alloc, pb_cmds, pb_elems],
        )
    }
}
