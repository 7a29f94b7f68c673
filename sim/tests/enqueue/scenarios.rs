//! Valid programs, after the scenarios of the Khronos conformance tests for device execution.

use skc_sim::enqueue::layout::{CommandQueue, EventPool, read};
use skc_sim::enqueue::*;
use skc_sim::{Global, Grid, Local, Machine, Mode, Options, Subgroup, arguments, kernel};

use crate::{Args, WORDS, launch, one, run};
use Flag::{NoWait, WaitKernel, WaitWorkGroup};

kernels! {
    SET = |sg, args| { sg.store(args.out, sg.global_id(0) + args.a, args.b) }
    // Appends a digit, so that the order of its launches shows.
    DIGIT = |sg, args| { sg.store(args.out, args.a, sg.load(args.out, args.a) * 10 + args.b) }
}

#[test]
fn the_limits_meet_the_specification() {
    const {
        assert!(
            PREFERRED_QUEUE_BYTES >= 16 << 10
                && MAX_QUEUE_BYTES >= 256 << 10
                && MAX_QUEUES >= 1
                && MAX_EVENTS >= 1024
        )
    };
    assert_eq!(Machine::new(Options::fast()).device_queue().options, QueueOptions::default());
    assert!(QueueOptions::default().profiling);
}

#[test]
fn queues_of_several_sizes_report_their_properties() {
    for (bytes, size, stack, profiling) in [
        (1, 3096, 1023, false),
        (128 << 10, 130_072, 3071, true),
        (MAX_QUEUE_BYTES, MAX_QUEUE_BYTES - 1000, 1_325_055, true),
    ] {
        let options = QueueOptions { bytes, profiling, ..QueueOptions::default() };
        let (mut machine, _, outcome) = launch(Options::fast(), options, &SET, 1, [0, 0]);
        let queue = outcome.map(|()| machine.device_queue()).unwrap();
        let prolog: CommandQueue = read(bytemuck::cast_slice(machine.read(queue.commands)), 0).unwrap();
        let pool: EventPool = read(bytemuck::cast_slice(machine.read(queue.events)), 0).unwrap();
        assert_eq!(
            (queue.options, prolog.head, prolog.size, prolog.controls.stack_top),
            (options, 1064, size, stack)
        );
        assert_eq!((prolog.controls.is_profiling_enabled, pool.size), (profiling.into(), 1024));
    }
    let too_large = QueueOptions { bytes: MAX_QUEUE_BYTES + 1, ..QueueOptions::default() };
    assert!(Machine::new(Options::fast()).create_device_queue(too_large).is_err());
}

#[test]
fn every_work_item_enqueues_a_child_with_scalars_and_a_pointer() {
    kernels! {
        PARENT = |sg, args| { child!(sg, SET, NoWait, NdRange::new([2]), args.out, sg.global_id(0) * 2, sg.global_id(0) + 7).launch(); }
    }
    assert!(run(&PARENT, 96, [0, 0])[..192].iter().copied().eq((0..192).map(|word| word / 2 + 7)));
}

arguments! {
    struct WithLocals {
        out: Global<u32>,
        a: u32,
        b: u32,
        ints: Local<u32, 0>,
        fixed: Local<u32, 3>,
        vectors: Local<f32, 0>,
    }
}

kernels! {
    // Fills all its local memory, and adds what it reads back to a word.
    SUM_LOCALS = |sg, args: WithLocals| {
        (0..args.ints.len()).for_each(|at| sg.store(args.ints, at, at));
        (0..3).for_each(|at| sg.store(args.fixed, at, 1000));
        (0..args.vectors.len()).for_each(|at| sg.store(args.vectors, at, 0.5));
        let ints: u32 = (0..args.ints.len()).map(|at| sg.load_uniform(args.ints, at)).sum();
        let floats: f32 = (0..args.vectors.len()).map(|at| sg.load_uniform(args.vectors, at)).sum();
        sg.store(args.out, args.a, sg.load(args.out, args.a) + sg.load(args.fixed, 2) + ints + floats as u32 + args.b);
    }
}

#[test]
fn one_or_two_local_buffers_are_usable() {
    arguments! {
        struct WithLocal {
            out: Global<u32>,
            ints: Local<u32, 0>,
        }
    }
    kernels! {
        LENGTH = |sg, args: WithLocal| {
            sg.store(args.ints, args.ints.len() - 1, args.ints.len());
            sg.store(args.out, 9, sg.load(args.ints, args.ints.len() - 1));
        }
        PARENT = |sg, args| {
            let count = sg.lane() + 1;
            child!(sg, SUM_LOCALS, NoWait, one(), args.out, sg.lane(), 0).local(count * 4).local(count * 16).launch();
            sg.leader().enqueue(&LENGTH, NoWait, one()).buffer(args.out).local(400).launch();
        }
    }
    let out = run(&PARENT, 8, [0, 0]);
    assert!(
        out[..8].iter().copied().eq((1..=8).map(|count| 1000 + count * (count - 1) / 2 + 2 * count))
            && out[9] == 100
    );
}

