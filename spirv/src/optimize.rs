//! Removing the copies, repeats and dead ends that unoptimised code is full of.
//!
//! Unlike a compiler's optimiser, this assumes nothing of the kernel: every access to memory stays, and so
//! does every undefined value.

use foldhash::{HashMap, HashMapExt};

use crate::alu::Alu;
use crate::code::{Code, Label, Op, Reg, Step, Transfer, Trim};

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
    let mut computed = HashMap::<(Computation, Vec<Version>), Vec<Reg>>::new();
    for step in &mut code.steps {
        let version = |writes: &[u32], register: Reg| {
            (register, writes[register as usize] + if is_exposed[register as usize] { stores } else { 0 })
        };
        for input in &mut step.inputs {
            let source =
                equals.get(&version(&writes, *input)).filter(|source| version(&writes, source.0) == **source);
            *input = source.map_or(*input, |source| source.0);
        }
        let inputs = Vec::from_iter(step.inputs.iter().map(|&input| version(&writes, input)));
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
                    (equals, computed) = Default::default();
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
    let mut writers = vec![Vec::new(); code.constants.len()];
    for (at, step) in code.steps.iter().enumerate().filter(|(_, step)| !is_root(step.op)) {
        step.outputs.iter().for_each(|&output| writers[output as usize].push(at));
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
        for &at in &writers[register as usize] {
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
    load.outputs = load.outputs[first..=last].to_vec();
    let skip = transfer.skip + first as u32 * transfer.unit;
    load.op =
        Op::Load(Transfer { skip, alignment: 1 << (transfer.alignment | skip).trailing_zeros(), ..transfer });
    true
}

/// A variable that is set before anything can read it need not first be made undefined.
fn drop_needless_declarations(code: &mut Code) {
    let mut is_exposed = vec![false; code.constants.len()];
    code.exposed_cells().for_each(|cell| is_exposed[cell as usize] = true);
    // By cell: the run without control flow, counted from the end, in which it is next set.
    let (mut set_in, mut run) = (vec![0; code.constants.len()], 1);
    for step in code.steps.iter_mut().rev() {
        match step.op {
            Op::Move => set_in[step.outputs[0] as usize] = run,
            Op::Declare(_) => {
                step.outputs.retain(|&cell| set_in[cell as usize] != run || is_exposed[cell as usize])
            }
            op => run += u32::from(op.is_control()),
        }
        step.inputs.iter().for_each(|&input| set_in[input as usize] = 0);
    }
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
        let body = &mut code.steps[start - 1..end];
        if body.iter().any(|step| matches!(step.op, Op::Label(label) if first_jumps.get(&label).is_some_and(|&from| from < start - 1))) {
            continue;
        }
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
