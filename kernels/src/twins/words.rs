//! OpenCL's `vloadN`, at an address that is the same in all lanes.

use skc_sim::{Element, Input, Mode, Subgroup};

#[inline(always)]
#[track_caller]
pub fn load_words<M: Mode, T: Element + Default, const N: usize, const K: usize>(
    sg: Subgroup<M, N>,
    array: Input<T>,
    first: u32,
) -> [T; K] {
    let mut words = [T::default(); K];
    for (at, word) in (0..).zip(&mut words) {
        *word = sg.load_uniform(array, first.wrapping_add(at));
    }
    words
}