#[test]
fn a_wait_list_orders_a_user_event_a_child_and_its_checker() {
    kernels! {
        PARENT = |sg, args| {
            let (item, user) = (sg.global_id(0), sg.create_user_event());
            let first = match args.a {
                0 => child!(sg, DIGIT, NoWait, one(), args.out, item, 2).after(&[user]).launch_with_event().event,
                _ => child!(sg, SUM_LOCALS, NoWait, one(), args.out, item, 2).local(4).local(4).after(&[user]).launch_with_event().event,
            };
            sg.retain_event(first);
            sg.release_event(first);
            child!(sg, DIGIT, NoWait, one(), args.out, item, 3).after(&[first]).launch();
            sg.store(args.out, item, 1);
            sg.set_user_event_status(user, 0);
            [user, first].into_iter().for_each(|event| sg.release_event(event));
        }
    }
    assert_eq!(run(&PARENT, 32, [0, 0])[..32], [123; 32]);
    assert_eq!(run(&PARENT, 32, [1, 0])[..32], [10_033; 32]);
}

#[test]
fn the_largest_and_the_preferred_work_group_sizes_work() {
    kernels! {
        SIZE = |sg, args| { sg.atomic_max(args.out, args.a, sg.local_id(0) + 1); }
        PARENT = |sg, args| {
            for (at, size) in (0..).zip([SIZE.max_group_items(), SIZE.width]) {
                child!(sg, SIZE, NoWait, NdRange::new([2 * size]).local([size]), args.out, at, 0).launch();
            }
            child!(sg, SIZE, NoWait, NdRange::new([100]), args.out, 2, 0).launch();
        }
    }
    assert_eq!(run(&PARENT, 1, [0, 0])[..3], [256, 8, 16]);
}

kernels! {
    NESTED_WORK = |sg, args| { child!(sg.leader(), SET, NoWait, NdRange::new([800]), args.out, 100, 1).launch(); }
    PROFILE_LATE = |sg, args| {
        sg.capture_profiling(sg.splat(args.a), args.out.cast(), 2);
        sg.release_event(sg.splat(args.a));
    }
    PROFILED = |sg, args| {
        let event = child!(sg, NESTED_WORK, WaitKernel, NdRange::new([8]), args.out, 0, 0).launch_with_event().event;
        sg.capture_profiling(event, args.out.cast(), 0);
        child!(sg, PROFILE_LATE, WaitKernel, one(), args.out, event, 0).after(&[event]).launch();
    }
}

#[test]
fn profiling_works_before_and_after_execution_and_across_a_wrap() {
    let times = |first_tick| {
        let (_, out, outcome) = launch(
            Options::checked(),
            QueueOptions { first_tick, ..Default::default() },
            &PROFILED,
            1,
            [0, 0],
        );
        outcome.map(|()| [0, 2, 4, 6].map(|at| u64::from(out[at]) | u64::from(out[at + 1]) << 32)).unwrap()
    };
    let [end, complete, late_end, late_complete] = times(0);
    assert!(0 < end && end < complete && (end, complete) == (late_end, late_complete));
    assert_eq!(end, 83, "one subgroup takes one tick");
    for ticks_to_wrap in 1..8 {
        assert_eq!(times((1 << 36) - ticks_to_wrap), times(0));
    }
}

#[test]
fn what_waits_for_a_marker_waits_for_its_events() {
    kernels! {
        SET_LATER = |sg, args| {
            sg.store(args.out, 1, 5);
            sg.set_user_event_status(sg.splat(args.a), 0);
            sg.release_event(sg.splat(args.a));
        }
        CHECK = |sg, args| { (0..2).filter(|at| args.a >> at & 1 != 0).for_each(|at| sg.store(args.out, 2 + at, sg.load(args.out, at))) }
        PARENT = |sg, args| {
            let (block, user) = (child!(sg, SET, NoWait, one(), args.out, 0, 4).launch_with_event().event, sg.create_user_event());
            let waits = Vec::from_iter((0..2).filter(|at| args.a >> at & 1 != 0).map(|at| [block, user][at]));
            let marker = sg.enqueue_marker(&waits).event;
            let mixed = if args.b == 0 { vec![marker] } else { vec![user, block, marker] };
            child!(sg, CHECK, NoWait, one(), args.out, args.a | (3 * args.b), 0).after(&mixed).launch();
            child!(sg, SET_LATER, WaitKernel, one(), args.out, user, 0).launch();
            [block, marker].into_iter().for_each(|event| sg.release_event(event));
        }
    }
    for (scalars, seen) in [([1, 0], [4, 0]), ([2, 0], [0, 5]), ([3, 0], [4, 5]), ([1, 1], [4, 5])] {
        assert_eq!(run(&PARENT, 1, scalars)[2..4], seen);
    }
}

