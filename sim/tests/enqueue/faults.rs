//! Each finding, at its line, beside a look-alike that is clean.

use skc_sim::enqueue::*;
use skc_sim::{Error, Explorer, Global, Grid, Kernel, Kind, Local, Machine, Options, Search, arguments};

use crate::{Args, findings, launch, one, run, schedules};
use Flag::{NoWait, WaitKernel, WaitWorkGroup};

kernels! {
    SET = |sg, args| { sg.store(args.out, args.a, args.b) } // sets
    COPY = |sg, args| { sg.store(args.out, args.a, sg.load(args.out, args.b)) } // copies
}

/// The kernel has its fault if its first scalar is 1, and is clean if that is 0.
#[track_caller]
fn is_found(kernel: &Kernel, items: u32, kind: Kind, marker: &str) {
    let line =
        include_str!("faults.rs").lines().position(|line| line.ends_with(&format!("// {marker}"))).unwrap();
    let found = findings(Options::checked(), kernel, items, [1, 0]);
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| (it.kind, it.at.site.unwrap().line))),
        [(kind, line as u32 + 1)],
        "{found:#?}"
    );
    run(kernel, items, [0, 0]);
}

#[test]
fn a_leaked_and_an_over_released_event() {
    kernels! {
        LEAK = |sg, args| {
            let event = sg.create_user_event(); // leaks
            (0..1 - args.a).for_each(|_| sg.release_event(event));
        }
        TWICE = |sg, args| {
            let event = child!(sg, SET, NoWait, one(), args.out, 0, 0).launch_with_event().event;
            (0..1 + args.a).for_each(|_| sg.release_event(event)); // releases
        }
    }
    is_found(&LEAK, 1, Kind::EventLeak, "leaks");
    is_found(&TWICE, 1, Kind::EventOverRelease, "releases");
}

kernels! {
    BEHIND_USER = |sg, args| {
        let user = sg.create_user_event();
        let first = child!(sg, SET, NoWait, one(), args.out, 0, 7).after(&[user]).launch_with_event().event; // waits
        if args.b > 0 {
            let marker = sg.enqueue_marker(&[first]).event;
            child!(sg, SET, NoWait, one(), args.out, 1, 7).after(&[marker]).launch();
            sg.release_event(marker);
        }
        if args.a == 0 {
            sg.set_user_event_status(user, -(args.b as i32));
        }
        [user, first].into_iter().for_each(|event| sg.release_event(event));
    }
}

#[test]
fn a_command_behind_an_event_that_is_never_set() {
    is_found(&BEHIND_USER, 1, Kind::NeverRuns, "waits");
}

#[test]
fn a_failed_user_event_drops_all_behind_it_and_fails_the_parent() {
    assert!(findings(Options::fast(), &BEHIND_USER, 1, [0, 9])[0].message.contains("failed with status -9"));
    let mut machine = Machine::new(Options::checked());
    let out = machine.upload(&[0u32; 2]);
    machine.allow(Kind::NeverRuns);
    machine.launch(&BEHIND_USER, Grid::linear(1, 1), &[out.into(), 0.into(), 9.into()]).unwrap();
    assert_eq!((machine.family().status, machine.read(out)), (-9, &[0, 0][..]));
    assert!(
        machine.family().children.iter().all(|child| child.start.is_none())
            && crate::bytes::live_events(&mut machine) == 0
    );
}

#[test]
fn a_failure_that_nobody_reads() {
    kernels! {
        IGNORE = |sg, args| {
            let result = child!(sg, SET, NoWait, NdRange::new([0]), args.out, 0, 0).launch(); // fails
            if args.a == 0 {
                result.status();
            }
        }
    }
    is_found(&IGNORE, 1, Kind::IgnoredEnqueueFailure, "fails");
}

#[test]
fn a_captured_local_array() {
    arguments! {
        struct WithLocal {
            out: Global<u32>,
            a: u32,
            b: u32,
            own: Local<u32, 4>,
        }
    }
    kernels! {
        CAPTURE = |sg, args: WithLocal| {
            let child = sg.enqueue(&SET, NoWait, one()); // captures
            let child = if args.a == 1 { child.buffer(args.own) } else { child.buffer(args.out) };
            let status = child.scalar(0).scalar(args.b).launch().status();
            assert_eq!(sg.broadcast(status, 0), args.a as i32 * Code::EnqueueFailure as i32);
        }
    }
    is_found(&CAPTURE, 1, Kind::CapturedPointer, "captures");
}

#[test]
fn a_kernel_that_writes_into_the_queue_damages_a_canary() {
    kernels! {
        SCRIBBLE = |sg, args| {
            child!(sg, NOTHING, WaitKernel, one(), args.out, 0, 0).launch();
            sg.store(args.out, args.a, args.b);
            let status = child!(sg, NOTHING, WaitKernel, one(), args.out, 0, 0).launch().status();
            assert!(args.a > 0 || sg.broadcast(status, 0) == Code::InvalidQueue as i32);
        }
        NOTHING = |_sg, _args| {}
    }
    let outcome = |buffer: fn(DeviceQueue) -> skc_sim::Buffer, word: u32, value: u32| {
        let mut machine = Machine::new(Options::fast());
        let queue = machine.create_device_queue(QueueOptions { bytes: 1, ..Default::default() }).unwrap();
        machine.launch(&SCRIBBLE, Grid::linear(1, 1), &[buffer(queue).into(), word.into(), value.into()])
    };
    for (word, text) in [(0, "the queue's canary"), (1064 / 4 + 2, "a command's canary")] {
        let Err(Error::Findings(found)) = outcome(|queue| queue.commands, word, 1) else { panic!("{word}") };
        assert!(found[0].kind == Kind::DamagedCanary && found[0].message.contains(text), "{}", found[0]);
    }
    // Whatever a kernel writes there, the machine neither panics nor hangs.
    let buffers: [fn(DeviceQueue) -> skc_sim::Buffer; 3] =
        [|it| it.commands, |it| it.events, |it| it.reflection];
    for (buffer, word) in buffers.into_iter().flat_map(|buffer| (1..320).map(move |word| (buffer, word))) {
        for value in [0, 1, 1001, 1 << 31, u32::MAX] {
            let is_panic = |found: &[skc_sim::Finding]| found.iter().any(|it| it.kind == Kind::Panic);
            assert!(
                !matches!(outcome(buffer, word, value), Err(Error::Findings(found)) if is_panic(&found)),
                "{word} {value}"
            );
        }
    }
}

