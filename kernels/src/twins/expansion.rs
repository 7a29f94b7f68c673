//! Sharing out work evenly when each lane has a different number of items.

use skc_sim::{Mask, Mode, Subgroup, U32};

/// All lanes' items, numbered lane after lane.
#[derive(Clone, Copy)]
pub struct Expansion<M: Mode, const N: usize> {
    starts: U32<M, N>,
    pub total: u32,
}

/// One item in each lane. Lanes beyond the total repeat the last item.
pub struct Items<M: Mode, const N: usize> {
    /// The lane that the item came from.
    pub source: U32<M, N>,
    /// Its number among that lane's items.
    pub number: U32<M, N>,
    pub valid: Mask<M, N>,
}

#[inline(always)]
pub fn expand<M: Mode, const N: usize>(sg: Subgroup<M, N>, count: U32<M, N>) -> Expansion<M, N> {
    let ends = sg.scan_inclusive_add(count);
    Expansion { starts: ends - count, total: sg.broadcast(ends, N as u32 - 1) }
}

/// The items from `first` on. An item belongs to the last lane that starts at or before it.
#[inline(always)]
pub fn items<M: Mode, const N: usize>(
    sg: Subgroup<M, N>,
    expansion: Expansion<M, N>,
    first: u32,
) -> Items<M, N> {
    let item = (sg.lane() + first).min(expansion.total - 1);
    let (mut source, mut start) = (sg.splat(0), sg.splat(0));
    for halving in (0..N.ilog2()).rev() {
        let further = source + (1 << halving);
        let probe = sg.shuffle(expansion.starts, further);
        source = probe.le(item).select(further, source);
        start = probe.le(item).select(probe, start);
    }
    Items { source, number: item - start, valid: (sg.lane() + first).lt(expansion.total) }
}
