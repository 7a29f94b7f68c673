//! Loads, stores, atomics and barriers.

use skc_sim::{Global, Grid, Input, Local, Mode, Subgroup, U64, arguments, kernel};

use crate::harness::run;

#[test]
fn idle_lanes_touch_nothing_even_beyond_an_array() {
    let kernel = test_kernel!(8, |sg, args| {
        let (tail, head) = (sg.when(sg.lane().lt(3)), sg.when(sg.lane().ge(6)));
        tail.store_row(args.out, 5, tail.load_row(args.input, 1));
        head.store_row(args.out, 6u32.wrapping_neg(), head.load_row(args.input, 4u32.wrapping_neg()));
        let nobody = sg.when(sg.lane().gt(9));
        nobody.store(
            args.out,
            1 << 30,
            nobody.load_row(args.input, 1 << 31) + nobody.load(args.input, u32::MAX),
        );
    });
    assert_eq!(run(&kernel, Grid::linear(1, 8), &[10, 11, 12, 13], 8), [12, 13, 0, 0, 0, 11, 12, 13]);
}

#[test]
fn idle_lanes_atomics_spare_the_bytes_after_a_local_arrays_last_word() {
    arguments! {
        #[allow(dead_code)]
        struct Args {
            input: Input<u32>,
            out: Global<u32>,
            bytes: Local<u8, 6>,
        }
    }
    #[inline(always)]
    fn body<M: Mode>(sg: Subgroup<M>, args: Args) {
        let six = sg.when(sg.lane().lt(6));
        six.store_row(args.bytes, 0, 1u8);
        sg.barrier();
        sg.leader().atomic_add(args.bytes.cast::<u32>(), 0, 2);
        sg.barrier();
        six.store_row(args.out, 0, six.load_row(args.bytes, 0).cast::<u32>());
    }
    assert_eq!(run(&kernel!(body, Args, width = 8), Grid::linear(1, 8), &[0], 6), [3, 1, 1, 1, 1, 1]);
}

#[test]
fn elements_of_every_size_lie_in_little_endian_order() {
    let kernel = test_kernel!(8, |sg, args| {
        let bytes = sg.load_row(args.input.cast::<u8>(), 0);
        sg.store(args.out.cast::<u16>(), 7 - sg.lane(), bytes.cast::<u16>());
        sg.store_row(args.out.cast::<u64>(), 2, U64::join(sg.lane(), bytes.cast()));
    });
    let out = run(&kernel, Grid::linear(1, 8), &[0x0403_0201, 0x0807_0605], 20);
    assert_eq!(out[..8], [0x7_0008, 0x5_0006, 0x3_0004, 0x1_0002, 0, 1, 1, 2]);
}

#[test]
fn a_vector_store_gives_each_lane_consecutive_words() {
    let kernel = test_kernel!(16, |sg, args| {
        let first = sg.lane() * 4;
        sg.when(sg.lane().ne(1)).store_vector(args.out, first, [first, first + 1, first + 2, first + 3]);
    });
    let expected: Vec<u32> = (0..64).map(|word| if word / 4 == 1 { 0 } else { word }).collect();
    assert_eq!(run(&kernel, Grid::linear(1, 16), &[0], 64), expected);
}

#[test]
fn each_atomic_has_its_effect() {
    let kernel = test_kernel!(8, |sg, args| {
        let (item, signed) = (sg.global_id(0), args.out.cast::<i32>());
        sg.atomic_add(args.out, 0, item);
        sg.atomic_sub(args.out, 1, 1);
        sg.atomic_or(args.out, 2, sg.splat(1) << (item & 7));
        sg.atomic_xor(args.out, 3, item + 1);
        sg.atomic_max(args.out, 4, item);
        sg.atomic_min(signed, 5, -item.bitcast::<i32>());
        let won = sg.atomic_cmpxchg(args.out, 6, 0, 9).eq(0);
        sg.when(won).atomic_add(args.out, 7, 1);
        sg.when(sg.atomic_xchg(args.out, 8, 5).eq(0)).atomic_add(args.out, 7, 10);
        sg.atomic_and(args.out, 9, 3);
    });
    let expected =
        [7999 * 4000, 8000u32.wrapping_neg(), 255, 8000, 7999, 7999u32.wrapping_neg(), 9, 11, 5, 0];
    assert_eq!(run(&kernel, Grid::linear(1000, 8), &[0], 10), expected);
}

#[test]
fn subgroups_share_local_memory_across_a_barrier() {
    let kernel = test_kernel!(8, |sg, args| {
        let item = sg.local_id(0);
        sg.store(args.shared, item, sg.global_id(0));
        sg.group_barrier();
        sg.store(args.out, sg.global_id(0), sg.load(args.shared, 19 - item));
    });
    let expected: Vec<u32> = (0..60).map(|item| item / 20 * 20 + 19 - item % 20).collect();
    assert_eq!(run(&kernel, Grid::linear(3, 20), &[0], 60), expected);
}

#[test]
fn work_items_know_their_place_in_three_dimensions() {
    let kernel = test_kernel!(16, |sg, args| {
        let [x, y, z] = [sg.global_id(0), sg.global_id(1), sg.global_id(2)];
        sg.store(args.out, (z * 4 + y) * 6 + x, z * 100 + y * 10 + x);
    });
    let expected: Vec<u32> = (0..144).map(|at| at / 24 * 100 + at / 6 % 4 * 10 + at % 6).collect();
    assert_eq!(run(&kernel, Grid::new([6, 4, 6], [3, 2, 3]), &[0], 144), expected);
}
