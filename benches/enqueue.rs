//! Children a second on the device queue: empty ones, in a tree that is 16 wide and 4 deep.

use std::time::Instant;

use skc::sim::enqueue::{Flag, MAX_QUEUE_BYTES, NdRange, QueueOptions};
use skc::sim::{Error, Grid, Input, Kernel, Machine, Mode, Options, Subgroup, arguments, kernel};

arguments! {
    struct Args {
        data: Input<u32>,
        levels: u32,
    }
}

#[inline(always)]
fn spread<M: Mode>(sg: Subgroup<M>, args: Args) {
    for _ in 0..if args.levels > 0 { 16 } else { 0 } {
        sg.enqueue(&SPREAD, Flag::WaitKernel, NdRange::new([1]))
            .buffer(args.data)
            .scalar(args.levels - 1)
            .launch();
    }
}
const SPREAD: Kernel = kernel!(spread, Args, width = 8).enqueuing();

fn main() -> Result<(), Error> {
    for (mode, options) in [("fast", Options::fast()), ("checked", Options::checked())] {
        let mut machine = Machine::new(options);
        machine.create_device_queue(QueueOptions { bytes: MAX_QUEUE_BYTES, ..QueueOptions::default() })?;
        let (data, mut rates) = (machine.create(1), Vec::new());
        for _ in 0..5 {
            let start = Instant::now();
            machine.launch(&SPREAD, Grid::linear(1, 1), &[data.into(), 4.into()])?;
            rates.push(machine.family().commands as f64 / start.elapsed().as_secs_f64());
        }
        rates.sort_by(f64::total_cmp);
        println!("{mode}: {:.0} of {} children a second", rates[2], machine.family().commands);
    }
    Ok(())
}
