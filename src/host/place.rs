//! From a composition to its keys, sorted by tile and layer.

use skc_device::Buffer;
use skc_kernels::layout::*;
use skc_kernels::{PLACE, SEGMENT_TTCK};

use super::composition::{Placement, Seal};
use super::config::{MAX_KEYS, batches};
use super::pool::Batch;
use super::sort::{Rank, sort};
use super::work::args;
use super::{Composition, Context, Rect, Tiles};
use crate::Result;

type Command = [u32; PLACE_WORDS as usize];

/// A composition's keys in some of a surface's tiles.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    pub ttcks: Buffer,
    pub tile_starts: Buffer,
}

pub(super) fn tiles_of([width, height]: [u32; 2]) -> Tiles {
    Tiles::covering(Rect::of_size(width, height))
}

impl Composition {
    pub(super) fn pages(&self) -> u32 {
        self.layers.div_ceil(PAGE_LAYERS).max(1)
    }
}

impl Context<'_> {
    /// Places and sorts the composition for surfaces of this size, and keeps the result on the device.
    /// Until it is unsealed, rendering it under any styling launches only `render`.
    pub fn seal(&mut self, composition: &mut Composition, size: [u32; 2]) -> Result<()> {
        super::image::check_size(size)?;
        composition.unseal();
        self.reclaim()?;
        let Some((keys, count)) = self.keys(composition, size, tiles_of(size), MAX_KEYS)? else {
            unreachable!("more than the most keys is an error");
        };
        let [columns, rows] = tiles_of(size).size();
        let mut keep = |name, from: Buffer, words: u32| -> Result<_> {
            let kept = self.work.create(name, words.max(2))?;
            let lease = self.handles.lease(kept);
            self.work.copy((from, 0), (kept, 0), words).map(|()| lease)
        };
        let ttcks = keep("sealed_ttcks", keys.ttcks, 2 * count)?;
        let tile_starts =
            keep("sealed_tile_starts", keys.tile_starts, composition.pages() * (columns * rows + 1))?;
        composition.seal = Some(Seal { ttcks, tile_starts, size });
        Ok(())
    }

    /// The keys in an area and their number, unless there are more than `most`.
    pub(super) fn keys(
        &mut self,
        composition: &Composition,
        size: [u32; 2],
        area: Tiles,
        most: u32,
    ) -> Result<Option<(Keys, u32)>> {
        let ([columns, rows], pages) = (tiles_of(size).size(), composition.pages());
        let table_words = columns * rows + 1;
        let tile_starts = self.work.buffer("tile_starts", pages as usize * table_words as usize)?;
        let (mut all, mut total) = (None, 0);
        for (page, commands) in (0..).zip(self.place_commands(composition, area)?) {
            let Some((ttcks, count)) = self.place(&commands, most)? else { return Ok(None) };
            let work = &mut self.work;
            let last_layer = composition.layers.saturating_sub(page * PAGE_LAYERS + 1).min(PAGE_LAYERS - 1);
            let ranks = [
                Rank::low(TTCK_LAYER_LOW, last_layer),
                Rank::high(TTCK_X, area.max[0] as u32 - 1),
                Rank::high(TTCK_Y, area.max[1] as u32 - 1),
            ];
            let mut ttcks = sort(work, ttcks, "spare_ttcks", count, &ranks)?;

            let table = page * table_words;
            work.fill(tile_starts, table + area.min[1] as u32 * columns, area.size()[1] * columns, NONE)?;
            work.set(tile_starts, table + table_words - 1, total + count)?;
            let slab = work.breadth.slab(count);
            work.launch(
                &SEGMENT_TTCK,
                count.div_ceil(slab),
                args![ttcks, count, slab, tile_starts, columns, table, total],
            )?;
            if pages > 1 {
                let page = std::mem::replace(
                    &mut ttcks,
                    work.kept_buffer("paged_ttcks", 2 * (total + count) as usize)?,
                );
                work.copy((page, 0), (ttcks, 2 * total), 2 * count)?;
            }
            (all, total) = (Some(ttcks), total + count);
        }
        Ok(all.map(|ttcks| (Keys { ttcks, tile_starts }, total)))
    }

    /// For each page, the commands of the rasters that can show in the area, in runs that fit a batch.
    fn place_commands(&self, composition: &Composition, area: Tiles) -> Result<Vec<Vec<Vec<Command>>>> {
        composition.witnesses().try_for_each(|lease| self.handles.of(lease).map(drop))?;
        let batch = self.config().place_batch as usize;
        let runs_of = |placements: &Vec<Placement>| {
            let mut runs: Vec<(u32, Vec<Command>)> = Vec::new();
            for &Placement { handle, layer, corner: [x, y], tiles } in placements {
                let (clip, page) = (tiles.intersection(area), layer.0 / PAGE_LAYERS);
                if !clip.is_empty() {
                    let mut command = [handle; _];
                    command[PLACE_LAYER as usize] = layer.0 % PAGE_LAYERS;
                    (command[PLACE_X as usize], command[PLACE_Y as usize]) = (x as u32, y as u32);
                    command[PLACE_CLIP as usize..]
                        .copy_from_slice(bytemuck::cast_slice(&[clip.min, clip.max]));
                    match runs.iter_mut().rfind(|run| run.0 == page) {
                        Some((_, run)) if run.len() < batch => run.push(command),
                        _ => runs
                            .push_mut((page, Vec::with_capacity(placements.len().min(batch))))
                            .1
                            .push(command),
                    }
                }
            }
            runs
        };
        let mut pages = vec![Vec::new(); composition.pages() as usize];
        let runs = self.work.workers.map(&composition.placements, runs_of);
        runs.into_iter().flatten().for_each(|(page, run)| pages[page as usize].push(run));
        Ok(pages)
    }

    /// The commands' unsorted keys and their number, unless there are more than `most`.
    fn place(&mut self, commands: &[Vec<Command>], most: u32) -> Result<Option<(Buffer, u32)>> {
        let (map, batch) = (self.map()?, self.config().place_batch);
        self.retrying(|context| {
            let (ttcks, counters) =
                context.filling_keys("ttcks", (None, most), |Self { work, pool, .. }, ttcks, capacity| {
                    batches(commands, [batch], |run| [run.len()]).try_for_each(|batch| {
                        let cmds =
                            work.upload_slices("placements", batch.iter().map(|run| run.as_flattened()))?;
                        let count = batch.iter().map(|run| run.len() as u32).sum::<u32>();
                        work.launch(
                            &PLACE,
                            count,
                            args![pool.elems, pool.counters, ttcks, capacity, cmds, map, count],
                        )
                    })
                })?;
            Ok(match counters.overflowed() {
                false => Batch::Done(Some((ttcks, counters.keys))),
                true if counters.keys <= most => Batch::Overflowed(counters),
                true => context.pool.recover(&mut context.work, counters).map(|()| Batch::Done(None))?,
            })
        })
    }
}
