//! Removing the copies, repeats and dead ends that unoptimised code is full of.
//!
//! Unlike a compiler's optimiser, this assumes nothing of the kernel: every access to memory stays, and so
//! does every undefined value.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt};

use crate::alu::Alu;
use crate::code::{Code, Label, Op, Reg, Registers, Step, Transfer, Trim, alignment_at};

const SHORT_RUN: usize = 100;

pub fn optimize(code: &mut Code) {
    join_blocks(code);
    remove_dead_steps(code);
    forward(code);
    remove_dead_steps(code);
    hoist(code);
    forward(code);
    drop_needless_declarations(code);
    remove_dead_steps(code);
}

fn targets(op: Op) -> impl Iterator<Item = Label> {
    match op {
        Op::Jump(target) | Op::Repeat(target) => [Some(target), None],
        Op::Branch(yes, no) => [Some(yes), Some(no)],
        _ => [None; 2],
    }
    .into_iter()
    .flatten()
}

/// Drops each jump to the next step that is the only way there, so that runs without control flow grow.
fn join_blocks(code: &mut Code) {
    let mut arrivals = HashMap::<Label, u32>::new();
    code.steps
        .iter()
        .flat_map(|step| targets(step.op))
        .for_each(|label| *arrivals.entry(label).or_default() += 1);
    for step in std::mem::take(&mut code.steps) {
        let is_needless = |last: &mut Step| matches!((last.op, step.op), (Op::Jump(target), Op::Label(label)) if target == label && arrivals[&label] == 1);
        if code.steps.pop_if(is_needless).is_none() {
            code.steps.push(step);
        }
    }
}

/// A register, and how often it had been written.
type Version = (Reg, u32);

#[derive(PartialEq, Eq, Hash)]
enum Computation {
    Alu(Alu),
    Offset(u32),
}

/// Within each run without control flow, reads values from where they first were, and computes each once.
fn forward(code: &mut Code) {
    let mut is_exposed = vec![false; code.constants.len()];
    code.exposed_cells().for_each(|cell| is_exposed[cell as usize] = true);

    // Any store through a pointer makes a new version of every exposed cell.
    let (mut writes, mut stores) = (vec![0; code.constants.len()], 0);
    let mut equals = HashMap::<Version, Version>::new();
    let mut computed = HashMap::<(Computation, [Version; 4]), Registers>::new();
    for step in &mut code.steps {
        let version = |writes: &[u32], register: Reg| {
            (register, writes[register as usize] + if is_exposed[register as usize] { stores } else { 0 })
        };
        for input in &mut step.inputs {
            let source =
                equals.get(&version(&writes, *input)).filter(|source| version(&writes, source.0) == **source);
            *input = source.map_or(*input, |source| source.0);
        }
        // No computation has more, and no register has this version.
        let inputs = std::array::from_fn(|at| {
            step.inputs.get(at).map_or((0, u32::MAX), |&input| version(&writes, input))
        });
        step.outputs.iter().for_each(|&output| writes[output as usize] += 1);
        let computation = match step.op {
            Op::Move | Op::Alu(Alu::Copy) => {
                equals.insert(version(&writes, step.outputs[0]), inputs[0]);
                continue;
            }
            Op::Alu(operation) => Computation::Alu(operation),
            Op::Offset { stride } => Computation::Offset(stride),
            op => {
                stores += u32::from(op.follows_pointers() && !matches!(op, Op::Load(_)));
                if op.is_control() {
                    equals.clear();
                    computed.clear();
                    // Or else one long run would make every later one slow to clear.
                    equals.shrink_to(SHORT_RUN);
                    computed.shrink_to(SHORT_RUN);
                }
                continue;
            }
        };
        let first = computed.entry((computation, inputs)).or_insert_with(|| step.outputs.clone());
        for (&output, &earlier) in step.outputs.iter().zip(&*first) {
            equals.insert(version(&writes, output), version(&writes, earlier));
        }
    }
}

/// Keeps the steps that have effects, and those that they depend on.
fn remove_dead_steps(code: &mut Code) {
    let is_root = |op: Op| !op.is_pure() && !matches!(op, Op::Move | Op::Declare(_) | Op::Retire(_));
    // By register, the last of a list of its writers. Each is a step, and the link to the one before.
    let (mut last_writers, mut writers) = (vec![None; code.constants.len()], Vec::new());
    for (at, step) in code.steps.iter().enumerate().filter(|(_, step)| !is_root(step.op)) {
        for &output in &step.outputs {
            writers.push((at, last_writers[output as usize].replace(writers.len() as u32)));
        }
    }
    let mut is_live = Vec::from_iter(code.steps.iter().map(|step| is_root(step.op)));
    let mut is_read = vec![false; code.constants.len()];
    let roots = code.steps.iter().filter(|step| is_root(step.op));
    let mut wanted = Vec::from_iter(roots.flat_map(|step| step.inputs.iter().copied()));
    while let Some(register) = wanted.pop() {
        if std::mem::replace(&mut is_read[register as usize], true) {
            continue;
        }
        wanted.extend(
            code.addresses
                .get(&register)
                .and_then(|&region| code.variable(region))
                .iter()
                .flat_map(|it| &it.cells),
        );
        let writer = |link: Option<u32>| link.map(|link| writers[link as usize]);
        for (at, _) in
            std::iter::successors(writer(last_writers[register as usize]), |&(_, link)| writer(link))
        {
            is_live[at] = true;
            wanted.extend(&code.steps[at].inputs);
        }
    }
    let mut is_live = is_live.into_iter();
    code.steps.retain_mut(|step| {
        let is_live = is_live.next() == Some(true);
        match step.op {
            Op::Declare(_) => step.outputs.retain(|&cell| is_read[cell as usize]),
            Op::Load(transfer) if transfer.trim != Trim::Nothing => return trim(step, transfer, &is_read),
            _ => {}
        }
        is_live || matches!(step.op, Op::Retire(_))
    });
}

