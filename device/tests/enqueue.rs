//! Host queues above the model's device queue.

use std::sync::Arc;

use skc_device::{Command, Descriptor, Device, Error, Launch, Model, Program, Shaper};
use skc_sim::enqueue::{Flag, NdRange};
use skc_sim::{Global, Kernel, Kind, Mode, Options, Subgroup, arguments, kernel};

arguments! {
    struct Args {
        words: Global<u32>,
        at: u32,
        levels: u32,
    }
}

/// Only the last generation touches memory: it doubles a word, and adds one.
fn delegate<M: Mode>(sg: Subgroup<M>, Args { words, at, levels }: Args) {
    let sg = sg.leader();
    match levels {
        0 => sg.store(words, at, sg.load(words, at) * 2 + 1),
        _ => {
            _ = sg
                .enqueue(&DELEGATE, Flag::NoWait, NdRange::new([1]))
                .buffer(words)
                .scalar(at)
                .scalar(levels - 1)
                .launch()
        }
    }
}
const DELEGATE: Kernel = kernel!(delegate, Args, width = 8).enqueuing();

/// Four queues each launch twice, on the word that `word_of` gives them.
fn run(seed: u64, word_of: fn(u32) -> u32) -> Result<[u32; 4], Error> {
    let kernel =
        Arc::new(Descriptor::new(DELEGATE, &Arc::new(Program::new("none", "", &[])), Shaper::PerSubgroup));
    let mut model = Model::new(Options::checked().seeded(seed));
    let (words, own) = (model.create_buffer("words", 4)?, model.create_queue()?);
    let (ready, mut ends) = (model.enqueue(own, Command::upload(words, vec![0, 1, 2, 3]), &[])?, Vec::new());
    for at in 0..4 {
        let queue = model.create_queue()?;
        for levels in [3, 1] {
            let launch = Launch::new(&kernel, 1, [words.into(), word_of(at).into(), levels.into()]);
            ends.push(model.enqueue(queue, Command::Launch(launch), &[ready])?);
        }
    }
    ends.into_iter().try_for_each(|end| model.wait(end).map(drop))?;
    let mut after = [0; 4];
    model.read(own, words, 0, &mut after).map(|()| after)
}

#[test]
fn four_host_queues_share_it_and_each_waits_for_all_descendants() {
    (0..8).for_each(|seed| assert_eq!(run(seed, |queue| queue).unwrap(), [3, 7, 11, 15]));
}

#[test]
fn a_missing_wait_between_descendants_is_found() {
    std::assert_matches!(run(0, |_| 0), Err(Error::Findings(found)) if found[0].kind == Kind::MissingWait);
}
