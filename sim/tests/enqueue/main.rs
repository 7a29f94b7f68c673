//! Device-side enqueue, through the machine's public interface.

use skc_sim::enqueue::{MAX_QUEUE_BYTES, NdRange, QueueOptions};
use skc_sim::{Error, Finding, Global, Grid, Kernel, Machine, Options, arguments};

arguments! {
    struct Args {
        out: Global<u32>,
        a: u32,
        b: u32,
    }
}

/// Kernels of width 8 with a closure's syntax. They take [`Args`] unless they name another struct.
macro_rules! kernels {
    ($($name:ident = |$sg:ident, $args:ident $(: $type:ident)?| $body:block)*) => {$(
        kernels!(@one $name, $sg, $args, $($type,)? Args, $body);
    )*};
    (@one $name:ident, $sg:ident, $args:ident, $type:ident, $(Args,)? $body:block) => {
        const $name: skc_sim::Kernel = {
            fn body<M: skc_sim::Mode>($sg: skc_sim::Subgroup<M>, $args: $type) $body
            skc_sim::kernel!(body, $type, width = 8).variant(stringify!($name), 0).enqueuing()
        };
    };
}

/// Begins an enqueue of a kernel that takes [`Args`].
macro_rules! child {
    ($sg:expr, $kernel:expr, $flag:expr, $range:expr, $out:expr, $a:expr, $b:expr) => {
        $sg.enqueue(&$kernel, $flag, $range).buffer($out).scalar($a).scalar($b)
    };
}

mod bytes;
mod faults;
mod graphs;
mod limits;
mod scenarios;

const WORDS: usize = 4096;

fn one() -> NdRange {
    NdRange::new([1])
}

/// Launches so many work-items over zeroed words. Returns the machine, those words, and how it ended.
fn launch(
    options: Options,
    queue: QueueOptions,
    kernel: &Kernel,
    items: u32,
    [a, b]: [u32; 2],
) -> (Machine, Vec<u32>, Result<(), Error>) {
    let mut machine = Machine::new(options);
    let (_, out) = (machine.create_device_queue(queue).unwrap(), machine.upload(&[0u32; WORDS]));
    let grid = Grid::linear(items.div_ceil(16), items.min(16));
    let outcome = machine.launch(kernel, grid, &[out.into(), a.into(), b.into()]);
    let words = machine.read(out).to_vec();
    (machine, words, outcome)
}

fn schedules() -> impl Iterator<Item = Options> {
    let seeded = (0..4).map(|seed| Options::checked().seeded(seed));
    [Options::checked(), Options::fast(), Options::fast().seeded(5)].into_iter().chain(seeded)
}

/// Runs a family that must be clean, and give the same under every schedule.
#[track_caller]
fn run(kernel: &Kernel, items: u32, scalars: [u32; 2]) -> Vec<u32> {
    let queue = QueueOptions { bytes: MAX_QUEUE_BYTES / 64, ..QueueOptions::default() };
    let words = |options| {
        let (machine, words, outcome) = launch(options, queue, kernel, items, scalars);
        outcome.unwrap();
        assert_eq!(machine.family().status, 0);
        words
    };
    let mut results = Vec::from_iter(schedules().map(words));
    results.dedup();
    assert_eq!(results.len(), 1, "the schedules disagree");
    results.remove(0)
}

#[track_caller]
fn findings(options: Options, kernel: &Kernel, items: u32, scalars: [u32; 2]) -> Vec<Finding> {
    match launch(options, QueueOptions::default(), kernel, items, scalars).2 {
        Err(Error::Findings(findings)) => findings,
        other => other.map(|()| Vec::new()).unwrap(),
    }
}
