//! Allocation, prefix and reclaim hold for random paths, pools, schedules and release orders.

use quickcheck::{Arbitrary, Gen, QuickCheck};
use skc::device::Model;
use skc::host::*;
use skc::kernels::{LAYOUT_VERSION, RELEASED};
use skc::sim::Options;
use skc::traces::{Recorder, Verdict};
use skc::{Error, crosscheck};

const SEED: u64 = 2017;

/// Paths are built from a seed, and the numbers pick among live objects.
#[derive(Clone, Debug)]
enum Step {
    Path { seed: u64, segments: u16 },
    Rasters { picks: Vec<(u8, u8)>, per_type: bool },
    DropPath(u8),
    DropRaster(u8),
    Render,
}

impl Arbitrary for Step {
    fn arbitrary(source: &mut Gen) -> Self {
        match u8::arbitrary(source) % 10 {
            0..4 => Self::Path {
                seed: u64::arbitrary(source),
                segments: *source.choose(&[0, 1, 3, 7, 8, 9, 40, 600]).unwrap(),
            },
            4..7 => Self::Rasters {
                picks: Vec::arbitrary(&mut Gen::from_size_and_seed(20, u64::arbitrary(source))),
                per_type: bool::arbitrary(source),
            },
            7 => Self::DropPath(u8::arbitrary(source)),
            8 => Self::DropRaster(u8::arbitrary(source)),
            _ => Self::Render,
        }
    }
}

fn take_step(
    context: &mut Context,
    paths: &mut Vec<Path>,
    rasters: &mut Vec<Raster>,
    step: &Step,
) -> skc::Result<()> {
    match *step {
        Step::Path { seed, segments } => {
            paths.extend(context.paths([skc::stress::random_path(seed, segments)?])?)
        }
        Step::Rasters { ref picks, per_type } => {
            let mut builder = RasterBuilder::new();
            builder.use_rasterizer(if per_type { Rasterizer::PerType } else { Rasterizer::All });
            for &(first, shape) in picks {
                let transform = Transform { shx: f32::from(shape) / 300.0, ..Transform::IDENTITY }
                    .then_translate(f32::from(first) / 7.0, 0.0);
                let clip = Rect { min: [f32::from(shape % 5) * 3.3 - 6.0, 0.0], max: [70.0, 50.5] };
                for path in paths.iter().cycle().skip(first.into()).take(usize::from(shape % 3)) {
                    builder.fill(path, transform, clip)?;
                }
                builder.end()?;
            }
            rasters.extend(context.rasters(&builder)?);
        }
        Step::DropPath(pick) if !paths.is_empty() => drop(paths.swap_remove(usize::from(pick) % paths.len())),
        Step::DropRaster(pick) => rasters.retain({
            let mut bits = pick;
            move |_| {
                bits = bits.rotate_left(1);
                bits & 1 == 0
            }
        }),
        Step::DropPath(_) => {}
        Step::Render => {
            let (mut styling, mut composition) = (Styling::new(), Composition::new());
            for (at, raster) in (0..).zip(&*rasters) {
                composition.place(
                    raster,
                    styling.layer(FillRule::EvenOdd, Color::rgba(9, 9, 9, 0.5))?,
                    [at % 3 - 1, at % 2],
                );
            }
            context.render(&composition, &styling, &mut Image::new(61, 40)?)?;
        }
    }
    Ok(())
}

fn invariants_hold(steps: Vec<Step>, blocks: u16, is_fixed: bool, cohort: u8, before_wrap: u8, seed: u64) {
    let blocks = u32::from(blocks % 700) + 1;
    let pool = if is_fixed { PoolSize::Fixed(blocks) } else { PoolSize::Growing(blocks % 50 + 1) };
    let config = Config {
        pool,
        cohort: u32::from(cohort % 40) + 1,
        first_position: u32::from(before_wrap).wrapping_neg(),
        ..Config::default()
    };
    let mut model = Model::new(Options::checked().seeded(seed));
    let mut recorder = Recorder::new(&mut model, Vec::new(), LAYOUT_VERSION).unwrap();
    let mut context = Context::new(&mut recorder, config).unwrap();
    let (mut paths, mut rasters) = (Vec::new(), Vec::new());
    for step in &steps {
        match take_step(&mut context, &mut paths, &mut rasters, step) {
            Err(Error::PoolFull { .. }) if is_fixed => {}
            result => result.unwrap(),
        }
    }
    drop((paths, rasters));
    let usage = context.pool_usage().unwrap();
    assert_eq!(usage.free, usage.blocks);
    context.checkpoint(RELEASED).unwrap();
    drop(context);

    let (trace, mut other) = (recorder.finish().unwrap(), Model::new(Options::checked().seeded(!seed)));
    let report = crosscheck::replay(&trace[..], &mut other, &skc::catalog(), &Default::default()).unwrap();
    assert_eq!(report.verdict(), Verdict::Pass, "{:?}", report.first_mismatch);
}

#[test]
fn the_three_invariants_hold() {
    println!("quickcheck seed {SEED}");
    let property: fn(_, _, _, _, _, _) = invariants_hold;
    QuickCheck::new().rng(Gen::from_size_and_seed(30, SEED)).tests(150).quickcheck(property);
}
