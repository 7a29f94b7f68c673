//! Planned rasters as the device gets them: in runs, each of which fits a cohort and is one thread's work.

use skc_kernels::layout::*;
use skc_sim::Workers;

use super::bands::Bands;
use super::breadth::{Breadth, Turns};
use super::config::batches;
use super::raster_builder::{Fill, Plan, Planned};

/// What a cohort is limited in: bands, fills and rasterize commands.
pub(super) type Sizes = [usize; 3];

/// A raster's bands, and the first one's number in its run.
pub(super) type Cut = (Bands, u32);

/// Some of a plan's rasters.
pub(super) struct Run<'a> {
    plan: &'a Plan,
    /// The handles that the plan's paths number.
    paths: &'a [u32],
    planned: &'a [Planned],
    pub cuts: Vec<Cut>,
    turns: Turns,
    pub sizes: Sizes,
    /// The greatest column, and the greatest row within a band.
    pub last_tile: [u32; 2],
}

/// `paths` has the handles for one plan after another.
pub(super) fn cut<'a>(
    plans: &'a [Plan],
    mut paths: &'a [u32],
    (breadth, limits): (Breadth, [u32; 3]),
    workers: &Workers,
) -> Vec<Run<'a>> {
    let band_walk = breadth.band_walk(plans.iter().map(|plan| plan.walk).sum());
    let turns = breadth.turns(plans.iter().flat_map(|plan| plan.long_fills.iter().copied()));
    let with_paths =
        plans.iter().map(|plan| (plan, paths.split_off(..plan.paths as usize).unwrap_or_default()));
    let runs_of = |(plan, paths): (&'a Plan, _)| {
        let measure = |raster: &Planned| {
            let bands = Bands::cut(raster.tiles, raster.walk, band_walk, limits[0]);
            let sizes = |fill: &Fill| {
                [0, 1, fill.batches as usize].map(|size| size * turns.at(fill.most_pieces) as usize)
            };
            (
                bands,
                plan.fills[raster.fills.clone()].iter().map(sizes).fold([bands.count() as usize, 0, 0], sum),
            )
        };
        let (measured, mut planned) = (Vec::from_iter(plan.rasters.iter().map(measure)), &plan.rasters[..]);
        let run = |measured: &[(Bands, Sizes)]| {
            let (mut cuts, mut sizes, mut last_tile) = (Vec::with_capacity(measured.len()), [0; 3], [0; 2]);
            for &(bands, own) in measured {
                cuts.push((bands, sizes[0] as u32));
                sizes = sum(sizes, own);
                last_tile = [0, 1].map(|axis| bands.last_tile()[axis].max(last_tile[axis]));
            }
            let planned = planned.split_off(..measured.len()).unwrap_or_default();
            Run { plan, paths, planned, cuts, turns, sizes, last_tile }
        };
        Vec::from_iter(batches(&measured, limits, |&(_, sizes)| sizes).map(run))
    };
    workers.map(with_paths, runs_of).into_iter().flatten().collect()
}

pub(super) fn sum(a: Sizes, b: Sizes) -> Sizes {
    [0, 1, 2].map(|at| a[at] + b[at])
}

impl Run<'_> {
    /// Calls back for each turn of each fill, with its raster's first band and its `FILL_SHARE`.
    #[inline]
    fn each_turn(&self, mut turn_of: impl FnMut(usize, &Fill, u32, u32)) {
        let mut at = 0;
        for (raster, &(bands, first_band)) in self.planned.iter().zip(&self.cuts) {
            for fill in &self.plan.fills[raster.fills.clone()] {
                let turns = self.turns.at(fill.most_pieces);
                let share = SHARE_BAND_SHIFT.put(bands.shift) | SHARE_LAST_TURN.put(turns - 1);
                for turn in 0..turns {
                    turn_of(at, fill, first_band, share | SHARE_TURN.put(turn));
                    at += 1;
                }
            }
        }
    }

    /// The commands of `fills_expand`, after so many of other runs.
    pub fn write_commands(&self, earlier_fills: usize, words: &mut [u32]) {
        let (commands, _) = words.as_chunks_mut();
        self.each_turn(|at, fill, _, _| {
            commands[at] = [self.paths[fill.path as usize], (earlier_fills + at) as u32]
        });
    }

    /// The fills' records, after so many bands of other runs.
    pub fn write_records(&self, earlier_bands: usize, words: &mut [u32]) {
        let (records, _) = words.as_chunks_mut();
        self.each_turn(|at, fill, first_band, share| {
            records[at] = fill.record;
            records[at][FILL_RASTER as usize] = earlier_bands as u32 + first_band;
            records[at][FILL_SHARE as usize] = share;
        });
    }
}
