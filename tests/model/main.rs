//! Tests that need nothing but Rust.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod cli;
mod config;
mod coverage;
mod frames;
mod gradients;
mod harness;
mod invariants;
mod opcodes;
mod pool;
mod properties;
mod styling;
mod svg;
