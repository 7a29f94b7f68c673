//! A frame of the built-in drawing, each kernel's share of one, and exploration, for following changes.
//! With `SKC_DEVICE` set, that OpenCL device is timed too.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use skc::Drawing;
use skc::device::opencl::adapters;
use skc::device::{Device, Model, OpenCl};
use skc::host::{Config, Context};
use skc::sim::{Explorer, Machine, Options, Search};

const WIDTH: u32 = 1600;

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
    let (drawing, mut group) = (Drawing::built_in(), criterion.benchmark_group("frame"));
    let mut image = drawing.image(Some(WIDTH)).unwrap();
    group.sampling_mode(SamplingMode::Flat);
    for (name, mut device) in devices() {
        let mut context = Context::new(&mut *device, Config::default()).unwrap();
        group
            .bench_function(name, |bencher| bencher.iter(|| drawing.draw(&mut context, &mut image).unwrap()));
    }
}

/// Each kernel's launches in a frame of the built-in drawing, which uses them all.
fn kernels(criterion: &mut Criterion) {
    let drawing = Drawing::built_in();
    let mut image = drawing.image(Some(WIDTH)).unwrap();
    for (name, mut device) in devices() {
        let mut group = criterion.benchmark_group(format!("kernel/{name}"));
        group.sampling_mode(SamplingMode::Flat);
        for kernel in skc::kernels::all() {
            let mut frame = || {
                let mut context =
                    Context::new(&mut *device, Config { is_timed: true, ..Config::default() }).unwrap();
                drawing.draw(&mut context, &mut image).unwrap();
                context.take_times()[kernel.name()]
            };
            group.bench_function(kernel.name(), |bencher| {
                bencher.iter_custom(|frames| (0..frames).map(|_| frame()).sum())
            });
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

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    targets = frames, kernels, schedules
}
criterion_main!(benches);
