//! A stream compaction of your own: explore it on the model, record it, and replay it on a real device.
//!
//! `cargo run --example compaction`

use std::error::Error;
use std::sync::Arc;

use skc_device::{Command, Descriptor, Device, Launch, Meaning, Model, OpenCl, Program, Shaper, opencl};
use skc_sim::{Explorer, Global, Input, Machine, Mode, Options, Search, Subgroup, arguments, kernel};
use skc_traces::{Catalog, Mode as Replay, Recorder, Verdict, replay};

arguments! {
    struct Args {
        values: Input<u32>,
        count: u32,
        kept: Global<u32>,
        total: Global<u32>,
    }
}

/// Appends the values that are not zero to `kept`, with one atomic for each subgroup.
#[inline(always)]
fn compact<M: Mode>(sg: Subgroup<M>, args: Args) {
    let valid = sg.global_id(0).lt(args.count);
    let value = valid.select(sg.when(valid).load(args.values, sg.global_id(0)), 0);
    let rank = sg.scan_inclusive_add(value.ne(0).select(1, 0));
    let wanted = sg.broadcast(rank, 7);
    let first = sg.broadcast(sg.leader().atomic_add(args.total, 0, wanted), 0);
    sg.when(value.ne(0)).store(args.kept, rank + first - 1, value);
}

/// The port and its twin. Subgroups append in any order, so only the set of kept values is compared.
fn descriptor() -> Arc<Descriptor> {
    let twin = Arc::new(Program::new("compact.cl", include_str!("compact.cl"), &[]));
    let any_order = Meaning::new(&["kept"], |both| both.unordered::<1>("kept"));
    Arc::new(
        Descriptor::new(kernel!(compact, Args, width = 8, group = 8), &twin, Shaper::PerLane)
            .with_meaning(any_order),
    )
}

fn input() -> Vec<u32> {
    (0..1001).map(|index| if index % 7 < 3 { 0 } else { index }).collect()
}

/// Runs the kernel on any device, and returns the kept values, sorted.
fn run(device: &mut dyn Device) -> skc_device::Result<Vec<u32>> {
    let (queue, count) = (device.create_queue()?, input().len() as u32);
    let (values, kept) = (device.create_buffer("values", count)?, device.create_buffer("kept", count)?);
    let total = device.create_buffer("total", 1)?;
    device.enqueue(queue, Command::upload(values, input()), &[])?;
    device.enqueue(queue, Command::upload(total, vec![0]), &[])?;
    let launch = Launch::new(&descriptor(), count, [values.into(), count.into(), kept.into(), total.into()]);
    device.enqueue(queue, Command::Launch(launch), &[])?;

    let mut len = [0];
    device.read(queue, total, 0, &mut len)?;
    let mut result = vec![0; len[0] as usize];
    device.read(queue, kept, 0, &mut result)?;
    result.sort_unstable();
    Ok(result)
}

fn main() -> Result<(), Box<dyn Error>> {
    let explored =
        Explorer::new(Search::Seeds(0..100)).run(|machine: &mut Machine| run(&mut Model::on(machine)))?;
    println!("clean, with the same values under {} schedules", explored.schedules);

    let mut model = Model::new(Options::checked().seeded(1));
    let mut recorder = Recorder::new(&mut model, Vec::new(), 1)?;
    assert_eq!(run(&mut recorder)?, Vec::from_iter(input().into_iter().filter(|&value| value != 0)));
    let trace = recorder.finish()?;

    let mut device: Box<dyn Device> = match opencl::adapters().first() {
        Some(adapter) => Box::new(OpenCl::open(adapter, Default::default())?),
        None => Box::new(Model::new(Options::checked().seeded(2))),
    };
    for mode in [Replay::Free, Replay::Pinned] {
        let options = skc_traces::Options { mode, ..Default::default() };
        let report = replay(&trace[..], &mut *device, &Catalog::new(vec![descriptor()], 1), None, &options)?;
        println!("{mode:?} replay on {}: {:?}", device.name(), report.verdict());
        assert_eq!(report.verdict(), Verdict::Pass, "{:?}", report.first_mismatch);
    }
    Ok(())
}

#[test]
fn it_explores_records_and_replays() {
    main().unwrap();
}
