//! The machine, through its public interface.

#[macro_use]
mod harness;

mod collectives;
mod findings;
mod lanes;
mod launches;
mod memory;
mod schedules;
