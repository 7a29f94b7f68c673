//! Where a raster's words lie in the cohort's meta table. Both functions take a number or lanes.

use std::ops::{Add, BitAnd, Mul, Shr};

use crate::layout::*;

pub trait Number:
    Copy
    + Add<Output = Self>
    + Add<u32, Output = Self>
    + Mul<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAnd<u32, Output = Self>
{
}

impl<T> Number for T where
    T: Copy
        + Add<Output = T>
        + Add<u32, Output = T>
        + Mul<u32, Output = T>
        + Shr<u32, Output = T>
        + BitAnd<u32, Output = T>
{
}

#[inline(always)]
fn meta_page<T: Number>(raster: T) -> T {
    (raster >> META_PAGE_RASTERS.ilog2()) * META_PAGE_WORDS
}

/// The first of its four words.
#[inline(always)]
pub fn meta_of<T: Number>(raster: T) -> T {
    meta_page(raster) + (raster & (META_PAGE_RASTERS - 1)) * 4
}

/// The word with the ring position of its blocks.
#[inline(always)]
pub fn meta_reads_of<T: Number>(raster: T) -> T {
    meta_page(raster) + (raster & (META_PAGE_RASTERS - 1)) + 4 * META_PAGE_RASTERS
}
