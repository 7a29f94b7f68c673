//! Broadcasts, votes, scans and reductions: of a subgroup, of its active lanes, or of a work-group.

use skc_sim::interpreted::Scan;
use skc_sim::{Fences, MAX_GROUP_ITEMS};
use spirv::{BuiltIn, GroupOperation, Op as Spv};

use super::{Lowering, Num};
use crate::Result;
use crate::code::{Op, Query, Trim, ZERO};
use crate::module::Instruction;
use crate::module::types::{INT, LONG, Scalar};
use crate::scalar::{Function, Std, What, encode};

const MAX_WIDTH: u32 = 32;
/// Room for a number from each subgroup.
const SCRATCH_BYTES: u32 = MAX_GROUP_ITEMS / 8 * 8;

/// How two values are joined, and the value that changes nothing.
type Join = (What, u64);

/// Who takes part.
#[derive(Clone, Copy, PartialEq)]
enum Among {
    ActiveLanes,
    Subgroup,
    WorkGroup,
}

/// The end of a function's name, and its join.
fn join_of(op: Spv, scalar: Scalar) -> Option<(&'static str, Join)> {
    use Spv::*;
    let (infinity, library) = (f64::INFINITY, What::Library);
    Some(match op {
        GroupAll | GroupNonUniformAll => ("all", (library(Std::u_min), scalar.mask())),
        GroupAny | GroupNonUniformAny => ("any", (library(Std::u_max), 0)),
        GroupIAdd | GroupNonUniformIAdd => ("add", (What::Core(IAdd), 0)),
        GroupFAdd | GroupNonUniformFAdd => ("add", (What::Core(FAdd), 0)),
        GroupFMin | GroupNonUniformFMin => ("min", (library(Std::fmin), encode(scalar, infinity))),
        GroupFMax | GroupNonUniformFMax => ("max", (library(Std::fmax), encode(scalar, -infinity))),
        GroupUMin | GroupNonUniformUMin => ("min", (library(Std::u_min), scalar.mask())),
        GroupUMax | GroupNonUniformUMax => ("max", (library(Std::u_max), 0)),
        GroupSMin | GroupNonUniformSMin => ("min", (library(Std::s_min), scalar.sign() - 1)),
        GroupSMax | GroupNonUniformSMax => ("max", (library(Std::s_max), scalar.sign())),
        GroupNonUniformIMul => ("mul", (What::Core(IMul), 1)),
        GroupNonUniformFMul => ("mul", (What::Core(FMul), encode(scalar, 1.0))),
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => {
            ("and", (What::Core(BitwiseAnd), scalar.mask()))
        }
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => ("or", (What::Core(BitwiseOr), 0)),
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => ("xor", (What::Core(BitwiseXor), 0)),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn collective(&mut self, instruction: &Instruction) -> Result<Option<Vec<Num>>> {
        use Spv::*;
        let op = instruction.op;
        let lane = |lowering: &mut Self| lowering.ask(BuiltIn::SubgroupLocalInvocationId);
        Ok(Some(match op {
            GroupBroadcast => {
                let (value, from) = (self.operand(instruction, 3)?, self.operand(instruction, 4)?);
                match self.is_of_subgroup(instruction, 2)? {
                    true => self.exchange(Op::Broadcast, from[0], &value),
                    false => vec![self.broadcast_in_group(value[0], &from)?],
                }
            }
            GroupNonUniformBroadcast
            | GroupNonUniformShuffle
            | GroupNonUniformShuffleXor
            | GroupNonUniformShuffleUp
            | GroupNonUniformShuffleDown => {
                let (value, given, lane) =
                    (self.operand(instruction, 3)?, self.scalar_operand(instruction, 4)?, lane(self));
                let from = match op {
                    GroupNonUniformShuffleXor => self.integer(BitwiseXor, lane, given),
                    GroupNonUniformShuffleUp => self.integer(ISub, lane, given),
                    GroupNonUniformShuffleDown => self.integer(IAdd, lane, given),
                    _ => given,
                };
                self.exchange(Op::Shuffle, from, &value)
            }
            GroupNonUniformRotateKHR => {
                let (value, delta, lane) =
                    (self.operand(instruction, 3)?, self.scalar_operand(instruction, 4)?, lane(self));
                let size = match instruction.words.len() {
                    ..=5 => self.ask(BuiltIn::SubgroupMaxSize),
                    _ => self.scalar_operand(instruction, 5)?,
                };
                let (moved, within) = (self.integer(IAdd, lane, delta), self.integer_with(ISub, size, 1));
                let from = self.function(Std::bitselect, [lane, moved, within]);
                self.exchange(Op::Shuffle, from, &value)
            }
            _ if join_of(op, INT).is_some() => self.reduction(instruction)?,
            _ => return Ok(None),
        }))
    }

    fn reduction(&mut self, instruction: &Instruction) -> Result<Vec<Num>> {
        let value = self.scalar_operand(instruction, instruction.words.len().clamp(4, 5) - 1)?;
        let (suffix, join) = join_of(instruction.op, value.scalar).expect("the caller has found one");
        let (form, prefix) = match GroupOperation::from_u32(instruction.word(3)?) {
            _ if instruction.words.len() == 4 => (Scan::Reduce, ""),
            Some(GroupOperation::Reduce | GroupOperation::ClusteredReduce) => (Scan::Reduce, "reduce_"),
            Some(GroupOperation::InclusiveScan) => (Scan::Inclusive, "scan_inclusive_"),
            Some(GroupOperation::ExclusiveScan) => (Scan::Exclusive, "scan_exclusive_"),
            _ => return Err(unsupported!("partitioned reductions")),
        };
        let among = match self.is_of_subgroup(instruction, 2)? {
            _ if instruction.op as u32 >= Spv::GroupNonUniformElect as u32 => Among::ActiveLanes,
            true => Among::Subgroup,
            false => Among::WorkGroup,
        };
        // A device adds in any order, and so may round each partial sum another way.
        let (name, ulps) = (
            skc_sim::intern(&format!("sub_group_{prefix}{suffix}")),
            u32::from(matches!(join.0, What::Core(Spv::FAdd | Spv::FMul))),
        );
        let value = self.rough(value, 2 * ulps);
        let mut result = match instruction.words.len() {
            ..=5 => self.scan((among == Among::Subgroup).then_some(name), form, join, value),
            _ => self.known_cluster(instruction).map(|size| self.reduce_clusters(size, join, value))?,
        };
        if among == Among::WorkGroup {
            let total = self.scan(None, Scan::Reduce, join, value);
            let others = self.join_subgroups(total, join, form)?;
            result = if form == Scan::Reduce {
                others
            } else {
                self.apply(join.0, [others, result], value.scalar)
            };
        }
        Ok(vec![self.rough(result, ulps)])
    }

    fn known_cluster(&mut self, instruction: &Instruction) -> Result<u32> {
        let size = self.known_operand(instruction, 5)?.filter(|size| size.is_power_of_two());
        size.ok_or_else(|| invalid!("a cluster's size is not a constant power of two"))
    }

    /// Each cluster in turn, with the identity in the other lanes.
    fn reduce_clusters(&mut self, size: u32, join: Join, value: Num) -> Num {
        let (lane, identity) =
            (self.ask(BuiltIn::SubgroupLocalInvocationId), self.number(value.scalar, join.1));
        let own = self.integer_with(Spv::UDiv, lane, size.into());
        (0..MAX_WIDTH.div_ceil(size)).fold(identity, |result, cluster| {
            let is_in = self.integer_with(Spv::IEqual, own, cluster.into());
            let part = self.select(is_in, value, identity);
            let total = self.scan(None, Scan::Reduce, join, part);
            self.select(is_in, total, result)
        })
    }

    /// Only one with a name needs every lane.
    pub(super) fn scan(
        &mut self,
        name: Option<&'static str>,
        form: Scan,
        (what, identity): Join,
        value: Num,
    ) -> Num {
        let (result, join) = (self.fresh(value.scalar), Function { what, on: value.scalar });
        self.emit(Op::Scan { name, form, join, identity }, result.registers(), [value.low, value.high]);
        result
    }

    /// Has the chosen work-items store a value in a place of the scratch memory, and then lets all read.
    fn through_scratch(
        &mut self,
        [is_chosen, place, value]: [Num; 3],
        read: impl FnOnce(&mut Self, Num) -> Num,
    ) -> Result<Num> {
        let (scratch, barrier) =
            (self.scratch(SCRATCH_BYTES)?, Op::GroupBarrier(Fences { local: true, global: false }));
        self.when(is_chosen, |lowering| {
            let own = lowering.offset(scratch, place, LONG.bytes());
            lowering.store_numbers(own, &[value], LONG.bytes());
        });
        self.control(barrier);
        let result = read(self, scratch);
        self.control(barrier);
        Ok(result)
    }

    /// Joins the totals of all subgroups, or for a scan those of the ones before this.
    fn join_subgroups(&mut self, total: Num, (what, identity): Join, form: Scan) -> Result<Num> {
        let (lane, subgroup) = (self.ask(BuiltIn::SubgroupLocalInvocationId), self.ask(BuiltIn::SubgroupId));
        let end = if form == Scan::Reduce { self.ask(BuiltIn::NumSubgroups) } else { subgroup };
        let is_leader = self.integer_with(Spv::IEqual, lane, 0);
        self.through_scratch([is_leader, subgroup, total], |lowering, scratch| {
            let (joined, identity, one) = (
                lowering.fresh(total.scalar),
                lowering.number(total.scalar, identity),
                lowering.number(INT, 1),
            );
            lowering.assign(&[joined], &[identity]);
            lowering.count_up([Num::word(INT, ZERO), end, one], |lowering, index| {
                let place = lowering.offset(scratch, index, LONG.bytes());
                let other = lowering.load_numbers(place, total.scalar, 1, LONG.bytes(), Trim::Nothing)[0];
                let next = lowering.apply(what, [joined, other], total.scalar);
                lowering.assign(&[joined], &[next]);
            });
            joined
        })
    }

    fn broadcast_in_group(&mut self, value: Num, from: &[Num]) -> Result<Num> {
        let mut is_source = self.number(Scalar::Bool, u64::MAX);
        for (dimension, &wanted) in from.iter().take(3).enumerate() {
            let own = self.query(Query::Builtin(BuiltIn::LocalInvocationId, dimension));
            let is_there = self.integer(Spv::IEqual, own, wanted);
            is_source = self.integer(Spv::LogicalAnd, is_source, is_there);
        }
        self.through_scratch([is_source, Num::word(INT, ZERO), value], |lowering, scratch| {
            lowering.load_numbers(scratch, value.scalar, 1, LONG.bytes(), Trim::Nothing)[0]
        })
    }
}
