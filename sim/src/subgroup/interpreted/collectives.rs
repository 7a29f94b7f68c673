//! The collectives of [`Subgroup`], on registers of any type. Their results keep their taint.

use fearless_simd::dispatch;

use super::{Instruction, Register, Taint, Vectors};
use crate::lanes::all_lanes;
use crate::mode::Checked;
use crate::{Element, Lanes, Mode, Subgroup, U32, U64};

/// What each lane gets of a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// The result for all lanes.
    Reduce,
    /// That for the lanes up to itself.
    Inclusive,
    /// That for the lanes before it.
    Exclusive,
}

impl<const N: usize> Register<N> {
    #[inline(always)]
    fn lanes<S: Vectors>(self, simd: S) -> U32<Checked<S>, N> {
        U32 { mode: Checked(simd), planes: [self.words], taint: self.taint }
    }

    #[inline(always)]
    fn of<S: Vectors>(lanes: U32<Checked<S>, N>) -> Self {
        Self { words: lanes.plane(0), taint: lanes.taint }
    }
}

impl<'a> Instruction<'a> {
    /// The checked build serves both modes: without a monitor its events go nowhere.
    #[inline(always)]
    fn subgroup<S: Vectors, const N: usize>(self, simd: S) -> Subgroup<'a, Checked<S>, N> {
        Subgroup::new(Checked(simd), self.thread, self.thread.present).only(self.active)
    }

    /// Requires every lane of a subgroup to be here.
    #[inline]
    pub fn converge(self, name: &'static str) {
        self.converge_on(self.thread.present, name);
    }

    /// Requires every lane of a subgroup of full width to be here.
    pub fn converge_whole(self, name: &'static str) {
        self.converge_on(all_lanes(self.thread.launch.kernel.width as usize), name);
    }

    #[inline]
    fn converge_on(self, needs: u32, name: &'static str) {
        self.thread.converge(self.active, self.site, name, needs);
    }

    /// `sub_group_barrier`
    #[inline]
    pub fn barrier(self) {
        self.thread.barrier(self.active, self.site);
    }

    /// The lane that `sub_group_broadcast` reads, unless its index is at fault.
    #[inline(always)]
    pub fn broadcast_source<const N: usize>(self, simd: impl Vectors, index: Register<N>) -> Option<usize> {
        self.subgroup(simd).broadcast_source(index.lanes(simd), self.site)
    }

    /// `intel_sub_group_shuffle`
    #[inline(always)]
    pub fn shuffle<const N: usize>(
        self,
        simd: impl Vectors,
        value: Register<N>,
        from: Register<N>,
    ) -> Register<N> {
        Register::of(self.subgroup(simd).pull(value.lanes(simd), from.lanes(simd), all_lanes(N), self.site))
    }

    /// A shuffle from two values laid end to end.
    #[inline(always)]
    pub fn shuffle_pair<const N: usize>(
        self,
        simd: impl Vectors,
        [first, second]: [Register<N>; 2],
        from: Register<N>,
    ) -> Register<N> {
        let pair = [first.lanes(simd), second.lanes(simd)];
        Register::of(self.subgroup(simd).pull_pair(pair, from.lanes(simd), self.site))
    }

    /// A scan or reduction of words, by a function of whole registers.
    #[inline(always)]
    pub fn scan_words<const N: usize>(
        self,
        simd: impl Vectors,
        form: Scan,
        value: Register<N>,
        identity: u32,
        join: &dyn Fn([u32; N], [u32; N]) -> [u32; N],
    ) -> Register<N> {
        let join = |a: U32<_, N>, b: U32<_, N>| U32 { planes: [join(a.planes[0], b.planes[0])], ..a };
        Register::of(scan(self.subgroup(simd), form, value.lanes(simd), identity, join))
    }

    /// The same for numbers of any size, given as their low and high words, by a function of one lane.
    pub fn scan<const N: usize>(
        self,
        form: Scan,
        [low, high]: [Register<N>; 2],
        identity: u64,
        join: &dyn Fn(u64, u64) -> u64,
    ) -> [Register<N>; 2] {
        dispatch!(self.thread.launch.level, simd => {
            let join = |a: U64<_, N>, b: U64<_, N>| {
                let (a, b) = (a.to_array(), b.to_array());
                Lanes::from_array(Checked(simd), std::array::from_fn(|lane| join(a[lane], b[lane])))
            };
            let value = U64::join(low.lanes(simd), high.lanes(simd));
            let result = scan(self.subgroup(simd), form, value, identity, join);
            [0, 1].map(|plane| Register { words: result.plane(plane), taint: result.taint })
        })
    }
}

#[inline(always)]
fn scan<M: Mode, T: Element, const N: usize>(
    sg: Subgroup<M, N>,
    form: Scan,
    value: Lanes<M, T, N>,
    identity: T,
    join: impl Fn(Lanes<M, T, N>, Lanes<M, T, N>) -> Lanes<M, T, N>,
) -> Lanes<M, T, N> {
    let scanned = sg.scan_by(value, identity, join);
    let everywhere = if scanned.taint.lanes() == 0 { 0 } else { all_lanes(N) };
    match form {
        Scan::Reduce => scanned.permuted([N as u32 - 1; N]).tainted(scanned.taint.moved_to(everywhere)),
        Scan::Inclusive => scanned,
        Scan::Exclusive => sg.exclusive(scanned, identity),
    }
}
