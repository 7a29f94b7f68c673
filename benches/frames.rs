//! Whole frames beside resvg, each kernel's share of one, and exploration.
//!
//! The drawings are the built-in one and the files in `SKC_DRAWINGS`, a list like `PATH`. With
//! `SKC_DEVICE` set, that OpenCL device is timed too.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use resvg::tiny_skia::{Pixmap, Transform};
use skc::Drawing;
use skc::device::opencl::adapters;
use skc::device::{Command, Device, Event, Model, OpenCl, Queue, Result};
use skc::host::{Config, Context};
use skc::sim::{Explorer, Machine, Options, Search};

const WIDTH: u32 = 1600;

/// Each file's name and bytes.
fn files() -> Vec<(String, Vec<u8>)> {
    let paths =
        std::env::var_os("SKC_DRAWINGS").map_or(Vec::new(), |list| std::env::split_paths(&list).collect());
    paths
        .iter()
        .map(|path| (path.file_stem().unwrap().display().to_string(), std::fs::read(path).unwrap()))
        .collect()
}

fn devices() -> Vec<(&'static str, Box<dyn Device>)> {
    let models = [
        ("fast", Options::fast()),
        ("fast-1-thread", Options { threads: 1, ..Options::fast() }),
        ("checked", Options::checked()),
    ];
    let mut devices = Vec::from_iter(
        models.map(|(name, options)| (name, Box::new(Model::new(options)) as Box<dyn Device>)),
    );
    if let Ok(selector) = std::env::var("SKC_DEVICE") {
        let adapter =
            adapters().into_iter().find(|adapter| adapter.matches(&selector)).expect("no such device");
        devices.push(("opencl", Box::new(OpenCl::open(&adapter, Default::default()).unwrap())));
    }
    devices
}

fn frames(criterion: &mut Criterion) {
    let read = |(name, bytes): (String, Vec<u8>)| (name, skc::svg::read(&bytes).unwrap(), Some(bytes));
    for (name, drawing, bytes) in
        [("built-in".into(), Drawing::built_in(), None)].into_iter().chain(files().into_iter().map(read))
    {
        let (mut group, mut image) =
            (criterion.benchmark_group(format!("frame/{name}")), drawing.image(Some(WIDTH)).unwrap());
        group.sampling_mode(SamplingMode::Flat);
        for (name, mut device) in devices() {
            let mut context = Context::new(&mut *device, Config::default()).unwrap();
            group.bench_function(name, |bencher| {
                bencher.iter(|| drawing.draw(&mut context, &mut image).unwrap())
            });
        }
        if let Some(bytes) = bytes {
            let tree =
                resvg::usvg::Tree::from_data(&bytes, &Default::default(), &Default::default()).unwrap();
            let mut pixmap = Pixmap::new(image.width(), image.height()).unwrap();
            let scale = Transform::from_scale(
                WIDTH as f32 / drawing.size[0],
                image.height() as f32 / drawing.size[1],
            );
            group.bench_function("resvg", |bencher| {
                bencher.iter(|| {
                    pixmap.data_mut().fill(0);
                    resvg::render(&tree, scale, &mut pixmap.as_mut());
                });
            });
        }
    }
}

/// Each kernel's launches in a frame of the built-in drawing, which uses them all.
fn kernels(criterion: &mut Criterion) {
    let (drawing, times) = (Drawing::built_in(), RefCell::default());
    let mut image = drawing.image(Some(WIDTH)).unwrap();
    for (name, device) in devices() {
        let (mut group, mut timed) =
            (criterion.benchmark_group(format!("kernel/{name}")), Timed { device, times: &times });
        group.sampling_mode(SamplingMode::Flat);
        for kernel in skc::kernels::all() {
            let mut measure = |frames: u64| {
                times.borrow_mut().clear();
                for _ in 0..frames {
                    drawing
                        .draw(&mut Context::new(&mut timed, Config::default()).unwrap(), &mut image)
                        .unwrap();
                }
                times.borrow()[kernel.name()]
            };
            group.bench_function(kernel.name(), |bencher| bencher.iter_custom(&mut measure));
        }
    }
}

/// Twenty schedules of a drawing of ten small paths, on every core.
fn schedules(criterion: &mut Criterion) {
    let dot = |at: u32| {
        format!(r#"<circle cx="{}" cy="{}" r="9" fill-opacity=".7"/>"#, 10 + 8 * at, 10 + 37 * at % 80)
    };
    let svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="100" height="100">{}</svg>"#,
        String::from_iter((0..10).map(dot))
    );
    let drawing = skc::svg::read(svg.as_bytes()).unwrap();
    let draw = |machine: &mut Machine| {
        let mut image = drawing.image(None)?;
        drawing
            .draw(&mut Context::new(&mut Model::on(machine), Config::default())?, &mut image)
            .map(|()| image)
    };
    let mut group = criterion.benchmark_group("explore");
    group.throughput(Throughput::Elements(20));
    group.bench_function("ten-paths", |bencher| {
        bencher.iter(|| Explorer::new(Search::Seeds(0..20)).run(draw).unwrap())
    });
}

/// Adds up the device's time for each kernel.
struct Timed<'a> {
    device: Box<dyn Device>,
    times: &'a RefCell<HashMap<String, Duration>>,
}

impl skc::device::wrapper::Wrapper for Timed<'_> {
    fn inner(&self) -> &dyn Device {
        &*self.device
    }

    fn inner_mut(&mut self) -> &mut dyn Device {
        &mut *self.device
    }

    fn enqueue(&mut self, queue: Queue, command: Command, waits: &[Event]) -> Result<Event> {
        let kernel =
            if let Command::Launch(launch) = &command { Some(launch.kernel.name().into()) } else { None };
        let event = self.device.enqueue(queue, command, waits)?;
        if let Some(kernel) = kernel {
            *self.times.borrow_mut().entry(kernel).or_default() += self.device.wait(event)?;
        }
        Ok(event)
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    targets = frames, kernels, schedules
}
criterion_main!(benches);
