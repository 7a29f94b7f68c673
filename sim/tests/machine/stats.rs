//! The counters, on accesses whose counts are known.

use skc_sim::{Counts, Global, Grid, Local, Machine, Mode, Options, Subgroup, arguments, kernel};

arguments! {
    struct Args {
        data: Global<u32>,
        shared: Local<u32, 1100>,
    }
}

fn counted<M: Mode>(sg: Subgroup<M>, args: Args) {
    sg.store(args.shared, sg.lane() * 16, 1);
    sg.barrier();
    sg.load(args.shared, (sg.lane() & 1) * 16);
    sg.load_row(args.data, 12);
    sg.when(sg.lane().lt(6)).atomic_add(args.data, sg.lane() & 1, 1);
}

#[test]
fn each_line_has_its_counts() {
    let mut machine = Machine::new(Options::checked());
    let data = machine.upload(&[0u32; 32]);
    machine.count();
    machine.launch(&kernel!(counted, Args, width = 8), Grid::linear(1, 8), &[data.into()]).unwrap();
    let (name, stats) = &machine.count().kernels[0];
    let all = Counts { operations: 1, active_lanes: 8, ..Counts::default() };
    let atomic = Counts { active_lanes: 6, atomics: 6, atomic_conflicts: 4, lines_touched: 1, ..all };
    let expected = [
        Counts { bank_conflicts: 7, ..all },
        all,
        Counts { bank_conflicts: 1, ..all },
        Counts { lines_touched: 2, ..all },
        atomic,
    ];
    assert_eq!((*name, Vec::from_iter(stats.lines.values().copied())), ("counted", expected.into()));
    // 4,400 bytes are granted as 8 KiB, so 8 of a subslice's 56 threads fit.
    assert_eq!((stats.lane_utilisation(&stats.total()), stats.occupancy()), (0.95, 8.0 / 56.0));
}