#[test]
fn races_follow_the_flags() {
    kernels! {
        // The first subgroup enqueues a copy of what subgroup `b` stores afterwards.
        LATE_STORE = |sg, args| {
            if sg.index() == 0 {
                child!(sg.leader(), COPY, Flag::ALL[args.a as usize], one(), args.out, 9, args.b).launch();
            }
            sg.leader().store(args.out, sg.index(), 5);
        }
        EARLY_STORE = |sg, args| {
            sg.leader().store(args.out, sg.index(), 5);
            if args.a == 0 {
                sg.group_barrier();
            }
            if sg.index() == 0 {
                child!(sg.leader(), COPY, NoWait, one(), args.out, 9, 1).launch();
            }
        }
    }
    for (flag, first_racy) in [(NoWait, 0), (WaitWorkGroup, 2), (WaitKernel, 4)] {
        for writer in 0..4 {
            let found = findings(Options::checked(), &LATE_STORE, 32, [flag as u32, writer]);
            assert_eq!(
                Vec::from_iter(found.iter().map(|it| it.kind)),
                vec![Kind::DataRace; usize::from(writer >= first_racy)]
            );
            assert!(
                found.iter().all(|it| it.at.kernel == "COPY" && it.related[0].actor.kernel == "LATE_STORE")
            );
        }
    }
    is_found(&EARLY_STORE, 16, Kind::DataRace, "copies");
}

#[test]
fn races_follow_the_events_down_to_grandchildren() {
    kernels! {
        DELEGATE = |sg, args| { child!(sg, SET, NoWait, one(), args.out, 0, 5).launch(); }
        SIBLINGS = |sg, args| {
            let first = child!(sg, DELEGATE, WaitKernel, one(), args.out, 0, 0).launch_with_event().event;
            child!(sg, COPY, WaitKernel, one(), args.out, 1, 0).after(&[first][..1 - args.a as usize]).launch();
            sg.release_event(first);
        }
    }
    is_found(&SIBLINGS, 1, Kind::DataRace, "sets");
}

#[test]
fn exploration_starts_a_child_as_early_as_its_flag_allows() {
    kernels! {
        // Atomics are no race, so only an early start shows the fault.
        PEEK = |sg, args| { sg.store(args.out, 1, sg.atomic_add(args.out, 0, 0)) }
        LUCKY = |sg, args| {
            if sg.index() == 0 {
                child!(sg.leader(), PEEK, Flag::ALL[args.a as usize], one(), args.out, 0, 0).launch();
            }
            sg.leader().when(sg.splat(sg.index()).eq(args.b)).atomic_add(args.out, 0, 1);
        }
    }
    for (flag, adder, relies_on_luck) in
        [(NoWait, 0, true), (WaitWorkGroup, 1, false), (WaitWorkGroup, 2, true), (WaitKernel, 2, false)]
    {
        let scalars = [flag as u32, adder];
        assert_eq!(launch(Options::checked(), QueueOptions::default(), &LUCKY, 32, scalars).1[1], 1);
        let explored = Explorer::new(Search::Seeds(0..64)).run_comparing(
            |machine: &mut Machine| {
                let out = machine.upload(&[0u32; 2]);
                machine
                    .launch(&LUCKY, Grid::linear(2, 16), &[out.into(), scalars[0].into(), adder.into()])
                    .map(|()| machine.read(out)[1])
            },
            |first, other| (first != other).then(|| "the child saw another count".into()),
        );
        assert_eq!(explored.is_err(), relies_on_luck, "{flag:?} {adder}");
    }
}

#[test]
fn fences_around_atomics_order_two_launches() {
    kernels! {
        // Bit 0 of `a` leaves out this fence, and bit 1 the parent's. A grandchild does the reading if `b` says so.
        READER = |sg, args| {
            if sg.broadcast(sg.atomic_add(args.out, 2, 0), 0) > 0 {
                (args.a & 1 == 0).then(|| sg.fence());
                match args.b {
                    0 => sg.store(args.out, 1, sg.load(args.out, 0)),
                    _ => _ = child!(sg, COPY, NoWait, one(), args.out, 1, 0).launch(),
                }
            }
        }
        WRITER = |sg, args| {
            child!(sg, READER, NoWait, one(), args.out, args.a, args.b).launch();
            sg.store(args.out, 0, 7);
            (args.a & 2 == 0).then(|| sg.fence());
            sg.atomic_add(args.out, 2, 1);
        }
    }
    for (missing, delegates) in (0..3).flat_map(|missing| [(missing, 0), (missing, 1)]) {
        let kinds = |options| {
            Vec::from_iter(findings(options, &WRITER, 1, [missing, delegates]).iter().map(|it| it.kind))
        };
        assert_eq!(kinds(Options::checked()), vec![Kind::DataRace; usize::from(missing > 0)]);
        assert!(missing > 0 || schedules().all(|options| kinds(options).is_empty()));
    }
}
