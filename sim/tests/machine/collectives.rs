//! Each collective against its definition, at every width and in a short subgroup.

use skc_sim::{Grid, U64};

use crate::harness::run;

fn values(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(2);
    (0..count).map(|_| random.u32(1..1000)).collect()
}

macro_rules! each_width {
    (|$sg:ident, $value:ident| $results:expr) => {
        [
            each_width!(8, $sg, $value, $results),
            each_width!(16, $sg, $value, $results),
            each_width!(32, $sg, $value, $results),
        ]
    };
    ($width:literal, $sg:ident, $value:ident, $results:expr) => {
        test_kernel!($width, |$sg, args| {
            let $value = $sg.load(args.input, $sg.lane());
            let results = $results;
            for (at, result) in (0..).zip(results) {
                $sg.store(args.out, $sg.lane() * results.len() as u32 + at, result);
            }
        })
    };
}

#[test]
fn scans_reductions_and_votes() {
    let kernels = each_width!(|sg, value| [
        sg.scan_inclusive_add(value),
        sg.scan_exclusive_add(value),
        sg.scan_inclusive_min(value),
        sg.scan_exclusive_min(value),
        sg.scan_inclusive_max(value),
        sg.scan_exclusive_max(value),
        sg.splat(sg.reduce_add(value)),
        sg.splat(sg.reduce_min(value)),
        sg.splat(sg.reduce_max(-value.bitcast::<i32>()).unsigned_abs()),
        sg.splat(sg.reduce_add(value.cast::<f32>()) as u32),
        sg.splat(sg.broadcast(value, 2)),
        sg.splat((sg.broadcast(U64::join(sg.lane(), value), 1) >> 32) as u32),
        sg.splat(sg.ballot(value.gt(500))),
        sg.splat(u32::from(sg.any(value.gt(1000))) + 2 * u32::from(sg.all(value.gt(0)))),
    ]);
    for (kernel, size) in
        kernels.iter().flat_map(|kernel| [(kernel, kernel.width), (kernel, kernel.width - 3)])
    {
        let all = values(size as usize);
        let sum = |values: &[u32]| values.iter().sum::<u32>();
        let min = |values: &[u32]| values.iter().copied().min().unwrap_or(u32::MAX);
        let max = |values: &[u32]| values.iter().copied().max().unwrap_or(0);
        let ballot = all.iter().rev().fold(0, |bits, &value| bits << 1 | u32::from(value > 500));
        let of_lane = |lane: usize| {
            let (to, before) = (&all[..=lane], &all[..lane]);
            let scans = [sum(to), sum(before), min(to), min(before), max(to), max(before)];
            [&scans[..], &[sum(&all), min(&all), min(&all), sum(&all), all[2], all[1], ballot, 2]].concat()
        };
        let expected: Vec<u32> = (0..all.len()).flat_map(of_lane).collect();
        assert_eq!(run(kernel, Grid::linear(1, size), &all, expected.len()), expected, "{size} lanes");
    }
}

#[test]
fn shuffles() {
    let kernels = each_width!(|sg, value| [
        sg.shuffle(value, value % sg.size()),
        sg.shuffle_xor(value, 5),
        sg.shuffle_up(value + 1000, value, 3),
        sg.shuffle_down(value, value + 1000, sg.lane() & 3),
        sg.shuffle(U64::join(sg.lane(), value), sg.size() - 1).high(),
    ]);
    for kernel in kernels {
        let (all, width) = (values(kernel.width as usize), kernel.width as usize);
        let other = |lane: usize| if lane < width { all[lane] } else { all[lane - width] + 1000 };
        let of_lane = |lane: usize| {
            [
                all[all[lane] as usize % width],
                all[lane ^ 5],
                other((lane + 2 * width - 3) % (2 * width)),
                other(lane + lane % 4),
                all[width - 1],
            ]
        };
        let expected: Vec<u32> = (0..width).flat_map(of_lane).collect();
        assert_eq!(run(&kernel, Grid::linear(1, kernel.width), &all, expected.len()), expected);
    }
}

#[test]
fn block_reads_and_writes_move_whole_rows() {
    let kernel = test_kernel!(8, |sg, args| {
        sg.block_write(args.out, 4, sg.block_read(args.input, 1));
    });
    assert_eq!(
        run(&kernel, Grid::linear(1, 8), &Vec::from_iter(0..9), 12),
        [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8]
    );
}
