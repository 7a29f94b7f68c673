//! Tests that need nothing but Rust.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod accidents;
mod cli;
mod config;
mod coverage;
mod format_1;
mod frames;
mod gradients;
mod harness;
mod invariants;
mod limits;
mod manual;
mod opcodes;
mod pool;
mod properties;
mod styling;
mod svg;
mod wild;
