//! Global and local memory: the host's side, and the arrays that a kernel sees.

pub(crate) mod array;
pub(crate) mod storage;

/// The word that fills memory which nothing has written.
pub const UNWRITTEN: u32 = 0xCDCD_CDCD;
