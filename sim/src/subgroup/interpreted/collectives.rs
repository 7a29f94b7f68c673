//! The collectives of [`Subgroup`], on registers of any type. Their results keep their taint.

use fearless_simd::dispatch;

use super::{Instruction, Register, Taint};
use crate::lanes::all_lanes;
use crate::lanes::element::op;
use crate::mode::Checked;
use crate::{Lanes, Subgroup, U32, U64};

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

/// How a scan joins two values.
#[derive(Clone, Copy)]
pub enum Combine<'a> {
    /// It adds their low words.
    Add,
    /// By a function, which has this identity.
    With(&'a dyn Fn(u64, u64) -> u64, u64),
}

/// Evaluates the body with the instruction as a [`Subgroup`], and the registers as lanes.
/// The checked build serves both modes: without a monitor its events go nowhere.
macro_rules! as_subgroup {
    ($instruction:ident, |$sg:ident $(, $register:ident)*| $body:expr) => {
        dispatch!($instruction.thread.launch.level, simd => {
            let (mode, thread) = (Checked(simd), $instruction.thread);
            let $sg = Subgroup::<_, N>::new(mode, thread, thread.present).only($instruction.active);
            $(let $register = U32 { mode, planes: [$register.words], taint: $register.taint };)*
            $body
        })
    };
}

impl Instruction<'_> {
    /// Requires every lane of a subgroup to be here.
    pub fn converge(self, name: &'static str) {
        self.converge_on(self.thread.present, name);
    }

    /// Requires every lane of a subgroup of full width to be here.
    pub fn converge_whole(self, name: &'static str) {
        self.converge_on(all_lanes(self.thread.launch.kernel.width as usize), name);
    }

    fn converge_on(self, needs: u32, name: &'static str) {
        self.thread.converge(self.active, self.site, name, needs);
    }

    /// `sub_group_barrier`
    pub fn barrier(self) {
        self.thread.barrier(self.active, self.site);
    }

    /// The lane that `sub_group_broadcast` reads, unless its index is at fault.
    pub fn broadcast_source<const N: usize>(self, index: &Register<N>) -> Option<usize> {
        as_subgroup!(self, |sg, index| sg.broadcast_source(index, self.site))
    }

    /// `intel_sub_group_shuffle`
    pub fn shuffle<const N: usize>(self, value: &Register<N>, from: &Register<N>) -> Register<N> {
        as_subgroup!(self, |sg, value, from| {
            let pulled = sg.pull(value, from, all_lanes(N), self.site);
            Register { words: pulled.plane(0), taint: pulled.taint }
        })
    }

    /// A shuffle from two values laid end to end.
    pub fn shuffle_pair<const N: usize>(
        self,
        [first, second]: [&Register<N>; 2],
        from: &Register<N>,
    ) -> Register<N> {
        as_subgroup!(self, |sg, first, second, from| {
            let pulled = sg.pull_pair([first, second], from, self.site);
            Register { words: pulled.plane(0), taint: pulled.taint }
        })
    }

    /// A scan or reduction of values given as their low and high words.
    pub fn scan<const N: usize>(
        self,
        form: Scan,
        combine: Combine,
        [low, high]: [&Register<N>; 2],
    ) -> [Register<N>; 2] {
        as_subgroup!(self, |sg, low, high| {
            let (scanned, identity) = match combine {
                Combine::Add => (U64::join(sg.scan::<u32, { op::ADD }>(low, 0), sg.splat(0)), 0),
                Combine::With(function, identity) => {
                    let each = |a: U64<_, N>, b: U64<_, N>| {
                        let (a, b) = (a.to_array(), b.to_array());
                        Lanes::from_array(sg.mode, std::array::from_fn(|lane| function(a[lane], b[lane])))
                    };
                    (sg.scan_by(U64::join(low, high), identity, each), identity)
                }
            };
            let everywhere = if scanned.taint.lanes() == 0 { 0 } else { all_lanes(N) };
            let result = match form {
                Scan::Reduce => {
                    scanned.permuted([N as u32 - 1; N]).tainted(scanned.taint.moved_to(everywhere))
                }
                Scan::Inclusive => scanned,
                Scan::Exclusive => sg.exclusive(scanned, identity),
            };
            [0, 1].map(|plane| Register { words: result.plane(plane), taint: result.taint })
        })
    }
}
