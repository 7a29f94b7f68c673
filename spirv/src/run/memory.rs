//! Following pointers: to the machine's memory, or to a variable's registers.

use fearless_simd::dispatch;
use skc_sim::interpreted::{Atomic, Register, Span, Taint, Use, Vectors};
use skc_sim::{AtomicOp, Kind, lanes_of};

use super::{Subgroup, each_lane, lanes_where};
use crate::code::{Op, Reg, Region, Transfer, Variable, split_pointer};

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Load,
    Store,
    Atomic,
}

impl Action {
    fn name(self) -> &'static str {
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
        let undefined = if self.is_checked {
            self.taints[pair[0] as usize].or(self.taints[pair[1] as usize]).lanes()
        } else {
            0
        };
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
                let Transfer { unit, alignment, .. } = transfer;
                Target::Machine(Span {
                    parameter,
                    limit,
                    offsets: &pointers.0,
                    unit,
                    count: count as u32,
                    alignment,
                })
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

    #[cold]
    fn stray_from(&self, variable: &Variable, lanes: u32, offset: i64, action: Action) {
        let (index, len) =
            (offset.div_euclid(variable.element_bytes.into()), variable.bytes / variable.element_bytes);
        let message = format_args!(
            "{} at {}[{index}], in a private array of {len} elements",
            action.name(),
            variable.name
        );
        self.instruction().report(Kind::OutOfBounds, lanes, message);
    }

    /// The lanes whose `bytes` lie within a variable. The others are reported.
    fn within(
        &self,
        variable: &Variable,
        offsets: &[u32; N],
        lanes: u32,
        bytes: usize,
        action: Action,
    ) -> u32 {
        let end = (variable.bytes as usize + 1).saturating_sub(bytes) as u32;
        let outside = lanes_where::<N>(|lane| offsets[lane] >= end) & lanes;
        if let Some(lane) = lanes_of(outside).next() {
            self.stray_from(variable, outside, offsets[lane].into(), action);
        }
        lanes & !outside
    }

    #[inline(always)]
    pub(super) fn load(&mut self, simd: impl Vectors) {
        let step = self.step();
        match (step.op, &step.outputs[..]) {
            // The commonest kind gets a copy of its own, in which all sizes are constants.
            (Op::Load(Transfer { unit: 4, alignment: 4, skip: 0, usage, .. }), &[output]) => {
                self.load_as(simd, Transfer::plain(4, usage), &[output])
            }
            (Op::Load(transfer), outputs) => self.load_as(simd, transfer, outputs),
            _ => {}
        }
    }

    #[inline(always)]
    fn load_as(&mut self, simd: impl Vectors, transfer: Transfer, outputs: &[Reg]) {
        let step = self.step();
        let (mut pointers, lanes) = self.pointers(&step.inputs);
        if transfer.skip != 0 {
            pointers = pointers.advanced(transfer.skip);
        }
        // Nearly always, all lanes point into one buffer.
        let mut rest = lanes;
        if pointers.next_region(simd, &mut rest) == Some(self.active) {
            match self.target(&pointers, lanes, transfer, outputs.len(), Action::Load) {
                Target::Machine(span) => {
                    self.instruction().load(
                        simd,
                        &span,
                        transfer.usage,
                        #[inline(always)]
                        |piece, value| self.set(outputs[piece], value),
                    );
                }
                target => self.load_from(target, &pointers, lanes, transfer, outputs),
            }
        } else {
            for (piece, &output) in (0..).zip(outputs) {
                let value = self.load_piece(
                    &pointers.advanced(piece * transfer.unit),
                    lanes,
                    Transfer { alignment: transfer.unit, ..transfer },
                );
                self.set(output, value);
            }
        }
    }

