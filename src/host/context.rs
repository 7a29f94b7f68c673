//! A pool on a device, and the paths and rasters in it.

use std::collections::BTreeMap;
use std::time::Duration;

use skc_device::{Buffer, Device};
use skc_kernels::{PATHS_RECLAIM, RASTERS_RECLAIM};
use skc_sim::Workers;

use super::breadth::Breadth;
use super::config::MAX_KEYS;
use super::handles::Handles;
use super::pool::{Batch, Counters, Pool, implausible};
use super::work::{Work, args};
use super::{Config, PoolSize, PoolUsage};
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
        let mut work = Work::new(device, &config)?;
        Ok(Self { pool: Pool::new(&mut work, &config)?, work, handles: Handles::default(), config })
    }

    /// Its settings.
    pub fn config(&self) -> &Config {
        &self.config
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
                let handles = work.upload("handles", batch)?;
                let each = work.breadth.reclaimed(count);
                work.launch(
                    kernel,
                    count.div_ceil(each),
                    args![pool.ids, pool.elems, pool.counters, pool.mask(), map, handles, count, each],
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

    /// If it [is timed](Config::is_timed): the device's time for each kernel, and for `transfers`, since
    /// the last call.
    pub fn take_times(&mut self) -> BTreeMap<String, Duration> {
        self.work.times.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The breadth for choices that cost blocks. Whether work fits a fixed pool must not depend on the device.
    pub(super) fn pool_breadth(&self) -> Breadth {
        if let PoolSize::Fixed(_) = self.config.pool { Breadth(1) } else { self.work.breadth }
    }

    pub(crate) fn workers(&self) -> &'static Workers {
        self.work.workers
    }

    /// How many rasters' paths to stage at a time.
    pub(crate) fn best_cohort(&self) -> u32 {
        self.config.cohort.min(self.pool_breadth().cohort())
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
}
