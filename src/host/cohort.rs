//! Building rasters, a cohort at a time.

use skc_device::Buffer;
use skc_kernels::layout::*;
use skc_kernels::*;

use super::config::{MAX_KEYS, batches};
use super::pool::Batch;
use super::raster_builder::Plan;
use super::runs::{self, Run};
use super::sort::{Rank, sort};
use super::work::args;
use super::{Context, Rasterizer, Rasters};
use crate::Result;

/// A cohort's rasterize commands, on the device.
#[derive(Clone, Copy)]
struct Commands {
    fills: Buffer,
    cmds: Buffer,
    count: u32,
    /// How many of them a subgroup runs.
    each: u32,
}

impl Context<'_> {
    /// Adds the plans' rasters to others, given the handles of all their paths.
    pub(super) fn build_rasters(
        &mut self,
        plans: &[Plan],
        paths: &[u32],
        rasterizer: Rasterizer,
        rasters: &mut Rasters,
    ) -> Result<()> {
        let limits = [self.config().cohort, self.config().cohort_fills, self.config().cohort_commands];
        let runs = runs::cut(plans, paths, (self.pool_breadth(), limits), self.work.workers);
        for cohort in batches(&runs, limits, |run| run.sizes) {
            let bands = cohort.iter().map(|run| run.sizes[0]).sum();
            rasters.handles.object.1.extend(self.build(bands, |context, handles| {
                let commands = context.expand_fills(cohort)?;
                context.retrying(|context| context.build_cohort(rasterizer, commands, cohort, handles))
            })?);
        }
        runs.into_iter().for_each(|run| rasters.directory.push(run.cuts, run.sizes[0]));
        Ok(())
    }

    /// The host knows each path's batches, so the count needs no read-back.
    fn expand_fills(&mut self, cohort: &[Run]) -> Result<Commands> {
        let mut all = [0; 3];
        let after = |run: &Run| {
            let earlier = all;
            all = runs::sum(all, run.sizes);
            earlier
        };
        let earlier = Vec::from_iter(cohort.iter().map(after));
        let parts = |words| cohort.iter().zip(&earlier).map(move |part| (words * part.0.sizes[1], part));
        let [_, fill_count, count] = all;
        let (each, map) = (self.pool_breadth().rasterized(count as u32), self.map()?);
        let Self { work, pool, .. } = self;
        let (cmds, atomics) = (work.buffer("cmds", 2 * count)?, work.upload("atomics", &[0; 2])?);
        let cmds_in = work.upload_parts("cmds_in", parts(2), |(run, earlier), words| {
            run.write_commands(earlier[1], words)
        })?;
        work.launch(&FILLS_EXPAND, fill_count as u32, args![pool.elems, atomics, map, cmds_in, cmds])?;
        let fills = work.upload_parts("fills", parts(FILL_WORDS as usize), |(run, earlier), words| {
            run.write_records(earlier[0], words)
        })?;
        Ok(Commands { fills, cmds, count: count as u32, each })
    }

    fn build_cohort(
        &mut self,
        rasterizer: Rasterizer,
        commands: Commands,
        cohort: &[Run],
        handles: &[u32],
    ) -> Result<Batch<()>> {
        let kernels: &[&Kernel] = match rasterizer {
            Rasterizer::All => &[&RASTERIZE_ALL],
            Rasterizer::PerType => &[
                &RASTERIZE_LINES,
                &RASTERIZE_QUADS,
                &RASTERIZE_CUBICS,
                &RASTERIZE_RAT_QUADS,
                &RASTERIZE_RAT_CUBICS,
            ],
        };
        let room = (self.config().cohort_keys, MAX_KEYS);
        let (ttrks, counters) =
            self.filling_keys("ttrks", room, |Self { work, pool, .. }, ttrks, capacity| {
                let args = args![
                    pool.counters,
                    pool.elems,
                    pool.ids,
                    pool.mask(),
                    ttrks,
                    capacity,
                    commands.fills,
                    commands.cmds,
                    commands.count,
                    commands.each
                ];
                kernels
                    .iter()
                    .try_for_each(|kernel| work.launch(kernel, commands.count.div_ceil(commands.each), args))
            })?;
        if counters.overflowed() {
            return Ok(Batch::Overflowed(counters));
        }

        let (map, keys, rasters) = (self.map()?, counters.keys, handles.len() as u32);
        let Self { work, pool, .. } = self;
        let last = |axis: usize| cohort.iter().map(|run| run.last_tile[axis]).max().unwrap_or(0);
        let ranks = [
            Rank::high(TTRK_X, last(0)),
            Rank::high(TTRK_Y, last(1)),
            Rank::high(TTRK_RASTER_LOW, (rasters - 1).min(TTRK_RASTER_LOW.max())),
            Rank::low(TTRK_RASTER_HIGH, (rasters - 1) >> TTRK_RASTER_LOW.bits),
        ];
        let ttrks = sort(work, ttrks, "spare_ttrks", keys, &ranks)?;
        let (metas, raster_ids) =
            (work.filled("metas", meta_table_words(rasters), 0)?, work.upload("raster_ids", handles)?);
        let slab = work.breadth.slab(keys);
        work.launch(&SEGMENT_TTRK, keys.div_ceil(slab), args![ttrks, keys, slab, metas])?;
        work.launch(
            &RASTERS_ALLOC,
            rasters,
            args![pool.counters, pool.ids, pool.mask(), map, metas, raster_ids, rasters],
        )?;
        let batch = pool.keep_if_it_fit(work)?;
        if let Batch::Done(()) = batch {
            work.launch(
                &PREFIX,
                rasters,
                args![pool.counters, pool.ids, pool.elems, pool.mask(), ttrks, map, metas, rasters],
            )?;
        }
        Ok(batch)
    }
}