#[test]
fn children_of_256_items_have_barriers_in_a_branch_and_a_loop() {
    kernels! {
        ROTATE = |sg, args: WithLocals| {
            let (item, mut value) = (sg.local_id(0), sg.local_id(0));
            if args.b > 0 {
                for _ in 0..args.b {
                    sg.store(args.ints, item, value);
                    sg.group_barrier();
                    value = sg.load(args.ints, (item + 1) & 255);
                    sg.group_barrier();
                }
            }
            sg.store(args.out, item + args.a, value);
        }
        PARENT = |sg, args| {
            child!(sg, ROTATE, NoWait, NdRange::new([256]).local([256]), args.out, sg.lane() * 256, sg.lane()).local(1024).local(4).launch();
        }
    }
    assert!(
        run(&PARENT, 4, [0, 0])[..1024].iter().copied().eq((0..1024).map(|word| (word + word / 256) % 256))
    );
}

/// By pattern: whether a work-item recurses, and how many levels that takes off.
fn recursion(pattern: u32, item: u32) -> Option<u32> {
    let (recurses, differs) =
        [(item == 0, false), (item % 2 == 1, false), (true, false), (item % 2 == 1, true), (true, true)]
            [pattern as usize];
    recurses.then_some(if differs { 1 + item % 3 } else { 1 })
}

/// A small range of 1 to 3 dimensions, or of one that changes with the level, with a seeded local size.
fn shape(dimensions: u32, level: u32) -> NdRange {
    let mut random = fastrand::Rng::with_seed(u64::from(dimensions << 8 | level));
    match if dimensions == 4 { 1 + level % 3 } else { dimensions } {
        1 => NdRange::new([5]).local([random.u32(1..=5)]),
        2 => NdRange::new([3, 2]).local([random.u32(1..=3), random.u32(1..=2)]),
        _ => NdRange::new([2, 1, 3]).local([random.u32(1..=2), 1, random.u32(1..=3)]),
    }
}

fn linear_id<M: Mode>(sg: Subgroup<M>) -> skc_sim::U32<M> {
    let (grid, [width, height, _]) = (sg.grid(), sg.grid().global_size());
    let [x, y, z] = [0, 1, 2].map(|at| sg.global_id(at) - grid.offset[at]);
    (z * height + y) * width + x
}

#[test]
fn nested_children_run_as_often_as_the_host_counts() {
    kernels! {
        NEST = |sg, args| {
            let (level, pattern, dimensions, item) = (args.a, args.b % 8, args.b / 8, linear_id(sg));
            sg.atomic_add(args.out, item, 1);
            let below = item.map(|item| recursion(pattern, item).map_or(0, |step| level.saturating_sub(step)));
            child!(sg.when(below.gt(0)), NEST, WaitKernel, ([below], |[level]: [u32; 1]| shape(dimensions, level)), args.out, below, args.b).launch();
        }
    }
    fn count(items: u32, level: u32, (pattern, dimensions): (u32, u32), hits: &mut [u32]) {
        for item in 0..items {
            hits[item as usize] += 1;
            if let Some(below) =
                recursion(pattern, item).map(|step| level.saturating_sub(step)).filter(|&below| below > 0)
            {
                let [_, global, _] = shape(dimensions, below).resolve(0).unwrap();
                count(global.iter().product(), below, (pattern, dimensions), hits);
            }
        }
    }
    for (pattern, dimensions) in
        (0..5).flat_map(|pattern| (1..=4).map(move |dimensions| (pattern, dimensions)))
    {
        let mut hits = vec![0; WORDS];
        count(4, 4, (pattern, dimensions), &mut hits);
        assert!(
            hits[0] > 1 && run(&NEST, 4, [4, dimensions * 8 + pattern]) == hits,
            "{pattern} {dimensions}"
        );
    }
}

