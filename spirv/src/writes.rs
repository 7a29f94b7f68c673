//! Which regions a kernel may write. The race checker need not hear of loads from the others.

use crate::code::{Code, Op};

/// A chain of pointers that takes more passes than this to follow is given up on.
const MAX_PASSES: usize = 32;

/// A bit for each of the first 64 regions, which hold the arguments.
pub fn written_regions(code: &Code) -> u64 {
    // By register: the regions whose address it may have been computed from.
    let mut sources = vec![0u64; code.constants.len()];
    code.addresses
        .iter()
        .filter(|(_, region)| **region < 64)
        .for_each(|(&high, region)| sources[high as usize] = 1 << region);
    let exposed = Vec::from_iter(code.exposed_cells());
    let (mut in_memory, mut written) = (0, 0);
    for _ in 0..MAX_PASSES {
        let (before, mut has_grown) = (in_memory, false);
        in_memory |= exposed.iter().fold(0, |all, &cell| all | sources[cell as usize]);
        exposed.iter().for_each(|&cell| sources[cell as usize] |= in_memory);
        for step in &code.steps {
            let of = |inputs: &[u32]| inputs.iter().fold(0, |all, &input| all | sources[input as usize]);
            let result = match step.op {
                Op::Offset { .. } => of(&step.inputs[..2]),
                Op::Load(_) => in_memory,
                Op::CopyMemory(_) => {
                    written |= of(&step.inputs[..2]);
                    0
                }
                Op::Store(_) | Op::Atomic { .. } => {
                    written |= of(&step.inputs[..2]);
                    in_memory |= of(&step.inputs[2..]);
                    in_memory
                }
                _ => of(&step.inputs),
            };
            for &output in &step.outputs {
                has_grown |= result & !sources[output as usize] != 0;
                sources[output as usize] |= result;
            }
        }
        if !has_grown && in_memory == before {
            return written;
        }
    }
    u64::MAX
}
