//! Following pointers: to the machine's memory, or to a variable's registers.

use fearless_simd::dispatch;
use skc_sim::interpreted::{Atomic, Register, Span, Taint, Use, Vectors};
use skc_sim::{AtomicOp, Kind, lanes_of};
use spirv::StorageClass;

use super::{Subgroup, each_lane, lanes_where};
use crate::alu::truth;
use crate::code::{Reg, Region, Transfer, Variable, split_pointer};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Load,
    Store,
    Atomic,
}

impl Action {
    pub fn name(self) -> &'static str {
        ["load", "store", "atomic"][self as usize]
    }
}

/// Where some lanes' pointers lead.
enum Target<'a, 'b, const N: usize> {
    Machine(Span<'b, N>),
    Private(&'a Variable),
    /// They have been reported.
    Nowhere,
}

/// A pointer in each lane: the offsets, and the high words.
#[derive(Clone, Copy)]
pub(super) struct Pointers<const N: usize>([u32; N], [u32; N]);

impl<const N: usize> Pointers<N> {
    pub fn all(pointer: u64) -> Self {
        Self([pointer as u32; N], [(pointer >> 32) as u32; N])
    }

    #[inline(always)]
    fn advanced(self, bytes: u32) -> Self {
        let lows = each_lane(|lane| self.0[lane].wrapping_add(bytes));
        Self(lows, each_lane(|lane| self.1[lane].wrapping_add(u32::from(lows[lane] < bytes))))
    }

    /// Splits off the lanes that point into the same region as the first of `rest`.
    #[inline(always)]
    fn next_region(&self, simd: impl Vectors, rest: &mut u32) -> Option<u32> {
        let high = self.1[lanes_of(*rest).next()? % N];
        let lanes = simd.holding(self.1, high) & *rest;
        *rest &= !lanes;
        Some(lanes)
    }
}

impl<'a, const N: usize> Subgroup<'a, N> {
    /// The pointers in two registers, and the active lanes in which they are defined. The others are reported.
    #[inline(always)]
    fn pointers(&self, pair: &[Reg]) -> (Pointers<N>, u32) {
        self.require_defined(&pair[..2], "an address");
        let undefined = self.taints[pair[0]].or(self.taints[pair[1]]).lanes();
        (Pointers(*self.words(pair[0]), *self.words(pair[1])), self.active & !undefined)
    }

    #[inline(always)]
    fn target<'b>(
        &self,
        pointers: &'b Pointers<N>,
        lanes: u32,
        transfer: Transfer,
        count: usize,
        action: Action,
    ) -> Target<'a, 'b, N> {
        let high = pointers.1[lanes.trailing_zeros() as usize % N];
        let (region, far) = split_pointer(u64::from(high) << 32);
        match self.executable.code.regions.get(region).filter(|_| far == 0) {
            Some(&Region::Machine { parameter, limit, may_read, may_write, .. }) => {
                if (!may_read && action != Action::Store) || (!may_write && action != Action::Load) {
                    self.forbid(*pointers, lanes, action);
                    if action != Action::Load {
                        return Target::Nowhere;
                    }
                }
                Target::Machine(transfer.span(parameter, limit, &pointers.0, count))
            }
            Some(Region::Private(variable))
                if action == Action::Load || (action == Action::Store && !variable.is_built_in) =>
            {
                Target::Private(variable)
            }
            _ => {
                self.forbid(*pointers, lanes, action);
                Target::Nowhere
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn forbid(&self, pointers: Pointers<N>, lanes: u32, action: Action) {
        let (lane, instruction, name) = (lanes.trailing_zeros() as usize, self.instruction(), action.name());
        let (region, offset) = split_pointer(u64::from(pointers.1[lane]) << 32 | u64::from(pointers.0[lane]));
        match self.executable.code.regions.get(region) {
            Some(&Region::Machine { parameter, limit, .. }) => {
                let action = match u32::try_from(offset) {
                    Err(_) => name,
                    Ok(_) if action == Action::Load => "load from a write-only buffer",
                    Ok(_) => "store to a read-only buffer",
                };
                instruction.stray(parameter, limit, action, lanes, offset);
            }
            Some(Region::Private(variable)) if action != Action::Atomic => {
                self.stray_from(variable, lanes, offset, action)
            }
            _ if region == 0 => {
                instruction.report(Kind::OutOfBounds, lanes, format_args!("{name} through a null pointer"))
            }
            _ => instruction.report(
                Kind::OutOfBounds,
                lanes,
                format_args!("{name} through a pointer to no buffer"),
            ),
        }
    }

    #[inline(always)]
    pub(super) fn load(&mut self, simd: impl Vectors, transfer: Transfer) {
        let step = self.step();
        let ((pointers, lanes), outputs) = (self.pointers(&step.inputs), &step.outputs[..]);
        let pointers = pointers.advanced(transfer.skip);
        // Pieces that are loaded together are checked together.
        if outputs.len() > 1 && pointers.next_region(simd, &mut { lanes }) == Some(self.active) {
            return self.load_pieces(simd, &pointers, transfer, outputs);
        }
        let alignment = if outputs.len() > 1 { transfer.unit } else { transfer.alignment };
        for (piece, &output) in (0..).zip(outputs) {
            let pointers = pointers.advanced(piece * transfer.unit);
            self.set(output, self.load_piece(&pointers, lanes, Transfer { alignment, ..transfer }));
        }
    }

    /// All active lanes point into one region.
    #[inline(always)]
    fn load_pieces(
        &mut self,
        simd: impl Vectors,
        pointers: &Pointers<N>,
        transfer: Transfer,
        outputs: &[Reg],
    ) {
        let (instruction, unit) = (self.instruction(), transfer.unit);
        match self.target(pointers, self.active, transfer, outputs.len(), Action::Load) {
            Target::Machine(span) => {
                instruction.load(simd, &span, transfer.usage, |piece, value| self.set(outputs[piece], value))
            }
            Target::Private(variable) => {
                let bytes = outputs.len() * unit as usize;
                let inside = self.within(variable, &pointers.0, self.active, bytes, Action::Load);
                for (piece, &output) in (0..).zip(outputs) {
                    let value = self.read_variable(variable, &pointers.0, piece * unit, unit, inside);
                    let taint = value.taint.or(instruction.strayed(self.active & !inside));
                    self.set(output, Register { taint, ..value });
                }
            }
            Target::Nowhere => {
                let value = Register { words: [0; N], taint: instruction.strayed(self.active) };
                outputs.iter().for_each(|&output| self.set(output, value));
            }
        }
    }

    /// One piece, wherever each lane points.
    #[inline(never)]
    pub(super) fn load_piece(&self, pointers: &Pointers<N>, lanes: u32, transfer: Transfer) -> Register<N> {
        dispatch!(self.thread.level(), simd => self.load_by_region(simd, pointers, lanes, transfer))
    }

    #[inline(always)]
    fn load_by_region(
        &self,
        simd: impl Vectors,
        pointers: &Pointers<N>,
        mut rest: u32,
        transfer: Transfer,
    ) -> Register<N> {
        let mut result = Register { words: [0; N], taint: Taint::none() };
        while let Some(lanes) = pointers.next_region(simd, &mut rest) {
            let mut put = |_, part: Register<N>| {
                result.words = simd.merge(lanes, part.words, result.words);
                result.taint = result.taint.or(part.taint);
            };
            match self.target(pointers, lanes, transfer, 1, Action::Load) {
                Target::Machine(span) => self.instruction_in(lanes).load(simd, &span, transfer.usage, put),
                Target::Private(variable) => {
                    let inside =
                        self.within(variable, &pointers.0, lanes, transfer.unit as usize, Action::Load);
                    put(0, self.read_variable(variable, &pointers.0, 0, transfer.unit, inside));
                    result.taint = result.taint.or(self.instruction().strayed(lanes & !inside));
                }
                Target::Nowhere => result.taint = result.taint.or(self.instruction().strayed(lanes)),
            }
        }
        result
    }

    #[inline(always)]
    pub(super) fn store(&mut self, simd: impl Vectors, transfer: Transfer) {
        let step = self.step();
        let ((pointers, lanes), pieces) = (self.pointers(&step.inputs), &step.inputs[2..]);
        self.store_pieces(
            simd,
            &pointers,
            lanes,
            transfer,
            pieces.len(),
            #[inline(always)]
            |subgroup, piece| subgroup.get(pieces[piece]),
        );
    }

    #[inline(always)]
    fn store_pieces(
        &mut self,
        simd: impl Vectors,
        pointers: &Pointers<N>,
        mut rest: u32,
        transfer: Transfer,
        count: usize,
        get: impl Fn(&Self, usize) -> Register<N>,
    ) {
        while let Some(lanes) = pointers.next_region(simd, &mut rest) {
            match self.target(pointers, lanes, transfer, count, Action::Store) {
                Target::Machine(span) => self.instruction_in(lanes).store(
                    simd,
                    &span,
                    transfer.usage,
                    #[inline(always)]
                    |piece| get(self, piece),
                ),
                Target::Private(variable) => {
                    let inside = self.within(
                        variable,
                        &pointers.0,
                        lanes,
                        count * transfer.unit as usize,
                        Action::Store,
                    );
                    // The pieces may be cells of this very variable.
                    let (first, others) =
                        (get(self, 0), Vec::from_iter((1..count).map(|piece| get(self, piece))));
                    for (piece, value) in (0..).zip([&first].into_iter().chain(&others)) {
                        self.write_variable(
                            variable,
                            &pointers.0,
                            piece * transfer.unit,
                            transfer.unit,
                            inside,
                            value,
                        );
                    }
                }
                Target::Nowhere => {}
            }
        }
    }

    /// One lane of an index, which is signed and has one word or two.
    fn index(&self, index: &[Reg], lane: usize) -> i64 {
        if let [low] = *index { (self.words(low)[lane] as i32).into() } else { self.wide(index, lane) as i64 }
    }

    pub(super) fn offset(&mut self, stride: u32) {
        let inputs = &self.step().inputs;
        let moved = |lane| {
            self.wide(inputs, lane)
                .wrapping_add_signed(self.index(&inputs[2..], lane).wrapping_mul(stride.into()))
        };
        let (moved, taint): ([u64; N], _) = (std::array::from_fn(moved), self.result_taint(inputs));
        for (&output, shift) in self.step().outputs.iter().zip([0, 32]) {
            self.set(output, Register { words: each_lane(|lane| (moved[lane] >> shift) as u32), taint });
        }
    }

    pub(super) fn points_into(&mut self, space: StorageClass) {
        let step = self.step();
        let space_of =
            |lane| match self.executable.code.regions.get(split_pointer(self.wide(&step.inputs, lane)).0)? {
                Region::Null => None,
                Region::Machine { is_local: true, .. } => Some(StorageClass::Workgroup),
                Region::Machine { .. } => Some(StorageClass::CrossWorkgroup),
                Region::Private(_) => Some(StorageClass::Function),
            };
        let words = each_lane(|lane| truth(space_of(lane) == Some(space)));
        self.set(step.outputs[0], Register { words, taint: self.result_taint(&step.inputs) });
    }

    pub(super) fn check_index(&self, len: u32) {
        let index = &self.step().inputs;
        let outside =
            lanes_where::<N>(|lane| !(0..len.into()).contains(&self.index(index, lane))) & self.active;
        // An undefined index is reported as that.
        if let Some(lane) = lanes_of(outside & !self.taints[index[0]].lanes()).next() {
            let index = self.index(index, lane);
            let message = format_args!("index {index} is outside an array of {len} elements");
            self.instruction().report(Kind::OutOfBounds, outside, message);
        }
    }

    pub(super) fn copy_memory(&mut self, transfer: Transfer) {
        let inputs = &self.step().inputs;
        self.require_defined(&inputs[4..], "a copy's size");
        let ((mut to, defined), (mut from, also_defined)) =
            (self.pointers(inputs), self.pointers(&inputs[2..]));
        let counts = *self.words(inputs[4]);
        for piece in 0.. {
            let lanes = lanes_where::<N>(|lane| piece < counts[lane]) & defined & also_defined;
            if lanes == 0 {
                break;
            }
            let value = self.load_piece(&from, lanes, transfer);
            dispatch!(self.thread.level(), simd => self.store_pieces(simd, &to, lanes, transfer, 1, |_, _| value));
            (to, from) = (to.advanced(transfer.unit), from.advanced(transfer.unit));
        }
    }

    #[inline(always)]
    pub(super) fn atomic(&mut self, simd: impl Vectors, op: AtomicOp, is_signed: bool, unit: u32) {
        let inputs = &self.step().inputs;
        self.require_defined(&inputs[2..], "an atomic's operand");
        let pair = |at: usize| [self.words(inputs[at]), self.words(inputs[at + 1])];
        let (atomic, mut old) = (Atomic { op, is_signed, operands: pair(2), expected: pair(4) }, [[0; N]; 2]);
        let (pointers, mut rest) = self.pointers(inputs);
        while let Some(lanes) = pointers.next_region(simd, &mut rest) {
            if let Target::Machine(span) =
                self.target(&pointers, lanes, Transfer::plain(unit, Use::Value), 1, Action::Atomic)
            {
                self.instruction_in(lanes).atomic(simd, &span, &atomic, &mut old);
            }
        }
        for (&output, &words) in self.step().outputs.iter().zip(&old) {
            self.set(output, Register { words, taint: Taint::none() });
        }
    }
}
