//! Finishing code: values that are never alive together share a register, so that all fit the host's
//! cache, and labels become positions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashMapExt};

use crate::code::{Code, Label, Op, Reg, Region, ZERO};

/// The first and last step at which a register matters.
type Life = (usize, usize);

pub fn finish(code: &mut Code) {
    let exposed = code.exposed();
    let mut lives = lives(code, &exposed);
    lives.sort_by_key(|&(register, (start, _))| (code.constants[register as usize].is_none(), start));

    let (mut places, mut constants) = (vec![ZERO; code.constants.len()], vec![Some(0)]);
    let (mut in_use, mut free) = (BinaryHeap::<Reverse<(usize, Reg)>>::new(), Vec::new());
    for (register, (start, end)) in lives.into_iter().filter(|&(register, _)| register != ZERO) {
        while let Some(&Reverse((_, place))) = in_use.peek().filter(|Reverse((end, _))| *end < start) {
            in_use.pop();
            free.push(place);
        }
        let constant = code.constants[register as usize];
        let place = free.pop().unwrap_or_else(|| {
            constants.push(constant);
            constants.len() as Reg - 1
        });
        in_use.extend(constant.is_none().then_some(Reverse((end, place))));
        places[register as usize] = place;
    }
    code.constants = constants;

    let rename = |registers: &mut [Reg]| {
        registers.iter_mut().for_each(|register| *register = places[*register as usize])
    };
    for step in &mut code.steps {
        rename(&mut step.inputs);
        rename(&mut step.outputs);
    }
    for (region, is_exposed) in code.regions.iter_mut().zip(exposed) {
        if let Region::Private(variable) = region {
            // Only a forged pointer gets to the others, and finds them empty.
            if !is_exposed {
                (variable.bytes, variable.cells) = (0, Vec::new());
            }
            rename(&mut variable.cells);
        }
    }
    resolve_labels(code);
}

fn lives(code: &Code, exposed: &[bool]) -> Vec<(Reg, Life)> {
    let mut lives: Vec<Option<Life>> = vec![None; code.constants.len()];
    let (mut labels, mut loops) = (HashMap::new(), Vec::<Life>::new());
    for (at, step) in code.steps.iter().enumerate() {
        let mut reached: &[Reg] = &[];
        match step.op {
            Op::Label(label) => _ = labels.insert(label, at),
            Op::Repeat(label) => loops.push((labels[&label], at)),
            Op::Retire(region) if exposed[region] => {
                reached = code.variable(region).map_or(&[], |it| &it.cells)
            }
            _ => {}
        }
        for &register in step.inputs.iter().chain(&step.outputs).chain(reached) {
            lives[register as usize].get_or_insert((at, at)).1 = at;
        }
    }
    // By step, its innermost loop; and by loop, the one around it. Inner loops end first.
    let (mut innermost, mut around) = (vec![None; code.steps.len()], vec![None; loops.len()]);
    for (number, &(start, end)) in loops.iter().enumerate().rev() {
        around[number] = innermost[start];
        innermost[start..=end].fill(Some(number));
    }
    // What lives into or out of a loop must last through all its turns.
    let widen = |(start, end): Life| {
        let loops_at = |at: usize| {
            std::iter::successors(innermost[at], |&number| around[number]).map(|number| loops[number])
        };
        let left = loops_at(start).take_while(|&(_, last)| last < end).last();
        let entered = loops_at(end).take_while(|&(first, _)| first > start).last();
        (left.map_or(start, |(first, _)| first), entered.map_or(end, |(_, last)| last))
    };
    (0..).zip(lives).filter_map(|(register, life)| Some((register, widen(life?)))).collect()
}

fn resolve_labels(code: &mut Code) {
    let (mut positions, mut kept) = (HashMap::<Label, Label>::new(), 0);
    code.steps.retain(|step| {
        if let Op::Label(label) = step.op {
            positions.insert(label, kept);
        }
        let runs = !matches!(step.op, Op::Label(_) | Op::Retire(_));
        kept += u32::from(runs);
        runs
    });
    for step in &mut code.steps {
        step.op = match step.op {
            Op::Jump(target) => Op::Jump(positions[&target]),
            Op::Repeat(target) => Op::Repeat(positions[&target]),
            Op::Branch(yes, no) => Op::Branch(positions[&yes], positions[&no]),
            op => op,
        };
    }
}
