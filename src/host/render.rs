//! From a composition and a styling to pixels, a band of rows at a time.

use skc_device::Buffer;
use skc_kernels::RENDER;
use skc_kernels::layout::*;

use super::config::MAX_KEYS;
use super::place::{Keys, tiles_of};
use super::surface::Pixels;
use super::work::args;
use super::{Composition, Context, Styling, Target, Tiles};
use crate::{Error, Result};

/// Subgroups take runs of tiles long enough to keep the stack's buffer within this: 16 MiB.
const STACK_WORDS: u32 = 1 << 22;

/// What all of one render's launches share.
struct Job<'a> {
    composition: &'a Composition,
    /// Layers, groups and commands.
    styling: [Buffer; 3],
    stack_levels: u32,
    size: [u32; 2],
}

/// Some tiles, and a buffer of whole pixel rows that holds them.
#[derive(Clone, Copy)]
struct Band {
    tiles: Tiles,
    pixels: Buffer,
    first_row: u32,
}

impl Context<'_> {
    /// Paints every pixel of an image or a surface. For a surface it does not wait.
    pub fn render(
        &mut self,
        composition: &Composition,
        styling: &Styling,
        target: &mut impl Target,
    ) -> Result<()> {
        self.render_within(composition, styling, target, Tiles::ALL)
    }

    /// Paints only the tiles in the clip, and leaves the other pixels as they are.
    pub fn render_within(
        &mut self,
        composition: &Composition,
        styling: &Styling,
        target: &mut impl Target,
        clip: Tiles,
    ) -> Result<()> {
        if composition.layers as usize > styling.layers.len() {
            return Error::invalid("a raster is placed on a layer that the styling lacks");
        }
        let (size, clip) = (target.size(), clip.intersection(tiles_of(target.size())));
        if clip.is_empty() {
            return Ok(());
        }
        let buffers = [
            self.work.upload("layers", styling.layers.as_flattened())?,
            self.work.upload("groups", styling.groups.as_flattened())?,
            self.work.upload("commands", &styling.commands)?,
        ];
        let job = Job {
            composition,
            styling: buffers,
            stack_levels: styling.deepest.saturating_sub(NEAR_LEVELS),
            size,
        };
        let rows = (self.config().band_pixels / size[0] / TILE_HEIGHT).max(1) as i32;
        let bands = (clip.min[1]..clip.max[1]).step_by(rows as usize);
        let bands = bands
            .map(|top| Tiles { min: [clip.min[0], top], max: [clip.max[0], clip.max[1].min(top + rows)] });

        match target.pixels_mut() {
            Pixels::Device(surface) => {
                let pixels = *self.handles.of(&surface.pixels)?;
                // This keeps the host at most one frame ahead.
                self.work.settle(pixels)?;
                bands.into_iter().try_for_each(|tiles| self.paint(&job, Band { tiles, pixels, first_row: 0 }))
            }
            Pixels::Host(image) => {
                // Each band is read back while the next is painted.
                let mut painted = None;
                for (tiles, name) in bands.zip(["pixels", "next_pixels"].into_iter().cycle()) {
                    let first_row = tiles.min[1] as u32 * TILE_HEIGHT;
                    let words = (tiles.size()[1] * TILE_HEIGHT).min(size[1] - first_row) * size[0];
                    let band = Band { tiles, pixels: self.work.buffer(name, words as usize)?, first_row };
                    self.paint(&job, band)?;
                    painted.replace(band).map_or(Ok(()), |band| self.read_band(band, image, size))?;
                }
                painted.map_or(Ok(()), |band| self.read_band(band, image, size))
            }
        }
    }

    /// Paints the band's tiles; in halves, if they have too many keys.
    fn paint(&mut self, job: &Job, band: Band) -> Result<()> {
        if let Some(seal) = job.composition.seal.as_ref().filter(|seal| seal.size == job.size) {
            let keys = Keys {
                ttcks: *self.handles.of(&seal.ttcks)?,
                tile_starts: *self.handles.of(&seal.tile_starts)?,
            };
            return self.launch_render(job, band, keys);
        }
        let most = if band.tiles.size() == [1, 1] {
            MAX_KEYS
        } else {
            self.config().composition_keys.min(MAX_KEYS - 1)
        };
        if let Some((keys, _)) = self.keys(job.composition, job.size, band.tiles, most)? {
            return self.launch_render(job, band, keys);
        }
        let (axis, mut first, mut second) = (usize::from(band.tiles.size()[1] > 1), band, band);
        let middle = band.tiles.min[axis].midpoint(band.tiles.max[axis]);
        (first.tiles.max[axis], second.tiles.min[axis]) = (middle, middle);
        self.paint(job, first).and_then(|()| self.paint(job, second))
    }

    fn launch_render(&mut self, job: &Job, band: Band, Keys { ttcks, tile_starts }: Keys) -> Result<()> {
        let Job { styling: [layers, groups, commands], stack_levels, size: [width, height], .. } = *job;
        let ([left, top], [columns, rows]) = (band.tiles.min.map(|tile| tile as u32), band.tiles.size());
        let (tiles, stack_words) = (columns * rows, stack_levels * STACK_LEVEL_WORDS);
        let run = tiles.div_ceil(self.work.breadth.painters().min(STACK_WORDS / stack_words.max(1)));
        let subgroups = tiles.div_ceil(run);
        let stack = self.work.buffer("stack", (subgroups * stack_words) as usize)?;
        let (pages, bp_elems, Band { pixels, first_row, .. }) =
            (job.composition.pages(), self.pool.elems, band);
        #[rustfmt::skip]
        let args = args![
            layers, groups, commands, ttcks, tile_starts, pages, bp_elems, stack, stack_levels,
            pixels, width, height, first_row, left, top, columns, tiles, run,
        ];
        self.work.launch(&RENDER, subgroups, args)
    }

    fn read_band(&mut self, band: Band, image: &mut [u32], [width, height]: [u32; 2]) -> Result<()> {
        let end_row = (band.tiles.max[1] as u32 * TILE_HEIGHT).min(height);
        let rows = &mut image[(band.first_row * width) as usize..(end_row * width) as usize];
        let [left, right] =
            [band.tiles.min[0], band.tiles.max[0]].map(|tile| (tile as u32 * TILE_WIDTH).min(width) as usize);
        if right - left == width as usize {
            return self.work.read(band.pixels, 0, rows);
        }
        let mut painted = vec![0; rows.len()];
        self.work.read(band.pixels, 0, &mut painted)?;
        for (row, painted) in rows.chunks_mut(width as usize).zip(painted.chunks(width as usize)) {
            row[left..right].copy_from_slice(&painted[left..right]);
        }
        Ok(())
    }
}
