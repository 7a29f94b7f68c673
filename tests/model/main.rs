//! Tests that need nothing but Rust.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod cli;
mod coverage;
mod invariants;
mod pool;
mod properties;
mod styling;
mod svg;