    #[inline(never)]
    fn load_from(
        &mut self,
        target: Target<N>,
        pointers: &Pointers<N>,
        lanes: u32,
        Transfer { unit, .. }: Transfer,
        outputs: &[Reg],
    ) {
        let Target::Private(variable) = target else {
            return outputs.iter().for_each(|&output| self.set(output, nothing()));
        };
        let lanes = self.within(variable, &pointers.0, lanes, outputs.len() * unit as usize, Action::Load);
        for (piece, &output) in (0..).zip(outputs) {
            let value = self.read_variable(variable, &pointers.0, piece * unit, unit, lanes);
            self.set(output, value);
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
        let mut result = nothing();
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
                }
                Target::Nowhere => {}
            }
        }
        result
    }

    #[inline(always)]
    pub(super) fn store(&mut self, simd: impl Vectors) {
        let step = self.step();
        let Op::Store(transfer) = step.op else { return };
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

    #[inline(never)]
    fn read_variable(
        &self,
        variable: &Variable,
        offsets: &[u32; N],
        skip: u32,
        unit: u32,
        lanes: u32,
    ) -> Register<N> {
        let mut result = nothing();
        for_each_part::<N>(
            variable,
            offsets,
            skip,
            unit,
            lanes,
            |Part { cell, lanes, in_cell, in_piece, mask }| {
                let words = self.words(cell);
                lanes_of(lanes).for_each(|lane| {
                    result.words[lane % N] |= (words[lane % N] >> in_cell & mask) << in_piece
                });
                if self.is_checked {
                    result.taint = result.taint.or(self.taint_in(cell, lanes));
                }
            },
        );
        result
    }

    #[inline(never)]
    fn write_variable(
        &mut self,
        variable: &Variable,
        offsets: &[u32; N],
        skip: u32,
        unit: u32,
        lanes: u32,
        value: &Register<N>,
    ) {
        for_each_part::<N>(
            variable,
            offsets,
            skip,
            unit,
            lanes,
            |Part { cell, lanes, in_cell, in_piece, mask }| {
                let words = &mut self.registers[cell as usize];
                for lane in lanes_of(lanes) {
                    words[lane % N] = words[lane % N] & !(mask << in_cell)
                        | (value.words[lane % N] >> in_piece & mask) << in_cell;
                }
                // A cell has one shadow, so it counts as defined once any part of it is.
                let (taint, is_whole) =
                    (&mut self.taints[cell as usize], mask.count_ones() == 8 * variable.cell_bytes);
                let undefined = value.taint.within(if is_whole { lanes } else { lanes & taint.lanes() });
                *taint = super::undefined::merged(taint.within(!lanes), undefined);
            },
        );
    }

    #[inline(always)]
    pub(super) fn check_index(&self, simd: impl Vectors, index: &[Reg; 4], len: u32) {
        let (low, high) = (self.words(index[0]), self.words(index[1]));
        let outside = !(simd.below(*low, len) & simd.holding(*high, 0)) & self.active;
        // An undefined index is reported as that.
        if let Some(lane) = lanes_of(outside)
            .find(|lane| !self.is_checked || self.taints[index[0] as usize].lanes() >> lane & 1 == 0)
        {
            let index = self.wide(index, lane) as i64;
            self.instruction().report(
                Kind::OutOfBounds,
                outside,
                format_args!("index {index} is outside an array of {len} elements"),
            );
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
        let (operands, expected) = (self.numbers(&inputs[2..]), self.numbers(&inputs[4..]));
        let (atomic, mut old) = (Atomic { op, is_signed, operands, expected }, [0; N]);
        let (pointers, mut rest) = self.pointers(inputs);
        while let Some(lanes) = pointers.next_region(simd, &mut rest) {
            if let Target::Machine(span) =
                self.target(&pointers, lanes, Transfer::plain(unit, Use::Value), 1, Action::Atomic)
            {
                let found = self.instruction_in(lanes).atomic(simd, &span, &atomic);
                if lanes == self.active {
                    old = found
                } else {
                    lanes_of(lanes).for_each(|lane| old[lane] = found[lane])
                }
            }
        }
        self.set_wide(&old, Taint::none());
    }
}

fn nothing<const N: usize>() -> Register<N> {
    Register { words: [0; N], taint: Taint::none() }
}

/// The bits that a piece and a cell have in common, in some lanes.
struct Part {
    cell: Reg,
    lanes: u32,
    in_cell: u32,
    in_piece: u32,
    mask: u32,
}

/// Visits the cells under a piece of a variable, once for all the lanes that have the same offset.
#[inline(always)]
fn for_each_part<const N: usize>(
    variable: &Variable,
    offsets: &[u32; N],
    skip: u32,
    unit: u32,
    mut rest: u32,
    mut visit: impl FnMut(Part),
) {
    let shift = variable.cell_bytes.trailing_zeros();
    while let Some(first) = lanes_of(rest).next() {
        let lanes = lanes_where::<N>(|lane| offsets[lane] == offsets[first % N]) & rest;
        let (start, mut done) = (offsets[first % N] + skip, 0);
        while done < unit {
            let in_cell = (start + done) & (variable.cell_bytes - 1);
            let bytes = (variable.cell_bytes - in_cell).min(unit - done);
            let cell = variable.cells[((start + done) >> shift) as usize];
            visit(Part {
                cell,
                lanes,
                in_cell: 8 * in_cell,
                in_piece: 8 * done,
                mask: u32::MAX >> (32 - 8 * bytes),
            });
            done += bytes;
        }
        rest &= !lanes;
    }
}