/// Narrows a load to the pieces that are read. Returns whether it is still needed.
fn trim(load: &mut Step, transfer: Transfer, is_read: &[bool]) -> bool {
    let is_read = |&piece: &Reg| is_read[piece as usize];
    let Some((first, last)) =
        load.outputs.iter().position(is_read).zip(load.outputs.iter().rposition(is_read))
    else {
        return transfer.trim == Trim::Ends;
    };
    load.outputs = load.outputs[first..=last].into();
    let skip = transfer.skip + first as u32 * transfer.unit;
    load.op = Op::Load(Transfer { skip, alignment: alignment_at(transfer.alignment, skip), ..transfer });
    true
}

/// A variable that is set before anything can read it need not first be made undefined.
fn drop_needless_declarations(code: &mut Code) {
    let (mut labels, mut first_jumps) = (HashMap::new(), HashMap::new());
    // By cell: where it is first set or read, and where it is last read.
    let mut uses = vec![(usize::MAX, 0); code.constants.len()];
    for (at, step) in code.steps.iter().enumerate() {
        targets(step.op).for_each(|label| _ = first_jumps.entry(label).or_insert(at));
        match step.op {
            Op::Label(label) => _ = labels.insert(label, at),
            Op::Repeat(label) if has_side_entry(&code.steps[..at], labels[&label], &first_jumps) => return,
            Op::Move => uses[step.outputs[0] as usize].0 = uses[step.outputs[0] as usize].0.min(at),
            _ => {}
        }
        step.inputs.iter().for_each(|&cell| uses[cell as usize] = (uses[cell as usize].0.min(at), at));
    }
    // A cell is set in time if no jump from before its first `Move` lands between that and its last reader.
    let (mut is_set, mut landings) = (vec![false; code.constants.len()], BTreeSet::new());
    for (at, step) in code.steps.iter().enumerate() {
        landings.extend(targets(step.op).map(|label| labels[&label]).filter(|&landing| landing > at));
        match step.op {
            Op::Label(_) => _ = landings.remove(&at),
            Op::Move if step.inputs != step.outputs => {
                let (first, last) = uses[step.outputs[0] as usize];
                is_set[step.outputs[0] as usize] |=
                    first == at && landings.first().is_none_or(|&it| it > last);
            }
            _ => {}
        }
    }
    code.exposed_cells().for_each(|cell| is_set[cell as usize] = false);
    for step in code.steps.iter_mut().filter(|step| matches!(step.op, Op::Declare(_))) {
        step.outputs.retain(|&cell| !is_set[cell as usize]);
    }
}

/// Whether a jump leads into the loop from `start` to the end of the steps, besides the one just before it.
fn has_side_entry(steps: &[Step], start: usize, first_jumps: &HashMap<Label, usize>) -> bool {
    let is_entered = |label| first_jumps.get(&label).is_some_and(|&from| from + 1 < start);
    steps[start..].iter().any(|step| matches!(step.op, Op::Label(label) if is_entered(label)))
}

/// Moves what is the same in every turn of a loop to before it. That is safe even if no lane would have
/// got to it, because pure steps cannot fail.
fn hoist(code: &mut Code) {
    // By register: the end of the last loop that may write it.
    let mut written_in = vec![0; code.constants.len()];
    code.exposed_cells().for_each(|cell| written_in[cell as usize] = usize::MAX);

    let (mut starts, mut first_jumps) = (HashMap::new(), HashMap::new());
    for end in 0..code.steps.len() {
        targets(code.steps[end].op).for_each(|label| _ = first_jumps.entry(label).or_insert(end));
        let start = match code.steps[end].op {
            Op::Label(label) => {
                starts.insert(label, end);
                continue;
            }
            Op::Repeat(label) => starts[&label],
            _ => continue,
        };
        // The jump into the loop comes just before it. With other ways in, there is nowhere to put them.
        if has_side_entry(&code.steps[..end], start, &first_jumps) {
            continue;
        }
        let body = &mut code.steps[start - 1..end];
        let written = body.iter().flat_map(|step| &step.outputs);
        written.for_each(|&output| written_in[output as usize] = written_in[output as usize].max(end));
        let mut is_varying = |step: &Step| {
            let is_cheap = matches!(step.op, Op::Alu(_) | Op::Offset { .. });
            let is_fixed = is_cheap && step.inputs.iter().all(|&input| written_in[input as usize] < end);
            step.outputs.iter().filter(|_| is_fixed).for_each(|&output| written_in[output as usize] = 0);
            !is_fixed
        };
        let (varying, fixed): (Vec<Step>, Vec<Step>) =
            body.iter().cloned().partition(|step| is_varying(step));
        body.iter_mut().zip(fixed.into_iter().chain(varying)).for_each(|(place, step)| *place = step);
    }
}