#[test]
fn each_of_28_levels_reads_the_one_before_under_both_waiting_flags() {
    fn level<M: Mode>(sg: Subgroup<M>, args: WithLocals) {
        let (flag, with_event, item) = (Flag::ALL[args.b as usize % 4], args.b & 4 != 0, sg.global_id(0));
        if args.a < 27 && sg.id() == 0 {
            let next = child!(
                sg.leader(),
                LEVEL,
                flag,
                NdRange::new([16]).local([16]),
                args.out,
                args.a + 1,
                args.b
            );
            let next = next.local(if args.b & 8 == 0 { 64 } else { 4096 }).local(16);
            if with_event {
                sg.leader().release_event(next.launch_with_event().event)
            } else {
                _ = next.launch()
            }
        }
        // After the enqueue, and read by the other subgroup of the next level.
        sg.store(args.ints, item, sg.load(args.out, (item ^ 8) + 16 * args.a) + 1);
        sg.store(args.out, item + 16 * (args.a + 1), sg.load(args.ints, item));
    }
    const LEVEL: skc_sim::Kernel = kernel!(level, WithLocals, width = 8);
    kernels! {
        PARENT = |sg, args| { child!(sg, LEVEL, WaitKernel, NdRange::new([16]), args.out, 0, args.b).local(64).local(16).launch(); }
    }
    for variant in [WaitKernel, WaitWorkGroup]
        .into_iter()
        .flat_map(|flag| [0, 4, 8, 12].map(|extra| flag as u32 | extra))
    {
        assert_eq!(run(&PARENT, 1, [0, variant])[16 * 28..16 * 29], [28; 16]);
    }
}

#[test]
fn ranges_hit_each_linear_id_once() {
    fn range(form: u32) -> NdRange {
        let plain = [NdRange::new([37]), NdRange::new([19, 5]), NdRange::new([7, 5, 3])][form as usize % 3];
        [plain, plain.local([4, 2, 2]), plain.local([4, 2, 2]).offset([100, 20, 3])][form as usize / 3]
    }
    kernels! {
        HIT = |sg, args| {
            sg.atomic_add(args.out, linear_id(sg), 1);
            (0..3).for_each(|at| _ = sg.atomic_max(args.out, 200 + at as u32, sg.global_id(at)));
            sg.atomic_max(args.out, 203, u32::from(sg.grid().dimensions));
        }
        PARENT = |sg, args| { child!(sg, HIT, NoWait, range(args.a), args.out, 0, 0).launch(); }
    }
    for form in 0..9 {
        let (out, items, dimensions) =
            (run(&PARENT, 1, [form, 0]), [37, 95, 105][form as usize % 3], form % 3 + 1);
        assert!(out[..200].iter().enumerate().all(|(id, &hits)| hits == u32::from(id < items)), "{form}");
        let (sizes, offset) = (
            [[37, 1, 1], [19, 5, 1], [7, 5, 3]][form as usize % 3],
            if form < 6 { [0; 3] } else { [100, 20, 3] },
        );
        let last = [0, 1, 2].map(|at| if (at as u32) < dimensions { offset[at] + sizes[at] - 1 } else { 0 });
        assert_eq!(out[200..204], [last[0], last[1], last[2], dimensions]);
    }
}

#[test]
fn a_later_launch_sees_the_work_of_all_descendants_at_every_depth() {
    kernels! {
        DESCEND = |sg, args| {
            sg.store(args.out, 9, sg.load(args.out, 9) + 1);
            if args.a > 0 {
                let event = child!(sg, DESCEND, NoWait, one(), args.out, args.a - 1, 0).launch_with_event().event;
                sg.capture_profiling(event, args.out.cast(), 6 + 2 * args.a);
                sg.release_event(event);
            }
        }
    }
    let mut machine = Machine::new(Options::checked().seeded(1));
    let (out, mut total) = (machine.upload(&[0u32; 64]), 0);
    for depth in 0..10 {
        machine.launch(&DESCEND, Grid::linear(1, 1), &[out.into(), depth.into(), 0.into()]).unwrap();
        total += depth + 1;
        assert_eq!((machine.read(out)[9], machine.family().commands), (total, depth.into()));
        let times = machine.read(out)[16..].chunks(4).take(depth as usize);
        assert!(
            times.clone().all(|times| 0 < times[0] && times[0] <= times[2]),
            "{:?}",
            Vec::from_iter(times)
        );
    }
}

#[test]
fn a_child_may_take_only_scalars() {
    arguments! {
        struct Scalars {
            event: u32,
            status: i32,
        }
    }
    kernels! {
        COMPLETE = |sg, args: Scalars| {
            let Scalars { event, status } = args;
            sg.set_user_event_status(sg.splat(event), status);
            sg.release_event(sg.splat(event));
        }
        PARENT = |sg, args| {
            let user = sg.create_user_event();
            child!(sg, SET, NoWait, one(), args.out, 0, 5).after(&[user]).launch();
            sg.enqueue(&COMPLETE, WaitKernel, one()).scalar(user).scalar(0).launch();
        }
    }
    assert_eq!(run(&PARENT, 1, [0, 0])[0], 5);
}
