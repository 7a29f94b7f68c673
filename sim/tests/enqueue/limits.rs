//! Error codes, a full queue and event pool, and the scheduler's budgets.

use skc_sim::enqueue::*;
use skc_sim::{Kind, Local, Options, arguments};

use crate::{Args, findings, launch, one, run};
use Flag::{NoWait, WaitKernel};

arguments! {
    struct WithLocals {
        first: Local<u8, 0>,
        second: Local<u8, 0>,
    }
}

kernels! {
    COUNT = |sg, args| { sg.atomic_add(args.out, args.a, 1); }
    LOCALS = |_sg, _args: WithLocals| {}
}

#[test]
fn each_error_has_its_code_and_leaves_nothing_behind() {
    kernels! {
        FAIL = |sg, args| {
            let (stale, live) = (sg.create_user_event(), sg.create_user_event());
            sg.release_event(stale);
            let count = |range: NdRange| child!(sg, COUNT, NoWait, range, args.out, 99, 0);
            let locals = |first: u32, second: u32| sg.enqueue(&LOCALS, NoWait, one()).local(first).local(second);
            let results = [
                count(NdRange::new([0])).launch_with_event(),
                count(NdRange::new([4]).local([8])).launch_with_event(),
                count(NdRange::new([64, 64]).local([32, 16])).launch_with_event(),
                count(NdRange::new([4, 4]).local([2, 0])).launch_with_event(),
                count(NdRange { dispatch_dimensions: 4, ..one() }).launch_with_event(),
                count(NdRange::new([1 << 16, 1 << 16])).launch_with_event(),
                count(one()).after(&[stale, live]).launch_with_event(),
                count(one()).after(&[sg.splat(5000)]).launch_with_event(),
                sg.enqueue_marker(&[]),
                locals(4, 0).launch_with_event(),
                // It would fit, but for the rounding of the second buffer's start.
                locals(1, 65_535).launch_with_event(),
                locals(64, 65_472).launch(),
            ];
            sg.release_event(live);
            for (at, result) in (0..).zip(results) {
                assert!(!sg.any(sg.is_valid_event(result.event)));
                sg.store(args.out, at, result.status().bitcast());
            }
        }
        WAIT = |sg, args| {
            let failing = child!(sg, FAIL, NoWait, one(), args.out, 0, 0).launch_with_event().event;
            child!(sg, COUNT, NoWait, one(), args.out, 20, 0).after(&[failing]).launch();
            sg.release_event(failing);
        }
    }
    let out = run(&WAIT, 1, [0, 0]);
    let codes = Vec::from_iter(out[..12].iter().map(|&code| code as i32));
    assert_eq!(codes, [-160, -160, -160, -160, -160, -160, -57, -57, -57, -51, -5, 0]);
    assert_eq!((out[99], out[20]), (0, 1), "no failed child ran, and none held its parent's event open");
}

#[test]
fn the_default_queue_holds_212_commands_and_empties_with_each_pass() {
    kernels! {
        FLOOD = |sg, args| {
            child!(sg.when(sg.splat(args.b).gt(0)), FLOOD, WaitKernel, one(), args.out, args.a + 2, 0).launch();
            let mut status = 0;
            while status == 0 {
                status = sg.broadcast(child!(sg, COUNT, WaitKernel, one(), args.out, args.a, 0).launch().status(), 0);
            }
            sg.store(args.out, args.a + 1, status as u32);
        }
    }
    let out = |again| {
        let (_, out, outcome) = launch(Options::checked(), QueueOptions::default(), &FLOOD, 1, [0, again]);
        outcome.map(|()| out[..4].to_vec()).unwrap()
    };
    let full = Code::DeviceQueueFull as u32;
    assert_eq!((out(0), out(1)), (vec![212, full, 0, 0], vec![211, full, 212, full]));
}

