//! The model as a device: queues, events and observed launches.

use std::sync::Arc;

use skc_device::{Command, Descriptor, Device, Error, Launch, Model, Patch, Program, Run, Shaper};
use skc_sim::{Global, Mode, Options, Subgroup, arguments, kernel};

arguments! {
    struct Args {
        data: Global<u32>,
    }
}

/// Words 0 to 7 are read and then written, 8 to 15 only written, and 16 is a counter.
fn double<M: Mode>(sg: Subgroup<M>, args: Args) {
    sg.store_row(args.data, 0, sg.load_row(args.data, 0) * 2);
    sg.store_row(args.data, 8, 7);
    sg.when(sg.lane().eq(2)).atomic_add(args.data, 16, 5);
}

fn descriptor() -> Arc<Descriptor> {
    let program = Arc::new(Program::new("double.cl", "", &[]));
    Arc::new(Descriptor::new(kernel!(double, Args, width = 8), &program, Shaper::PerLane))
}

/// Two queues fill one word. Returns the value that stays.
fn race(seed: u64, waits: bool) -> u32 {
    let mut model = Model::new(Options::fast().seeded(seed));
    let (buffer, queues) =
        (model.create_buffer("word", 1).unwrap(), [(); 2].map(|()| model.create_queue().unwrap()));
    let fill = |value| Command::Fill { buffer, offset: 0, len: 1, value };
    let first = model.enqueue(queues[0], fill(1), &[]).unwrap();
    // An empty launch is skipped, but passes its wait list on.
    let empty = Command::Launch(Launch::new(&descriptor(), 0, [buffer.into()]));
    model.enqueue(queues[1], empty, &Vec::from_iter(waits.then_some(first))).unwrap();
    let second = model.enqueue(queues[1], fill(2), &[]).unwrap();
    model.wait(second).unwrap();
    let mut word = [0];
    model.read(queues[0], buffer, 0, &mut word).unwrap();
    word[0]
}

#[test]
fn a_missing_wait_shows_under_some_seed() {
    assert!((0..32).all(|seed| race(seed, true) == 2));
    assert!((0..32).any(|seed| race(seed, false) == 1));
}

/// Fills the counter on one queue, and on another launches a kernel that uses the words from 0 to 16.
fn fill_beside_launch(seed: u64, offset: u32, order: &str) -> skc_device::Result<()> {
    let mut model = Model::new(Options::checked().seeded(seed));
    let (buffer, queues) = (model.create_buffer("data", 99)?, [model.create_queue()?, model.create_queue()?]);
    let uploaded = model.enqueue(queues[0], Command::upload(buffer, vec![1; 99]), &[])?;
    let filled = model.enqueue(queues[0], Command::Fill { buffer, offset, len: 1, value: 0 }, &[])?;
    if order == "host" {
        model.wait(filled)?;
    }
    let launch = Command::Launch(Launch::new(&descriptor(), 8, [buffer.into()]));
    let launched = model.enqueue(queues[1], launch, &[if order == "event" { filled } else { uploaded }])?;
    model.wait(launched).and(model.wait(filled)).map(drop)
}

#[test]
fn checked_mode_reports_a_missing_wait_under_every_seed() {
    for seed in 0..16 {
        let Err(Error::Findings(found)) = fill_beside_launch(seed, 16, "none") else { panic!("seed {seed}") };
        let mut sides = [found[0].at, found[0].related[0].actor].map(|actor| (actor.kernel, actor.lane));
        sides.sort();
        assert_eq!((found[0].kind, sides), (skc_sim::Kind::MissingWait, [("a fill", 0), ("double", 2)]));
        assert!(found[0].to_string().contains("data[16]") && found[0].to_string().contains("Command::Fill"));
        for (offset, order) in [(16, "event"), (16, "host"), (17, "none")] {
            fill_beside_launch(seed, offset, order).unwrap();
        }
    }
}

#[test]
fn a_read_on_another_queue_is_a_missing_wait_too() {
    let mut model = Model::new(Options::checked());
    let (buffer, queues) =
        (model.create_buffer("word", 1).unwrap(), [(); 2].map(|()| model.create_queue().unwrap()));
    let written = model.enqueue(queues[0], Command::upload(buffer, vec![1]), &[]).unwrap();
    model.read(queues[1], buffer, 0, &mut [0]).unwrap();
    std::assert_matches!(model.wait(written), Err(Error::Findings(_)));
}

#[test]
fn an_observed_launch_tells_what_it_wrote_and_what_its_atomics_returned() {
    let mut model = Model::new(Options::checked());
    let (buffer, queue) = (model.create_buffer("data", 100).unwrap(), model.create_queue().unwrap());
    model.enqueue(queue, Command::upload(buffer, vec![3; 100]), &[]).unwrap();
    let seen = model.observe(&Launch::new(&descriptor(), 8, [buffer.into()]), None).unwrap();
    assert_eq!(seen.written, [Patch::at(0, [vec![6; 8], vec![7; 8], vec![8]].concat())]);
    assert_eq!(seen.fresh, [[Run { start: 8, len: 8 }]]);
    let calls = seen.atomics.unwrap();
    assert_eq!(
        Vec::from_iter(calls.iter().map(|call| (call.item, call.word, call.operand, call.result))),
        [(2, 16, 5, 3)]
    );
}

#[test]
fn impossible_commands_are_errors() {
    let mut model = Model::new(Options::fast());
    let (buffer, queue) = (model.create_buffer("data", 4).unwrap(), model.create_queue().unwrap());
    let commands = [
        Command::upload(buffer, vec![0; 5]),
        Command::Fill { buffer, offset: u32::MAX, len: 2, value: 0 },
        Command::Copy { from: (buffer, 0), to: (buffer, 2), len: 2 },
        Command::Launch(Launch::new(&descriptor(), 8, [1.into()])),
    ];
    for command in commands {
        std::assert_matches!(model.enqueue(queue, command, &[]), Err(Error::Invalid(_)));
    }
    std::assert_matches!(model.create_buffer("none", 0), Err(Error::Invalid(_)));
    model.release_buffer(buffer).unwrap();
    std::assert_matches!(model.read(queue, buffer, 0, &mut [0]), Err(Error::Invalid(_)));
}

#[test]
fn a_header_is_written_into_a_program_once() {
    let program = Program::new(
        "a\".cl",
        "#include \"x.h\"\r\n#include \"x.h\"\n#include \"y.h\"",
        &[("x.h", "int x;")],
    );
    let lines = [
        "#line 1 \"a_.cl\"",
        "#line 1 \"x.h\"",
        "int x;",
        "#line 2 \"a_.cl\"",
        "#line 3 \"a_.cl\"",
        "#include \"y.h\"",
    ];
    assert_eq!(Vec::from_iter(program.source.lines()), lines);
    assert!(!program.uses_header && Program::new("b.cl", "#include \"skc/subgroups.h\"", &[]).uses_header);
}
