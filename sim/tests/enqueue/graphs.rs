//! A property over random graphs of commands and events.

use skc_sim::enqueue::*;
use skc_sim::{Kind, Mode, Options, Subgroup};

use crate::{Args, bytes::live_events, launch, one};

/// The words of `out`: a clock, then each node's runs and the time at which it ran.
const CLOCK: u32 = 0;
const MAX_NODES: u32 = 90;

#[derive(PartialEq)]
enum Sort {
    Kernel,
    /// Its time is that of a grandchild, which its event must cover.
    Nested,
    Marker,
    /// A user event, which a kernel sets once the node's own events allow.
    User,
}

struct Node {
    sort: Sort,
    flag: Flag,
    waits: Vec<usize>,
}

fn graph(seed: u32) -> Vec<Node> {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let node = |random: &mut fastrand::Rng, at: usize| {
        let waits = Vec::from_iter((0..random.usize(..4).min(at)).map(|_| random.usize(..at)));
        let sorts = [Sort::Kernel, Sort::Nested, Sort::User, Sort::Marker];
        let sort = sorts.into_iter().nth(random.usize(..3 + waits.len().min(1))).unwrap();
        Node { sort, flag: Flag::ALL[random.usize(..3)], waits }
    };
    (0..random.u32(1..MAX_NODES) as usize).map(|at| node(&mut random, at)).collect()
}

fn stamp<M: Mode>(sg: Subgroup<M>, args: Args) {
    sg.atomic_add(args.out, 1 + 2 * args.a, 1);
    sg.store(args.out, 2 + 2 * args.a, sg.atomic_add(args.out, CLOCK, 1));
}

kernels! {
    STAMP = |sg, args| { stamp(sg, args) }
    NESTED = |sg, args| { child!(sg, STAMP, Flag::NoWait, one(), args.out, args.a, 0).launch(); }
    SETTER = |sg, args| {
        stamp(sg, args);
        sg.set_user_event_status(sg.splat(args.b), 0);
        sg.release_event(sg.splat(args.b));
    }
    // With `b` set it forgets the wait lists, which the property must notice.
    BUILD = |sg, args| {
        let mut events = Vec::new();
        for (at, node) in (0u32..).zip(graph(args.a)) {
            let waits = Vec::from_iter(node.waits.iter().map(|&wait| events[wait]));
            let begin = |kernel, user| child!(sg, kernel, node.flag, one(), args.out, at, user).after(if args.b == 0 { &waits } else { &[] });
            events.push(match node.sort {
                Sort::Kernel => begin(STAMP, sg.splat(0)).launch_with_event().event,
                Sort::Nested => begin(NESTED, sg.splat(0)).launch_with_event().event,
                Sort::Marker => sg.enqueue_marker(&waits).event,
                Sort::User => {
                    let user = sg.create_user_event();
                    sg.retain_event(user);
                    begin(SETTER, user).launch();
                    user
                }
            });
        }
        events.into_iter().for_each(|event| sg.release_event(event));
    }
}

fn holds(seed: u32, forgets: bool) -> bool {
    let options = [Options::checked(), Options::fast()][seed as usize % 2].seeded((seed / 2).into());
    let (mut machine, out, outcome) =
        launch(options, QueueOptions::default(), &BUILD, 1, [seed, forgets.into()]);
    assert!(!matches!(&outcome, Err(skc_sim::Error::Findings(found)) if found[0].kind == Kind::Panic));
    let mut done_at = Vec::new();
    let is_in_order = graph(seed).iter().zip(out[1..].chunks(2)).all(|(node, seen)| {
        let ready = node.waits.iter().map(|&wait| done_at[wait]).max().unwrap_or(0);
        done_at.push(if node.sort == Sort::Marker { ready } else { seen[1] + 1 });
        if node.sort == Sort::Marker { seen[0] == 0 } else { seen[0] == 1 && seen[1] >= ready }
    });
    outcome.is_ok() && is_in_order && live_events(&mut machine) == 0
}

#[test]
fn each_command_runs_once_after_all_it_waits_for_and_the_pool_ends_empty() {
    (0..400).for_each(|seed| assert!(holds(seed, false), "seed {seed}"));
    assert!((0..20).any(|seed| !holds(seed, true)));
}
