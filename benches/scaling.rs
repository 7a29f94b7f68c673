//! How time and memory grow with paths and pixels.

fn main() {}
