//! Reading a TTS, the piece of an edge that lies in one pixel.

use skc_sim::{I32, Mode, U32};

use crate::layout::*;

#[inline(always)]
pub fn tts_dy<M: Mode, const N: usize>(tts: U32<M, N>) -> I32<M, N> {
    let stored = tts.bitcast::<i32>() >> TTS_DY.shift as i32;
    stored - (!stored >> 31)
}

/// Its pixel row in the tile.
#[inline(always)]
pub fn tts_row<M: Mode, const N: usize>(tts: U32<M, N>) -> U32<M, N> {
    TTS_TY.get(tts) >> SUBPIXEL_BITS as u32
}