#[test]
fn events_run_out_and_are_used_again_one_at_a_time() {
    kernels! {
        HOARD = |sg, args| {
            let events = Vec::from_iter((0..MAX_EVENTS).map(|_| sg.create_user_event()));
            sg.capture_profiling(events[5], args.out.cast(), 8);
            sg.store(args.out, 0, sg.create_user_event());
            sg.store(args.out, 1, child!(sg, COUNT, NoWait, one(), args.out, 4, 0).launch_with_event().status().bitcast());
            [5, 900].into_iter().for_each(|at| sg.release_event(events[at]));
            for at in 2..4 {
                sg.store(args.out, at, child!(sg, COUNT, NoWait, one(), args.out, 4, 0).launch_with_event().event);
            }
            events.into_iter().for_each(|event| sg.release_event(event));
        }
    }
    let out = run(&HOARD, 1, [0, 0]);
    assert_eq!(out[..5], [u32::MAX, Code::EventAllocationFailure as u32, 5, 900, 2]);
    assert_eq!(out[16..20], [0; 4], "an event that is used again forgets its profiling address");
}

fn commands_by_pass(kernel: &skc_sim::Kernel, scalars: [u32; 2]) -> Vec<usize> {
    let (machine, _, outcome) = launch(Options::checked(), QueueOptions::default(), kernel, 1, scalars);
    outcome.unwrap();
    let mut passes = Vec::from_iter(machine.family().children.iter().map(|child| child.start.unwrap().pass));
    passes.sort_unstable();
    passes.chunk_by(|a, b| a == b).map(<[u32]>::len).collect()
}

#[test]
fn a_pass_takes_61_walkers_and_128_markers() {
    kernels! {
        KERNELS = |sg, args| {
            let range = [one(), NdRange::new([10]).local([4]), NdRange::new([3, 3, 3]).local([2, 2, 2])][args.b as usize];
            (0..args.a).for_each(|_| _ = child!(sg, COUNT, NoWait, range, args.out, 0, 0).launch());
        }
        MARKERS = |sg, args| {
            let user = sg.create_user_event();
            (0..args.a).for_each(|_| sg.release_event(sg.enqueue_marker(&[user]).event));
            sg.set_user_event_status(user, 0);
            sg.release_event(user);
        }
    }
    assert_eq!(commands_by_pass(&KERNELS, [130, 0]), [61, 61, 8]);
    assert_eq!(commands_by_pass(&KERNELS, [61, 1]), [30, 30, 1]);
    assert_eq!(commands_by_pass(&KERNELS, [15, 2]), [7, 7, 1]);
    assert_eq!(commands_by_pass(&MARKERS, [300, 0]), [128, 128, 44]);
}

#[test]
fn a_long_family_reuses_storage_and_stack_in_the_smallest_queue() {
    kernels! {
        // Each generation parks a command behind a user event, which its successor sets.
        RELAY = |sg, args| {
            if args.a > 0 {
                let user = sg.create_user_event();
                child!(sg, RELAY, WaitKernel, one(), args.out, args.a - 1, 0).after(&[user]).launch();
                child!(sg, SET, WaitKernel, one(), args.out, user, 0).launch();
            }
        }
        SET = |sg, args| {
            sg.atomic_add(args.out, 0, 1);
            sg.set_user_event_status(sg.splat(args.a), 0);
            sg.release_event(sg.splat(args.a));
        }
    }
    let (_, out, outcome) =
        launch(Options::checked(), QueueOptions { bytes: 1, ..Default::default() }, &RELAY, 1, [3000, 0]);
    assert_eq!(outcome.map(|()| out[0]).unwrap(), 3000);
}

#[test]
fn runaway_recursion_ends_in_a_finding() {
    kernels! {
        RECURSE = |sg, args| {
            let child = child!(sg, RECURSE, NoWait, NdRange::new([args.a]), args.out, args.a, args.b).launch();
            if args.b == 1 {
                child.status();
            }
        }
    }
    let cases =
        [([1, 0], Kind::NoProgress), ([2, 0], Kind::IgnoredEnqueueFailure), ([2, 1], Kind::NoProgress)];
    for (scalars, kind) in cases {
        assert_eq!(findings(Options::fast(), &RECURSE, 1, scalars)[0].kind, kind);
    }
    assert_eq!(findings(Options::checked().seeded(1), &RECURSE, 1, [1, 0])[0].kind, Kind::NoProgress);
}
