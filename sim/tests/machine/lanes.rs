//! Lane arithmetic agrees with Rust's scalar arithmetic, at every width and vector level.

use skc_sim::Grid;

use crate::harness::run;

/// Pairs of awkward words, then random ones: the first operands, then the second.
fn operands() -> Vec<u32> {
    let floats = [0.5, 1.5, 2.5, -2.5, -0.0, 3e9, -3e9, 1e-40, f32::INFINITY, f32::NAN].map(f32::to_bits);
    let awkward = [&[0, 1, 31, 33, u32::MAX, 0x7FFF_FFFF][..], &floats].concat();
    let mut random = fastrand::Rng::with_seed(1);
    let mut pairs: Vec<[u32; 2]> =
        awkward.iter().flat_map(|&a| awkward.iter().map(move |&b| [a, b])).collect();
    pairs.resize_with(1024, || [random.u32(..), random.u32(..)]);
    (0..2).flat_map(|side| pairs.iter().map(move |pair| pair[side])).collect()
}

/// NaNs may differ in their payload.
fn canonical(bits: u32) -> u32 {
    if f32::from_bits(bits).is_nan() { f32::NAN.to_bits() } else { bits }
}

macro_rules! agree {
    ($name:ident, $type:ty, $normal:expr, |$a:ident, $b:ident| { $($lanes:expr => $scalar:expr,)* }) => {
        #[test]
        fn $name() {
            let input = operands();
            let scalar = |at: usize| {
                let [$a, $b] = [input[at], input[1024 + at]].map(bytemuck::cast::<u32, $type>);
                [$(bytemuck::cast::<_, u32>($scalar)),*]
            };
            let expected: Vec<u32> = (0..1024).flat_map(scalar).map($normal).collect();
            for kernel in [agree!(@ 8, $type, $a, $b, $($lanes),*), agree!(@ 16, $type, $a, $b, $($lanes),*), agree!(@ 32, $type, $a, $b, $($lanes),*)] {
                for options in crate::harness::modes() {
                    let got = crate::harness::try_run(options, &kernel, Grid::linear(32, 32), &input, expected.len()).unwrap();
                    assert_eq!(Vec::from_iter(got.into_iter().map($normal)), expected, "width {}", kernel.width);
                }
            }
        }
    };
    (@ $width:literal, $type:ty, $a:ident, $b:ident, $($lanes:expr),*) => {
        test_kernel!($width, |sg, args| {
            let (item, input) = (sg.global_id(0), args.input.cast::<$type>());
            let ($a, $b) = (sg.load(input, item), sg.load(input, item + 1024));
            let results = [$($lanes.bitcast::<u32>()),*];
            for (at, result) in (0..).zip(results) {
                sg.store(args.out, item * results.len() as u32 + at, result);
            }
        })
    };
}

agree!(unsigned_words, u32, std::convert::identity, |a, b| {
    a + b => a.wrapping_add(b),
    a - b => a.wrapping_sub(b),
    a * b => a.wrapping_mul(b),
    a / b => a.checked_div(b).unwrap_or(0),
    a % b => a.checked_rem(b).unwrap_or(0),
    (a & b) ^ (!a | b) => (a & b) ^ (!a | b),
    a << b => a.wrapping_shl(b),
    a >> b => a.wrapping_shr(b),
    a.min(b) - a.max(b) => a.min(b).wrapping_sub(a.max(b)),
    (a.lt(b) ^ a.eq(b)).select(a, 7) => if a <= b { a } else { 7 },
    a.cast::<f32>() => a as f32,
});

agree!(signed_words, i32, std::convert::identity, |a, b| {
    a >> b => a.wrapping_shr(b as u32),
    a.min(b) => a.min(b),
    a.max(b) => a.max(b),
    -a.abs() => a.wrapping_abs().wrapping_neg(),
    (a.ge(b) & a.ne(1) | a.gt(5)).select(a, b) => if a >= b && a != 1 || a > 5 { a } else { b },
    a.cast::<f32>() => a as f32,
});

agree!(floats, f32, canonical, |a, b| {
    a * b + a => a * b + a,
    (a - b) / b => (a - b) / b,
    a.min(b) => if a < b { a } else { b },
    a.max(b) => if a > b { a } else { b },
    a.le(b).select(a.abs(), -b) => if a <= b { a.abs() } else { -b },
    a.sqrt() => a.sqrt(),
    a.floor() => a.floor(),
    a.ceil() => a.ceil(),
    a.rint() => a.round_ties_even(),
    a.cast::<i32>() => a as i32,
    a.cast::<u32>() => a as u32,
});

agree!(other_sizes, u32, std::convert::identity, |a, b| {
    (a.cast::<u8>() + b.cast::<u8>()).cast::<u32>() => u32::from((a as u8).wrapping_add(b as u8)),
    (a.cast::<i16>() >> 3).cast::<i32>() => i32::from(a as i16 >> 3),
    (a.cast::<u64>() * b.cast::<u64>()).high() => ((u64::from(a) * u64::from(b)) >> 32) as u32,
    a.cast::<i8>().lt(b.cast::<i8>()).select(a, b) => if (a as i8) < b as i8 { a } else { b },
    (a.cast::<f64>() * 0.25).cast::<u32>() => a / 4,
});

#[test]
fn lanes_and_masks_print_with_their_undefined_lanes() {
    let kernel = test_kernel!(8, |sg, args| {
        let values = sg.when(sg.lane().lt(6)).load_row(args.input, 0);
        if M::CHECKED {
            assert_eq!(sg.when(sg.lane().ne(1)).show(values), "[0, -, 2, 3, 4, 5, ?, ?]");
            assert_eq!(format!("{values:?} {:?}", values.gt(2)), "[0, 1, 2, 3, 4, 5, ?, ?] 000111??");
        }
        sg.leader().store(args.out, 0, 1);
    });
    assert_eq!(run(&kernel, Grid::linear(1, 8), &Vec::from_iter(0..8), 1), [1]);
}
