//! What a kernel works with: one subgroup, under a mask of active lanes.

mod access;
pub(crate) mod atomics;
mod collectives;
pub(crate) mod enqueue;
pub mod interpreted;
mod rows;

use crate::grid::coordinates;
use crate::lanes::taint::Taint;
use crate::run::thread::Thread;
use crate::{Caller, Element, Grid, Lanes, Mask, Mode, Operand, U32};

/// A subgroup of `N` lanes, of which some are active.
///
/// It is a small copyable handle. [`when`](Self::when) returns one with fewer active lanes, which is
/// how a kernel writes a divergent `if`. Plain Rust values and control flow are uniform: the same
/// in all lanes.
#[derive(Clone, Copy)]
pub struct Subgroup<'a, M: Mode, const N: usize = 8> {
    mode: M,
    thread: &'a Thread<'a>,
    present: u32,
    active: u32,
}

impl<'a, M: Mode, const N: usize> Subgroup<'a, M, N> {
    #[inline(always)]
    pub(crate) fn new(mode: M, thread: &'a Thread<'a>, present: u32) -> Self {
        Self { mode, thread, present, active: present }
    }

    /// The active lanes for which `condition` holds: OpenCL's `if (condition)`.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn when(self, condition: Mask<M, N>) -> Self {
        self.require_defined(condition.taint, "a branch's condition", Caller::here());
        self.only(condition.bits)
    }

    /// Lane 0 alone: OpenCL's `if (lane == 0)`.
    #[inline(always)]
    #[must_use]
    pub fn leader(self) -> Self {
        self.only(1)
    }

    /// The active lanes.
    #[inline(always)]
    pub fn active(self) -> Mask<M, N> {
        Mask::new(self.mode, self.active)
    }

    /// Whether any lane is active. A divergent loop runs while this holds.
    #[inline(always)]
    #[track_caller]
    pub fn is_active(self) -> bool {
        self.thread.step(self.active, Caller::here());
        self.active != 0
    }

    /// The same value in every lane.
    #[inline(always)]
    pub fn splat<T: Element>(self, value: T) -> Lanes<M, T, N> {
        value.lanes(self.mode)
    }

    /// `get_sub_group_local_id()`
    #[inline(always)]
    pub fn lane(self) -> U32<M, N> {
        compiled_once!(self.mode, {
            let numbers = const {
                let (mut numbers, mut lane) = ([0; N], 0);
                while lane < N {
                    numbers[lane] = lane as u32;
                    lane += 1;
                }
                numbers
            };
            Lanes::from_array(self.mode, numbers)
        })
    }

    /// `get_sub_group_size()`: less than `N` in a short last subgroup.
    #[inline(always)]
    pub fn size(self) -> u32 {
        self.present.count_ones()
    }

    /// `get_sub_group_id()`: this subgroup's number in its work-group.
    #[inline(always)]
    pub fn id(self) -> u32 {
        self.thread.subgroup
    }

    /// This subgroup's number in the whole launch.
    #[inline(always)]
    pub fn index(self) -> u32 {
        self.thread.group * self.thread.launch.subgroups_per_group + self.thread.subgroup
    }

    /// The constant of the kernel's [variant](crate::Kernel::variant), or 0.
    #[inline(always)]
    pub fn constant(self) -> u32 {
        self.thread.launch.kernel.constant
    }

    /// The launch's range.
    #[inline(always)]
    pub fn grid(self) -> &'a Grid {
        &self.thread.launch.grid
    }

    /// `get_group_id(dimension)`
    #[inline(always)]
    pub fn group_id(self, dimension: usize) -> u32 {
        self.grid().group_id(self.thread.group)[dimension]
    }

    /// `get_local_id(dimension)`
    #[inline(always)]
    pub fn local_id(self, dimension: usize) -> U32<M, N> {
        let linear = self.lane() + self.id() * N as u32;
        let grid = self.grid();
        match if grid.missing == [0; 3] { grid.group_size } else { grid.size_of(self.thread.group) } {
            [_, 1, 1] if dimension == 0 => linear,
            size => linear.map(|item| coordinates(item, size)[dimension]),
        }
    }

    /// `get_global_id(dimension)`
    #[inline(always)]
    pub fn global_id(self, dimension: usize) -> U32<M, N> {
        let Grid { group_size, offset, .. } = self.grid();
        self.local_id(dimension) + self.group_id(dimension) * group_size[dimension] + offset[dimension]
    }

    /// The lanes as text, with `-` for an inactive one and `?` for an undefined one.
    pub fn show<T: Element>(self, value: Lanes<M, T, N>) -> String {
        let show =
            |(lane, element): (usize, T)| match (self.active >> lane & 1, value.taint.lanes() >> lane & 1) {
                (0, _) => "-".into(),
                (_, 1) => "?".into(),
                _ => format!("{element:?}"),
            };
        format!("[{}]", Vec::from_iter(value.to_array().into_iter().enumerate().map(show)).join(", "))
    }

    /// Prints [`show`](Self::show) to standard error, with the line, work-group and subgroup.
    #[track_caller]
    pub fn print<T: Element>(self, name: &str, value: Lanes<M, T, N>) {
        let (site, group) = (Caller::here(), self.grid().group_id(self.thread.group));
        eprintln!(
            "{}:{} work-group {group:?} subgroup {}: {name} = {}",
            site.file(),
            site.line(),
            self.id(),
            self.show(value)
        );
    }

    #[inline(always)]
    fn only(self, lanes: u32) -> Self {
        Self { active: self.active & lanes, ..self }
    }

    #[inline(always)]
    fn require_defined(self, taint: M::Taint, role: &'static str, site: Caller) {
        let undefined = taint.lanes() & self.active;
        if undefined != 0 {
            self.thread.undefined_use(self.active, site, role, undefined, taint.origins());
        }
    }

    /// The taint of a value that only the active lanes made.
    #[inline(always)]
    fn idle_taint(self) -> M::Taint {
        Taint::new(!self.active & crate::lanes::all_lanes(N), 0)
    }
}
