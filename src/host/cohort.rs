//! Building rasters, a cohort at a time.

use skc_device::Buffer;
use skc_kernels::layout::*;
use skc_kernels::*;

use super::bands::{self, Banded};
use super::config::{MAX_KEYS, batches};
use super::handles::Kind;
use super::pool::Batch;
use super::raster_builder::{Fill, Plan};
use super::sort::{Rank, sort};
use super::work::args;
use super::{Context, Raster, Rasterizer};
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
    /// Builds the plans' rasters, given the handles of all their paths.
    pub(super) fn build_rasters(
        &mut self,
        plans: &[Plan],
        paths: &[u32],
        rasterizer: Rasterizer,
    ) -> Result<Vec<Raster>> {
        let limits = [self.config().cohort, self.config().cohort_fills, self.config().cohort_commands];
        let all = bands::cut(plans, paths, self.pool_breadth(), self.config().cohort);
        let sizes = |raster: &Banded| {
            [
                raster.bands() as usize,
                raster.fills.len(),
                raster.fills.iter().map(|fill| fill.batches as usize).sum(),
            ]
        };
        let mut rasters = Vec::with_capacity(all.len());
        for cohort in batches(&all, limits, sizes) {
            let bands: u32 = cohort.iter().map(Banded::bands).sum();
            let handles = self.build(bands as usize, |context, handles| {
                let commands = context.expand_fills(cohort)?;
                context.retrying(|context| context.build_cohort(rasterizer, commands, cohort, handles))
            })?;
            let mut handles = &handles[..];
            rasters.extend(cohort.iter().map(|raster| {
                let own = handles.split_off(..raster.bands() as usize).unwrap_or_default();
                let bands = own.iter().map(|&handle| self.handles.lease((Kind::Raster, handle))).collect();
                Raster { bands, band_shift: raster.shift, tiles: raster.tiles }
            }));
        }
        Ok(rasters)
    }

    /// The host knows each path's batches, so the count needs no read-back.
    fn expand_fills(&mut self, cohort: &[Banded]) -> Result<Commands> {
        let breadth = self.pool_breadth();
        let turns_for = breadth.turns(
            cohort.iter().flat_map(|raster| raster.fills).map(|fill| (fill.batches, fill.most_pieces)),
        );
        let (mut cmds_in, mut records) =
            (Vec::with_capacity(2 * cohort.len()), Vec::with_capacity(cohort.len()));
        let (mut first_band, mut count) = (0, 0);
        for raster in cohort {
            for &Fill { path, batches, most_pieces, mut record } in raster.fills {
                let turns = turns_for(most_pieces);
                record[FILL_RASTER as usize] = first_band;
                for turn in 0..turns {
                    record[FILL_SHARE as usize] = SHARE_BAND_SHIFT.put(raster.shift)
                        | SHARE_LAST_TURN.put(turns - 1)
                        | SHARE_TURN.put(turn);
                    cmds_in.extend([raster.paths[path as usize], records.len() as u32]);
                    records.push(record);
                    count += batches as usize;
                }
            }
            first_band += raster.bands();
        }
        let each = breadth.rasterized(count as u32);
        let (map, fill_count) = (self.map()?, records.len() as u32);
        let Self { work, pool, .. } = self;
        let (cmds, atomics) = (work.buffer("cmds", 2 * count)?, work.filled("atomics", 2, 0)?);
        let (cmds_in, fills) =
            (work.upload("cmds_in", cmds_in)?, work.upload("fills", records.into_flattened())?);
        work.launch(&FILLS_EXPAND, fill_count, args![pool.elems, atomics, map, cmds_in, cmds])?;
        Ok(Commands { fills, cmds, count: count as u32, each })
    }

    fn build_cohort(
        &mut self,
        rasterizer: Rasterizer,
        commands: Commands,
        cohort: &[Banded],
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
        let last = |axis: usize| cohort.iter().map(|raster| raster.last_tile()[axis]).max().unwrap_or(0);
        let ranks = [
            Rank::high(TTRK_X, last(0)),
            Rank::high(TTRK_Y, last(1)),
            Rank::high(TTRK_RASTER_LOW, (rasters - 1).min(TTRK_RASTER_LOW.max())),
            Rank::low(TTRK_RASTER_HIGH, (rasters - 1) >> TTRK_RASTER_LOW.bits),
        ];
        let ttrks = sort(work, ttrks, "spare_ttrks", keys, &ranks)?;
        let (metas, raster_ids) = (
            work.filled("metas", meta_table_words(rasters), 0)?,
            work.upload("raster_ids", handles.to_vec())?,
        );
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
