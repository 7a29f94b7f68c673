//! Launches that do not fit are refused before anything runs.

use skc_sim::{Error, Global, Grid, Local, Machine, Mode, Options, Subgroup, UNWRITTEN, arguments, kernel};

arguments! {
    #[allow(dead_code)]
    struct Greedy {
        out: Global<u32>,
        too_much: Local<u32, 16385>,
    }
}

fn greedy<M: Mode>(_: Subgroup<M>, _: Greedy) {}

#[test]
fn gen9_limits_and_wrong_arguments_are_named() {
    let mut machine = Machine::new(Options::fast());
    let buffer = machine.create(1).into();
    let plain = test_kernel!(8, |sg, args| { sg.store(args.out, 0, 1) });
    let cases = [
        (plain, Grid::linear(1, 257), vec![buffer, buffer], "1 to 256 work-items"),
        (plain, Grid::linear(1 << 30, 8), vec![buffer, buffer], "32 bits"),
        (plain, Grid::linear(1, 8), vec![buffer], "takes 2 arguments"),
        (plain, Grid::linear(1, 8), vec![buffer, 3.into()], "out must be a buffer"),
        (kernel!(greedy, Greedy, width = 8), Grid::linear(1, 8), vec![buffer], "65540 bytes of local memory"),
        (
            kernel!(greedy, Greedy, width = 8, group = 16),
            Grid::linear(1, 8),
            vec![buffer],
            "work-groups of 16",
        ),
    ];
    for (kernel, grid, args, expected) in cases {
        let result = machine.launch(&kernel, grid, &args);
        assert!(
            matches!(&result, Err(Error::Refused { reason, .. }) if reason.contains(expected)),
            "{result:?}"
        );
    }
}

#[test]
fn an_empty_grid_does_nothing() {
    let mut machine = Machine::new(Options::fast());
    let buffer = machine.create(1);
    let kernel = test_kernel!(8, |sg, args| { sg.store(args.out, 0, 1) });
    machine.launch(&kernel, Grid::linear(0, 8), &[buffer.into(), buffer.into()]).unwrap();
    assert_eq!(machine.read(buffer), [UNWRITTEN]);
}
