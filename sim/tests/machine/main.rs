//! The machine, through its public interface.

#[macro_use]
mod harness;

mod collectives;
mod exploration;
mod findings;
mod lanes;
mod launches;
mod memory;
mod pools;
mod progress;
mod races;
mod schedules;
mod stats;
mod workers;
