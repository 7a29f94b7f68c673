//! The built-in checkers, an observer each.

mod barrier_divergence;
pub(crate) mod bounds;
mod divergent_collective;
mod lane_index;
mod misuse;
pub(crate) mod pool;
pub(crate) mod races;
mod uninitialized;

use crate::Observer;

pub(crate) fn all() -> Vec<Box<dyn Observer + Send>> {
    vec![
        Box::new(bounds::Bounds),
        Box::new(uninitialized::Uninitialized),
        Box::new(divergent_collective::DivergentCollective),
        Box::new(lane_index::LaneIndex),
        Box::new(barrier_divergence::BarrierDivergence),
        Box::new(misuse::Misuse),
        Box::new(races::Races::default()),
    ]
}
