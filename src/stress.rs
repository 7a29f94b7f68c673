//! Seeded workloads that strain the pool: it starts small, its counters are about to wrap, and paths and
//! rasters come and go in random order. They are painted by random commands, in random groups.

use fastrand::Rng;

use skc_kernels::layout::PAGE_LAYERS;

use crate::Result;
use crate::crosscheck::Workload;
use crate::host::*;

const SIZE: [u32; 2] = [125, 83];

/// One such workload.
#[derive(Clone, Copy, Debug)]
pub struct Stress {
    /// It fixes everything, on any host.
    pub seed: u64,
}

impl Stress {
    /// Its context's settings.
    pub fn config(self) -> Config {
        let mut random = Rng::with_seed(!self.seed);
        Config {
            pool: PoolSize::Growing(random.u32(1..200)),
            cohort: random.u32(1..40),
            first_position: random.u32(..400).wrapping_neg(),
            transfer_queues: random.u32(..4),
            staging_blocks: random.u32(1..400),
            cohort_keys: Some(random.u32(1..4000)),
            place_batch: random.u32(8..80),
            composition_keys: random.u32(500..4000),
            band_pixels: random.u32(3000..20_000),
            reclaim_batch: random.u32(4..60),
            ..Config::default()
        }
    }

    /// An image for it.
    pub fn image(self) -> Result<Image> {
        Image::new(SIZE[0], SIZE[1])
    }
}

/// A path of so many segments of every type: tiny, about the image's size, or far larger.
pub fn random_path(seed: u64, segments: u16) -> Result<PathBuilder> {
    let (mut random, mut builder) = (Rng::with_seed(seed), PathBuilder::new());
    let reach = if segments > 100 { 12.0 } else { [3.0, 60.0, 300.0, 1e9][random.u8(..4) as usize] };
    for _ in 0..segments {
        let [a, b, c] = [(); 3].map(|()| [(); 2].map(|()| 30.0 + (random.f32() - 0.5) * reach));
        let weights = [(); 2].map(|()| 0.05 + 4.0 * random.f32());
        builder.add(match random.u8(..7) {
            0 => Segment::Move(a),
            1 => Segment::Line(a),
            2 => Segment::Line(a.map(|value| (value / 8.0).round() * 8.0)),
            3 => Segment::Quad([a, b]),
            4 => Segment::Cubic([a, b, c]),
            5 => Segment::RationalQuad([a, b], weights[0]),
            _ => Segment::RationalCubic([a, b, c], weights),
        });
    }
    builder.end()?;
    Ok(builder)
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.u32(..choices.len() as u32) as usize]
}

fn random_color(random: &mut Rng) -> Color {
    Color::rgba(random.u8(..), random.u8(..), random.u8(..), 1.3 * random.f32())
}

fn random_blend(random: &mut Rng) -> Command<'static> {
    use BlendMode::*;
    use Command::{Knockout, Mix, Over, PaintToMask, Plus};
    #[rustfmt::skip]
    let mode = pick(random, &[
        Normal, Multiply, Screen, Overlay, Darken, Lighten, ColorDodge, ColorBurn, HardLight, SoftLight,
        Difference, Exclusion, Hue, Saturation, Color, Luminosity, PlusLighter,
    ]);
    let kind = pick(random, &[MaskKind::Alpha, MaskKind::Luminance, MaskKind::LinearLuminance]);
    pick(random, &[Over, Over, Mix(mode), Mix(mode), Plus, Knockout, Command::Multiply, PaintToMask(kind)])
}

fn random_step(random: &mut Rng) -> Command<'static> {
    use Command::*;
    let background = Background(random_color(random).faded(0.2));
    // These undo or hide what other layers do, so they are rare.
    let drastic = pick(random, &[PixelsZero, PaintZero, CoverZero, Composite, background]);
    #[rustfmt::skip]
    let steps = [
        Noop, CoverCrisp, CoverAccumulate, CoverMask, CoverToMask, AccumulatorZero, AccumulatorToMask,
        MaskZero, MaskOne, MaskInvert, TestOpacity, drastic,
    ];
    pick(random, &steps)
}

fn random_layer(random: &mut Rng, styling: &mut Styling) -> Result<Layer> {
    let circles = [(); 2].map(|()| ([100.0 * random.f32(), 80.0 * random.f32()], 60.0 * random.f32()));
    let gradient = Gradient {
        course: pick(random, &[Course::Radial(circles), Course::Linear(circles.map(|(centre, _)| centre))]),
        stops: (0..random.u8(1..9))
            .map(|stop| ((f32::from(stop) + random.f32()) / 6.0, random_color(random)))
            .collect(),
        spread: pick(random, &[Spread::Pad, Spread::Repeat, Spread::Reflect]),
        transform: Transform { shy: random.f32(), ..Transform::IDENTITY },
    };
    let paints = [
        Command::Solid(random_color(random)),
        Command::Gradient(&gradient, Transform::IDENTITY, random.f32()),
    ];
    let cover = Command::Cover(pick(random, &[FillRule::NonZero, FillRule::EvenOdd]));
    styling.layer_of(&[cover, pick(random, &paints), random_step(random), random_blend(random)])
}

impl Workload for Stress {
    fn draw(&self, context: &mut Context, image: &mut Image) -> Result<()> {
        let (mut random, mut paths, mut rasters) = (Rng::with_seed(self.seed), Vec::new(), Vec::new());
        for _ in 0..random.u8(2..6) {
            paths.retain(|_| random.bool());
            rasters.retain(|_| random.u8(..3) > 0);
            let sizes = [0, 1, 3, 7, 8, 9, 40, 600];
            let builders =
                (0..random.u8(1..6)).map(|_| random_path(random.u64(..), sizes[random.u8(..8) as usize]));
            paths.extend(context.paths(builders.collect::<Result<Vec<_>>>()?)?);

            let mut builder = RasterBuilder::new();
            builder.use_rasterizer(if random.u8(..4) == 0 { Rasterizer::PerType } else { Rasterizer::All });
            for _ in 0..random.u8(1..30) {
                for _ in 0..random.u8(..3) {
                    let transform = Transform { shx: random.f32(), ..Transform::IDENTITY }
                        .then_translate(random.f32() * 60.0, random.f32() * 40.0);
                    let clip = Rect { min: [random.f32() * 30.0 - 20.0, -3.0], max: [120.5, 90.0] };
                    builder.fill(&paths[random.u32(..paths.len() as u32) as usize], transform, clip)?;
                }
                builder.end()?;
            }
            rasters.extend(context.rasters(&builder)?);
        }
        let (mut styling, mut composition) = (Styling::new(), Composition::new());
        let mut depth = 0;
        for raster in &rasters {
            if random.u8(..100) == 0 {
                (0..PAGE_LAYERS).try_for_each(|_| styling.layer_of(&[]).map(drop))?;
            }
            match random.u8(..8) {
                0 => {
                    depth += styling.begin_isolated(random.f32(), &[random_blend(&mut random)]).map(|_| 1)?
                }
                1 => {
                    depth += styling
                        .begin_plain(&[random_step(&mut random)], &[random_step(&mut random)])
                        .map(|_| 1)?
                }
                2 if depth > 0 => depth -= styling.end_group().map(|_| 1)?,
                _ => {}
            }
            composition.place(
                raster,
                random_layer(&mut random, &mut styling)?,
                [random.i32(-2..3), random.i32(-1..2)],
            );
        }
        context.render(&composition, &styling, image)?;
        drop((paths, rasters, composition));
        context.reclaim()
    }
}
