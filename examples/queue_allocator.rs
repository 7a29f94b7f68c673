//! A queue allocator with a planted bug, which `docs/debugging.md` hunts down. It needs only `skc-sim`.
//!
//! `cargo run --example queue_allocator`, and with `-- --fixed` once you have found it.

use skc_sim::{
    Allocator, Error, Explorer, Global, Grid, Input, Kernel, Machine, Mode, Owner, Pool, Search, Subgroup,
    arguments, kernel,
};

const BLOCKS: u32 = 4;
const BLOCK_WORDS: u32 = 8;
const HEAD: u32 = 0;
const TAIL: u32 = 1;
const REFUSED: u32 = 2;

arguments! {
    struct Args {
        queue: Input<u32>,
        counters: Global<u32>,
        blocks: Global<u32>,
    }
}

/// Each subgroup takes a block from the queue and writes a message in it, or counts itself as refused.
#[inline(always)]
fn send<M: Mode>(sg: Subgroup<M>, args: Args) {
    let leader = sg.leader();
    let tail = sg.load_uniform(args.counters, TAIL);
    if sg.broadcast(leader.atomic_add(args.counters, HEAD, 0), 0) >= tail {
        leader.atomic_add(args.counters, REFUSED, 1);
        return;
    }
    let position = sg.broadcast(leader.atomic_add(args.counters, HEAD, 1), 0);
    let block = sg.load_uniform(args.queue, position % BLOCKS);
    sg.store_row(args.blocks, block * BLOCK_WORDS, sg.global_id(0));
}

/// The same, mended: the position that counts is the one that the subgroup really got.
#[inline(always)]
fn send_fixed<M: Mode>(sg: Subgroup<M>, args: Args) {
    let leader = sg.leader();
    let position = sg.broadcast(leader.atomic_add(args.counters, HEAD, 1), 0);
    if sg.load_uniform(args.counters, TAIL).wrapping_sub(position) as i32 <= 0 {
        leader.atomic_add(args.counters, REFUSED, 1);
        return;
    }
    let block = sg.load_uniform(args.queue, position % BLOCKS);
    sg.store_row(args.blocks, block * BLOCK_WORDS, sg.global_id(0));
}

const SEND: Kernel = kernel!(send, Args, width = 8);
const SEND_FIXED: Kernel = kernel!(send_fixed, Args, width = 8);

/// Six subgroups want four blocks. Returns how many were refused, which must not depend on the schedule.
fn refused(machine: &mut Machine, kernel: &Kernel) -> Result<u32, Error> {
    let (ids, counters) = (machine.upload(&[2u32, 0, 3, 1]), machine.upload(&[0, BLOCKS, 0]));
    let blocks = machine.create((BLOCKS * BLOCK_WORDS) as usize);
    let allocator = Allocator::Ring { ids, id_scale: 1, counters, reads: HEAD, writes: TAIL };
    machine.declare_pool(Pool {
        blocks,
        block_words: BLOCK_WORDS,
        allocator,
        owner: Owner::Subgroup,
        write_once: true,
    })?;
    machine.launch(kernel, Grid::linear(6, 8), &[ids.into(), counters.into(), blocks.into()])?;
    Ok(machine.read(counters)[REFUSED as usize])
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let kernel = if std::env::args().any(|argument| argument == "--fixed") { SEND_FIXED } else { SEND };
    let explored = Explorer::new(Search::Seeds(0..100)).run(|machine| refused(machine, &kernel))?;
    println!("clean under {} schedules", explored.schedules);
    Ok(())
}

#[cfg(test)]
mod tests {
    use skc_sim::{Kind, Options};

    use super::*;

    #[test]
    fn in_order_the_bug_stays_hidden() {
        assert_eq!(refused(&mut Machine::new(Options::checked()), &SEND).unwrap(), 2);
    }

    #[test]
    fn a_search_finds_it_and_its_seed_repeats_it() {
        let failure =
            Explorer::new(Search::Seeds(0..100)).run(|machine| refused(machine, &SEND)).unwrap_err();
        assert!(
            matches!(&failure.error, Error::Findings(found) if found.iter().any(|found| found.kind == Kind::PoolOverrun))
        );
        let again =
            refused(&mut Machine::new(Options::checked().under(failure.schedule)), &SEND).unwrap_err();
        assert_eq!(again.to_string(), failure.error.to_string());
    }

    #[test]
    fn the_fix_is_clean() {
        Explorer::new(Search::Seeds(0..1000)).run(|machine| refused(machine, &SEND_FIXED)).unwrap();
    }
}
