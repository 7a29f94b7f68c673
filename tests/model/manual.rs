//! The code and the options that the manual shows. `tests/outside/manual.rs` runs its commands.

use skc::launch_file::Settings;
use skc::sim::enqueue::{Flag, NdRange};
use skc::sim::{Global, Grid, Kernel, Local, Machine, Mode, Options, Subgroup, arguments, kernel};

use crate::common::{Folder, blocks_in, manual};

#[test]
fn every_block_of_rust_is_part_of_a_program_that_runs() {
    let bare = |code: &str| code.replace(|c: char| c.is_whitespace() || c == ',', "");
    let programs = [include_str!("../../examples/queue_allocator.rs"), include_str!("manual.rs")].map(bare);
    let blocks = Vec::from_iter(manual().iter().flat_map(|(_, page)| blocks_in(page, "rust")));
    assert!(blocks.len() >= 4);
    for block in blocks {
        assert!(programs.iter().any(|program| program.contains(&bare(&block))), "no program has\n{block}");
    }
}

#[test]
fn every_option_exists() {
    let commands = "crosscheck render record replay run explore devices kernels";
    let helps = format!(
        "for c in {commands}; do skc $c --help; done
        for c in list show watch extract shrink diff report; do skc trace $c --help; done"
    );
    let (helps, mut seen) = (Folder::new().sh(&helps).expect(0, "--json").out, 0);
    for (name, page) in manual() {
        let spans = page
            .split('`')
            .skip(1)
            .step_by(2)
            .filter(|span| span.starts_with("skc ") || span.starts_with("--"));
        let words = spans.flat_map(|span| span.split(|c: char| !c.is_ascii_alphanumeric() && c != '-'));
        // The last two are Oclgrind's.
        for option in
            words.filter(|word| word.starts_with("--") && !["--data-races", "--uninitialized"].contains(word))
        {
            assert!(
                [' ', '\n', '['].iter().any(|end| helps.contains(&format!("{option}{end}"))),
                "{name}: {option}"
            );
            seen += 1;
        }
    }
    assert!(seen > 50);
}

#[test]
fn the_toml_file_is_read() {
    let settings: Settings =
        toml::from_str(&blocks_in(include_str!("../../docs/opencl-c.md"), "toml")[0]).unwrap();
    assert_eq!(settings.allow.len(), 1);
}

#[test]
fn the_library_draws_a_file() -> skc::Result<()> {
    let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="16" height="1"><path d="M0 0H8V1H0"/></svg>"#;
    let folder = Folder::new().with("a.svg", svg);
    let path = folder.path("a.svg");

    let drawing = skc::svg::read(&std::fs::read(path)?)?;
    let mut model = skc::device::Model::new(skc::sim::Options::fast());
    let mut context = skc::host::Context::new(&mut model, Default::default())?;
    let mut image = drawing.image(Some(1600))?;
    drawing.draw(&mut context, &mut image)?;

    assert_eq!([799, 800].map(|x| image.pixel(x, 50)[3]), [255, 0]);
    Ok(())
}

arguments! {
    struct Args {
        out: Global<u32>,
    }
}

arguments! {
    struct FillArgs {
        out: Global<u32>,
        value: u32,
    }
}

arguments! {
    struct SumArgs {
        out: Global<u32>,
        scratch: Local<u32, 0>,
    }
}

fn fill<M: Mode>(sg: Subgroup<M>, args: FillArgs) {
    sg.store(args.out, sg.global_id(0), args.value);
}

fn sum<M: Mode>(sg: Subgroup<M>, args: SumArgs) {
    sg.store(args.scratch, sg.global_id(0), sg.load(args.out, sg.global_id(0)));
    sg.atomic_add(args.out, 99, sg.load(args.scratch, sg.global_id(0)));
}

const FILL: Kernel = kernel!(fill, FillArgs, width = 8);
const SUM: Kernel = kernel!(sum, SumArgs, width = 8);

fn parent<M: Mode>(sg: Subgroup<M>, args: Args) {
    let sg = sg.leader();
    let first = sg.enqueue(&FILL, Flag::WaitKernel, NdRange::new([100])).buffer(args.out).scalar(7);
    let first = first.launch_with_event().event;
    sg.enqueue(&SUM, Flag::NoWait, NdRange::new([64]).local([64]))
        .buffer(args.out)
        .local(256)
        .after(&[first])
        .launch();
    sg.release_event(first);
}
const PARENT: Kernel = kernel!(parent, Args, width = 8).enqueuing();

#[test]
fn a_parent_orders_its_children() {
    let mut machine = Machine::new(Options::checked());
    let out = machine.create(100);
    machine.launch(&PARENT, Grid::linear(1, 8), &[out.into()]).unwrap();
    assert_eq!(machine.read(out)[99], 7 + 64 * 7);
}
