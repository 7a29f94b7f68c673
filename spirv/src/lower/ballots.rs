//! Khronos's functions about the active lanes, and about ballots: four words with a bit for each lane.

use skc_sim::interpreted::Scan;
use spirv::{BuiltIn, GroupOperation, Op as Spv};

use super::{Lowering, Num};
use crate::Result;
use crate::alu::{Alu, TRUE};
use crate::code::{Op, Reg, ZERO};
use crate::module::Instruction;
use crate::module::types::{INT, Scalar};
use crate::scalar::{Std, What};

impl Lowering<'_> {
    pub(super) fn ballot(&mut self, instruction: &Instruction) -> Result<Option<Vec<Num>>> {
        use Spv::*;
        let (op, none) = (instruction.op, Num::word(INT, ZERO));
        Ok(Some(match op {
            GroupNonUniformBroadcastFirst => {
                self.operand(instruction, 3).map(|value| self.in_first_lane(&value))?
            }
            GroupNonUniformElect => {
                let lane = self.ask(BuiltIn::SubgroupLocalInvocationId);
                let first = self.least(lane);
                vec![self.integer(IEqual, lane, first)]
            }
            GroupNonUniformAllEqual => {
                let (value, mut is_equal) =
                    (self.operand(instruction, 3)?, self.number(Scalar::Bool, TRUE.into()));
                for (&own, first) in value.iter().zip(self.in_first_lane(&value)) {
                    let is_same = match own.scalar {
                        Scalar::Float(_) => self.compare(FOrdEqual, own, first),
                        _ => self.integer(IEqual, own, first),
                    };
                    is_equal = self.integer(LogicalAnd, is_equal, is_same);
                }
                vec![self.least(is_equal)]
            }
            GroupNonUniformBallot => {
                let (vote, own) =
                    (self.scalar_operand(instruction, 3)?, self.ask(BuiltIn::SubgroupEqMask).low);
                let bit = Num::word(INT, self.alu(Alu::And, [vote.low, own]));
                vec![self.scan(None, Scan::Reduce, (What::Core(IAdd), 0), bit), none, none, none]
            }
            GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => {
                let lane = match op {
                    GroupNonUniformInverseBallot => self.ask(BuiltIn::SubgroupLocalInvocationId),
                    _ => self.scalar_operand(instruction, 4)?,
                };
                let bits = self.scalar_operand(instruction, 3)?;
                let moved = self.integer(ShiftRightLogical, bits, lane);
                let bit = self.integer_with(BitwiseAnd, moved, 1);
                vec![self.integer_with(INotEqual, bit, 0)]
            }
            GroupNonUniformBallotBitCount => {
                let counted = match GroupOperation::from_u32(instruction.word(3)?) {
                    Some(GroupOperation::InclusiveScan) => self.ask(BuiltIn::SubgroupLeMask).low,
                    Some(GroupOperation::ExclusiveScan) => self.ask(BuiltIn::SubgroupLtMask).low,
                    _ => self.present_lanes(),
                };
                let bits = [self.scalar_operand(instruction, 4)?.low, counted];
                let bits = self.alu(Alu::And, bits);
                vec![Num::word(INT, self.alu(Alu::CountOnes, [bits]))]
            }
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
                let bits = [self.scalar_operand(instruction, 3)?.low, self.present_lanes()];
                let bits = Num::word(INT, self.alu(Alu::And, bits));
                if op == GroupNonUniformBallotFindLSB {
                    return Ok(Some(vec![self.function(Std::ctz, [bits])]));
                }
                let above = self.function(Std::clz, [bits]);
                vec![self.integer_with(BitwiseXor, above, 31)]
            }
            _ => return Ok(None),
        }))
    }

    fn present_lanes(&mut self) -> Reg {
        let parts = [self.ask(BuiltIn::SubgroupLtMask).low, self.ask(BuiltIn::SubgroupGeMask).low];
        self.alu(Alu::Or, parts)
    }

    /// Among the active lanes.
    fn least(&mut self, value: Num) -> Num {
        self.scan(None, Scan::Reduce, (What::Library(Std::u_min), INT.mask()), value)
    }

    fn in_first_lane(&mut self, value: &[Num]) -> Vec<Num> {
        let lane = self.ask(BuiltIn::SubgroupLocalInvocationId);
        let first = self.least(lane);
        self.exchange(Op::Shuffle, first, value)
    }
}
