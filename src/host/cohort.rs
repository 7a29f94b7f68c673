//! Building rasters, a cohort at a time.

use std::rc::Rc;

use skc_device::Buffer;
use skc_kernels::layout::*;
use skc_kernels::*;

use super::config::{MAX_KEYS, batches};
use super::handles::Kind;
use super::pool::Batch;
use super::raster_builder::Planned;
use super::sort::{Rank, sort};
use super::work::args;
use super::{Context, Raster, RasterBuilder, Rasterizer};
use crate::{Error, Result};

/// A cohort's rasterize commands, on the device.
#[derive(Clone, Copy)]
struct Commands {
    fills: Buffer,
    cmds: Buffer,
    count: u32,
}

impl Context<'_> {
    /// Builds the builder's rasters in the pool, and returns them in order. They no longer need the paths.
    pub fn rasters(&mut self, builder: &RasterBuilder) -> Result<Vec<Raster>> {
        if builder.ended_fills() < builder.fills.len() {
            return Error::invalid("a raster was not ended");
        }
        builder.culled.iter().try_for_each(|path| self.handles.of(&path.lease).map(drop))?;
        let mut rasters = Vec::with_capacity(builder.rasters.len());
        let limits = [self.config().cohort, self.config().cohort_fills, self.config().cohort_commands];
        let sizes = |planned: &Planned| {
            let fills = &builder.fills[planned.fills.clone()];
            [1, fills.len(), fills.iter().map(|fill| fill.path.batches as usize).sum()]
        };
        for cohort in batches(&builder.rasters, limits, sizes) {
            let handles = self.build(cohort.len(), |context, handles| {
                let commands = context.expand_fills(builder, cohort)?;
                context
                    .retrying(|context| context.build_cohort(builder.rasterizer, commands, cohort, handles))
            })?;
            let raster = |(handle, planned): (u32, &Planned)| Raster {
                lease: Rc::new(self.handles.lease((Kind::Raster, handle))),
                tiles: planned.tiles,
            };
            rasters.extend(handles.into_iter().zip(cohort).map(raster));
        }
        Ok(rasters)
    }

    /// The host knows each path's batches, so the count needs no read-back.
    fn expand_fills(&mut self, builder: &RasterBuilder, cohort: &[Planned]) -> Result<Commands> {
        let (mut cmds_in, mut records, mut count) = (Vec::new(), Vec::new(), 0);
        for (raster, planned) in (0..).zip(cohort) {
            for fill in &builder.fills[planned.fills.clone()] {
                cmds_in.extend([self.handles.of(&fill.path.lease)?.1, records.len() as u32]);
                records.push(fill.record(planned.tiles.min, raster));
                count += fill.path.batches as usize;
            }
        }
        let (map, fill_count) = (self.map()?, records.len() as u32);
        let Self { work, pool, .. } = self;
        let (cmds, atomics) = (work.buffer("cmds", 2 * count)?, work.filled("atomics", 2, 0)?);
        let (cmds_in, fills) =
            (work.upload("cmds_in", cmds_in)?, work.upload("fills", records.into_flattened())?);
        work.launch(&FILLS_EXPAND, fill_count, args![pool.elems, atomics, map, cmds_in, cmds])?;
        Ok(Commands { fills, cmds, count: count as u32 })
    }

    fn build_cohort(
        &mut self,
        rasterizer: Rasterizer,
        commands: Commands,
        cohort: &[Planned],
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
                    commands.count
                ];
                kernels.iter().try_for_each(|kernel| work.launch(kernel, commands.count, args))
            })?;
        if counters.overflowed() {
            return Ok(Batch::Overflowed(counters));
        }

        let (map, keys, rasters) = (self.map()?, counters.keys, cohort.len() as u32);
        let Self { work, pool, .. } = self;
        let last = |axis: usize| {
            cohort.iter().map(|planned| planned.tiles.size()[axis].saturating_sub(1)).max().unwrap_or(0)
        };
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
        work.launch(&SEGMENT_TTRK, keys, args![ttrks, keys, metas])?;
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
