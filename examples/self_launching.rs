//! `fills_expand` counts the rasterize commands that it makes. Here that count sizes the `rasterize` launch
//! on the device, so the host need not know it or read it back.
//!
//! ```sh
//! cargo run --release --example self_launching -- family.skct
//! skc trace list family.skct
//! ```

use std::sync::{Arc, LazyLock};

use skc::Drawing;
use skc::crosscheck::{draw_and_release, record_on};
use skc::device::{self, Arg, Command, Descriptor, Device, Event, Launch, Model, Program, Queue, Shaper};
use skc::host::{Config, Image, Rasterizer};
use skc::kernels::{FILLS_EXPAND, RASTERIZE_ALL, layout::COUNTER_STATUS};
use skc::sim::enqueue::{Flag, NdRange};
use skc::sim::{Global, Input, Mode, Options, Subgroup, arguments, kernel};

arguments! {
    /// Those of `rasterize_all`, with `fills_expand`'s counter in place of the count.
    struct Args {
        counters: Global<u32>,
        bp_elems: Global<u32>,
        bp_ids: Input<u32>,
        bp_mask: u32,
        ttrks: Global<u32>,
        capacity: u32,
        fills: Input<u32>,
        cmds: Input<u32>,
        atomics: Input<u32>,
        each: u32,
    }
}

fn rasterize_counted<M: Mode>(sg: Subgroup<M>, args: Args) {
    let (count, rasterize) = (sg.load_uniform(args.atomics, 0), RASTERIZE_ALL.port.expect("it has a port"));
    if count > 0 {
        let child = sg.leader().enqueue(
            &rasterize,
            Flag::WaitKernel,
            NdRange::new([count.div_ceil(args.each) * rasterize.width]),
        );
        let child =
            child.buffer(args.counters).buffer(args.bp_elems).buffer(args.bp_ids).scalar(args.bp_mask);
        child
            .buffer(args.ttrks)
            .scalar(args.capacity)
            .buffer(args.fills)
            .buffer(args.cmds)
            .scalar(count)
            .scalar(args.each)
            .launch();
    }
}

static RASTERIZE_COUNTED: LazyLock<Arc<Descriptor>> = LazyLock::new(|| {
    let (port, no_twin) =
        (kernel!(rasterize_counted, Args, width = 8).enqueuing(), Arc::new(Program::new("none", "", &[])));
    Arc::new(Descriptor::new(port, &no_twin, Shaper::PerSubgroup).with_status("counters", COUNTER_STATUS))
});

/// Puts one subgroup of that kernel in place of each `rasterize_all`, whatever range the host gave it.
struct SelfLaunching<'a> {
    device: &'a mut dyn Device,
    count: Option<Arg>,
}

impl device::wrapper::Wrapper for SelfLaunching<'_> {
    fn inner(&self) -> &dyn Device {
        self.device
    }

    fn inner_mut(&mut self) -> &mut dyn Device {
        self.device
    }

    fn enqueue(&mut self, queue: Queue, mut command: Command, waits: &[Event]) -> device::Result<Event> {
        match &mut command {
            Command::Launch(launch) if Arc::ptr_eq(&launch.kernel, &FILLS_EXPAND) => {
                self.count = Some(launch.args[1])
            }
            Command::Launch(launch) if Arc::ptr_eq(&launch.kernel, &RASTERIZE_ALL) => {
                let at = RASTERIZE_ALL.signature.position("count").expect("it takes a count");
                launch.args.splice(at..=at, self.count);
                *launch = Launch::new(&RASTERIZE_COUNTED, 1, launch.args.clone());
            }
            _ => {}
        }
        self.device.enqueue(queue, command, waits)
    }
}

/// Draws on the checked model, in order. Returns the picture and the trace.
fn draw(launches_itself: bool) -> skc::Result<(Image, Vec<u8>)> {
    let mut drawing = Drawing::built_in();
    drawing.use_rasterizer(Rasterizer::All);
    let (mut image, mut trace) = (drawing.image(None)?, Vec::new());
    record_on(&mut Model::new(Options::checked()), None, &mut trace, |device| match launches_itself {
        true => draw_and_release(
            &drawing,
            &mut image,
            Config::default(),
            &mut SelfLaunching { device, count: None },
        ),
        false => draw_and_release(&drawing, &mut image, Config::default(), device),
    })?;
    Ok((image, trace))
}

/// The pool after each `prefix`, which holds the finished rasters.
fn rasters(trace: &[u8]) -> skc::Result<Vec<Vec<u32>>> {
    let (mut cursor, mut pools) = (skc::traces::Cursor::new(trace)?, Vec::new());
    while let Some(launch) = cursor.next_launch()? {
        if cursor.kernel(&launch).name() == "prefix" {
            pools.push(cursor.outcome(&launch).words("bp_elems").to_vec());
        }
    }
    Ok(pools)
}

/// Returns the trace with the children.
fn compare() -> skc::Result<Vec<u8>> {
    let [(usual_image, usual_trace), (image, trace)] = [draw(false)?, draw(true)?];
    let children: usize =
        skc::traces::list(&trace[..])?.launches.iter().map(|launch| launch.children.len()).sum();
    assert!(children > 0 && !rasters(&trace)?.is_empty());
    assert!(rasters(&trace)? == rasters(&usual_trace)? && image == usual_image);
    println!("the device launched rasterize {children} times, and the rasters and pixels are the same");
    Ok(trace)
}

fn main() -> skc::Result<()> {
    let trace = compare()?;
    Ok(std::env::args_os().nth(1).map_or(Ok(()), |path| std::fs::write(path, trace))?)
}

#[test]
fn the_rasters_are_the_same() {
    compare().unwrap();
}
