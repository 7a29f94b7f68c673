//! Seeded workloads that strain the pool: it starts small, its counters are about to wrap, and paths and
//! rasters come and go in random order.

use fastrand::Rng;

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
        for raster in &rasters {
            let rule = if random.bool() { FillRule::EvenOdd } else { FillRule::NonZero };
            let layer = styling
                .layer(rule, Color::rgba(random.u8(..), random.u8(..), random.u8(..), 1.3 * random.f32()))?;
            composition.place(raster, layer, [random.i32(-2..3), random.i32(-1..2)]);
        }
        context.render(&composition, &styling, image)?;
        drop((paths, rasters, composition));
        context.reclaim()
    }
}
