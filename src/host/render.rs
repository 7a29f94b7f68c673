//! From a composition and a styling to pixels.

use skc_device::{Buffer, Command, Launch};
use skc_kernels::layout::*;
use skc_kernels::{PLACE, RENDER, SEGMENT_TTCK};

use super::pool::Batch;
use super::sort::{Rank, sort};
use super::work::args;
use super::{Composition, Context, Image, Styling};
use crate::{Error, Result};

/// Tiles are rendered in as many launches as keep the groups' stack within this: 16 MiB.
const STACK_WORDS: u32 = 1 << 22;
/// An offset beyond this many tiles is as far off the surface as any.
const FARTHEST_OFFSET: i32 = 1 << 24;

impl Context<'_> {
    /// Paints every pixel of the image.
    pub fn render(&mut self, composition: &Composition, styling: &Styling, image: &mut Image) -> Result<()> {
        let (width, height) = (image.width(), image.height());
        let (columns, rows) = (width.div_ceil(TILE_WIDTH), height.div_ceil(TILE_HEIGHT));
        // The last frame ended with a read, so nothing still uses these.
        let (layers, _) = self.work.upload_aside("layers", styling.layers.as_flattened())?;
        let (groups, _) = self.work.upload_aside("groups", styling.groups.as_flattened())?;
        let (commands, styled) = self.work.upload_aside("commands", &styling.commands)?;

        let (ttcks, keys) = self.place(composition, styling, [columns, rows])?;
        let Self { work, pool, .. } = self;
        let last_layer = (styling.layers.len() as u32).saturating_sub(1);
        let ranks = [
            Rank::low(TTCK_LAYER_LOW, last_layer),
            Rank::high(TTCK_X, columns - 1),
            Rank::high(TTCK_Y, rows - 1),
        ];
        let ttcks = sort(work, ttcks, "spare_ttcks", keys, &ranks)?;
        let tiles = columns * rows;
        let tile_starts = work.filled("tile_starts", tiles, NONE)?;
        work.launch(&SEGMENT_TTCK, keys, args![ttcks, keys, tile_starts, columns])?;

        let (levels, tile_words) = (styling.deepest, styling.deepest * STACK_LEVEL_WORDS);
        let band = STACK_WORDS.checked_div(tile_words).map_or(tiles, |band| band.min(tiles));
        let (stack, pixels) =
            (work.buffer("stack", (band * tile_words) as usize)?, work.buffer("pixels", image.pixels.len())?);
        for first in (0..tiles).step_by(band as usize) {
            let args = args![
                layers,
                groups,
                commands,
                ttcks,
                keys,
                tile_starts,
                pool.elems,
                stack,
                levels,
                pixels,
                width,
                height,
                first
            ];
            let launch = Launch::new(&RENDER, band.min(tiles - first), args);
            work.device.enqueue(work.queue, Command::Launch(launch), &[styled])?;
        }
        work.read(pixels, &mut image.pixels)?;
        // It is long done; this lets the device forget the uploads.
        Ok(work.device.wait(styled).map(drop)?)
    }

    /// Returns the composition's unsorted keys, and their number.
    fn place(
        &mut self,
        composition: &Composition,
        styling: &Styling,
        [columns, rows]: [u32; 2],
    ) -> Result<(Buffer, u32)> {
        let mut cmds = Vec::with_capacity(composition.placements.len());
        for placement in &composition.placements {
            if placement.layer.0 as usize >= styling.layers.len() {
                return Error::invalid("a raster is placed on a layer of another styling");
            }
            let tile = |axis: usize| {
                placement.raster.corner[axis]
                    + placement.offset[axis].clamp(-FARTHEST_OFFSET, FARTHEST_OFFSET)
            };
            let mut command = [0; PLACE_WORDS as usize];
            command[PLACE_RASTER as usize] = self.handles.of(&placement.raster.lease)?;
            command[PLACE_LAYER as usize] = placement.layer.0;
            (command[PLACE_X as usize], command[PLACE_Y as usize]) = (tile(0) as u32, tile(1) as u32);
            cmds.push(command);
        }
        let (count, map) = (cmds.len() as u32, self.map()?);
        let cmds = self.work.upload("placements", cmds.into_flattened())?;
        self.retrying(|context| {
            let (ttcks, counters) =
                context.filling_keys("ttcks", |Self { work, pool, .. }, ttcks, capacity| {
                    work.launch(
                        &PLACE,
                        count,
                        args![pool.elems, pool.counters, ttcks, capacity, cmds, map, columns, rows],
                    )
                })?;
            Ok(if counters.overflowed() {
                Batch::Overflowed(counters)
            } else {
                Batch::Done((ttcks, counters.keys))
            })
        })
    }
}
