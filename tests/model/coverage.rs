//! Coverage against exact areas, with geometry on and off the surface.

use std::f32::consts::FRAC_1_SQRT_2;

use skc::Error;
use skc::device::Model;
use skc::host::*;
use skc::sim::Options;

const WIDTH: u32 = 45;
const HEIGHT: u32 = 37;

struct Fill<'a> {
    segments: &'a [Segment],
    transform: Transform,
    clip: Rect,
    offset: [i32; 2],
    rasterizer: Rasterizer,
}

impl<'a> Fill<'a> {
    fn of(segments: &'a [Segment]) -> Self {
        let (transform, clip) = (Transform::IDENTITY, Rect::of_size(WIDTH, HEIGHT));
        Self { segments, transform, clip, offset: [0, 0], rasterizer: Rasterizer::All }
    }

    fn alphas(&self) -> skc::Result<Vec<u8>> {
        let mut model = Model::new(Options::checked());
        let mut context = Context::new(&mut model, Config::default())?;
        let mut outline = PathBuilder::new();
        self.segments.iter().fold(&mut outline, |outline, &segment| outline.add(segment)).end()?;
        let (paths, mut fills) = (context.paths([outline])?, RasterBuilder::new());
        fills.use_rasterizer(self.rasterizer).fill(&paths[0], self.transform, self.clip)?.end()?;
        let (rasters, mut styling, mut composition) =
            (context.rasters(&fills)?, Styling::new(), Composition::new());
        composition.place(
            &rasters[0],
            styling.layer(FillRule::NonZero, Color::rgba(0, 0, 0, 1.0))?,
            self.offset,
        );
        let mut image = Image::new(WIDTH, HEIGHT)?;
        context.render(&composition, &styling, &mut image)?;
        Ok(image.pixels().iter().map(|pixel| pixel[3]).collect())
    }

    /// No pixel is further than `tolerance` in 255 from the area that a convex polygon covers in it.
    #[track_caller]
    fn assert_covers(&self, polygon: &[[f64; 2]], tolerance: f64) {
        for (at, alpha) in (0..).zip(self.alphas().unwrap()) {
            let [x, y] = [at % WIDTH, at / WIDTH].map(f64::from);
            let exact = 255.0 * area(&clipped(polygon, [x, y], [x + 1.0, y + 1.0]));
            assert!(
                (f64::from(alpha) - exact).abs() <= tolerance,
                "({x}, {y}) is {alpha}, not {exact:.1}: {:?}",
                self.segments
            );
        }
    }
}

fn edges(polygon: &[[f64; 2]]) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
    polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
}

fn area(polygon: &[[f64; 2]]) -> f64 {
    edges(polygon).map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>().abs() / 2.0
}

fn clipped(polygon: &[[f64; 2]], min: [f64; 2], max: [f64; 2]) -> Vec<[f64; 2]> {
    let sides = [(0, min[0], 1.0), (1, min[1], 1.0), (0, max[0], -1.0), (1, max[1], -1.0)];
    sides.into_iter().fold(polygon.to_vec(), |polygon, (axis, limit, sign)| {
        let mut kept = Vec::new();
        for (a, b) in edges(&polygon) {
            let [from, to] = [a, b].map(|point| (point[axis] - limit) * sign);
            kept.extend((from >= 0.0).then_some(a));
            kept.extend(
                (from * to < 0.0).then(|| [0, 1].map(|at| a[at] + (b[at] - a[at]) * from / (from - to))),
            );
        }
        kept
    })
}

fn lines(points: &[Point]) -> Vec<Segment> {
    [Segment::Move(points[0])].into_iter().chain(points[1..].iter().copied().map(Segment::Line)).collect()
}

fn widened(points: &[Point]) -> Vec<[f64; 2]> {
    points.iter().map(|point| point.map(f64::from)).collect()
}

#[test]
fn triangles_cover_their_exact_area_wherever_their_corners_lie() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..400 {
        // On the grid, corners meet pixel and tile borders exactly.
        let (reach, step) = [(60, 1.0 / 32.0), (60, 4.0), (400, 1.0), (20_000, 0.5)][round % 4];
        let mut coordinate =
            || 20.0 + (random.i32(-reach..reach) as f32 / 2.0 / step + random.f32()).round() * step;
        let corners = [(); 3].map(|()| [coordinate(), coordinate()]);
        Fill::of(&lines(&corners)).assert_covers(&widened(&corners), 12.0);
    }
}

#[test]
fn an_edge_from_very_far_away_lands_where_it_should() {
    for far in [1e6, 1e12, 1e20] {
        let wedge = lines(&[[5.0, 5.0], [2.0 * far, far], [-far, 3.0 * far]]);
        Fill::of(&wedge).assert_covers(&[[5.0, 5.0], [2005.0, 1005.0], [-995.0, 3005.0]], 12.0);
    }
    let everything = lines(&[[-3e38, -3e38], [3e38, -3e38], [3e38, 3e38], [-3e38, 3e38]]);
    assert!(Fill::of(&everything).alphas().unwrap().iter().all(|&alpha| alpha == 255));
}

#[test]
fn a_clip_cuts_between_pixels_and_a_raster_counts_from_its_corner() {
    let corners = [[-50.0, -20.0], [70.0, 3.0], [10.0, 60.0]];
    let (segments, clip) = (lines(&corners), Rect { min: [-11.5, 17.25], max: [20.5, 50.0] });
    let inside = clipped(&widened(&corners), [-11.5, 17.25], [20.5, 50.0]);
    Fill { clip, ..Fill::of(&segments) }.assert_covers(&inside, 12.0);
    let moved: Vec<_> = inside.iter().map(|[x, y]| [x + 16.0, y - 32.0]).collect();
    Fill { clip, offset: [2, -2], ..Fill::of(&segments) }.assert_covers(&moved, 12.0);
    Fill { clip, offset: [i32::MAX, i32::MIN], ..Fill::of(&segments) }.assert_covers(&[], 0.0);
}

fn circles([x, y]: Point, r: f32) -> [Vec<Segment>; 2] {
    let quarter = |[u, v]: Point| {
        Segment::RationalQuad([[x + (u + v) * r, y + (v - u) * r], [x + u * r, y + v * r]], FRAC_1_SQRT_2)
    };
    let half = |s: f32| {
        Segment::RationalCubic(
            [[x + s * r, y + 2.0 * s * r], [x - s * r, y + 2.0 * s * r], [x - s * r, y]],
            [1.0 / 3.0; 2],
        )
    };
    let start = [Segment::Move([x + r, y])];
    [
        [&start[..], &[[0.0, 1.0], [-1.0, 0.0], [0.0, -1.0], [1.0, 0.0]].map(quarter)].concat(),
        [&start[..], &[1.0, -1.0].map(half)].concat(),
    ]
}

fn circle_polygon([x, y]: Point, r: f32) -> Vec<[f64; 2]> {
    let angles = (0..720).map(|step| f64::from(step).to_radians() / 2.0);
    angles
        .map(|angle| [f64::from(x) + f64::from(r) * angle.cos(), f64::from(y) + f64::from(r) * angle.sin()])
        .collect()
}

#[test]
fn rational_curves_draw_true_circles() {
    for (centre, radius) in [([22.0, 18.0], 15.3), ([9.5, 7.5], 2.0), ([-280.0, 20.0], 300.0)] {
        for circle in circles(centre, radius) {
            Fill::of(&circle).assert_covers(&circle_polygon(centre, radius), 28.0);
        }
    }
}

#[test]
fn perspective_bends_curves_and_not_only_their_control_points() {
    let transform = Transform { w0: 0.02, w1: -0.015, ..Transform::IDENTITY };
    let project = |[x, y]: [f64; 2]| [x, y].map(|value| value / (0.02 * x - 0.015 * y + 1.0));
    let seen: Vec<_> = circle_polygon([30.0, 20.0], 14.0).into_iter().map(project).collect();
    for circle in circles([30.0, 20.0], 14.0) {
        Fill { transform, ..Fill::of(&circle) }.assert_covers(&seen, 28.0);
        let beyond = Fill { transform: Transform { w1: -0.1, ..transform }, ..Fill::of(&circle) }.alphas();
        assert!(matches!(beyond, Err(Error::Invalid(reason)) if reason.contains("horizon")));
    }
}

#[test]
fn the_per_type_kernels_agree_with_rasterize_all() {
    let mut segments = circles([22.0, 18.0], 15.3).concat();
    segments.extend([
        Segment::Line([3.0, 30.0]),
        Segment::Quad([[-9.0, 9.0], [20.0, 1.0]]),
        Segment::Cubic([[60.0, 0.0], [0.0, 60.0], [44.0, 33.0]]),
    ]);
    let all = Fill::of(&segments).alphas().unwrap();
    assert_eq!(Fill { rasterizer: Rasterizer::PerType, ..Fill::of(&segments) }.alphas().unwrap(), all);
    assert!(all.contains(&255) && all.contains(&0));
}

#[test]
fn a_path_with_a_bad_number_is_reported_and_harms_no_other() {
    let mut builder = PathBuilder::new();
    let bad = [
        Segment::Line([f32::NAN, 0.0]),
        Segment::Move([0.0, f32::INFINITY]),
        Segment::RationalQuad([[1.0; 2]; 2], -1.0),
    ];
    for segment in bad {
        builder.line_to([9.0, 0.0]).line_to([9.0, 9.0]).end().unwrap();
        (0..100).for_each(|step| _ = builder.line_to([step as f32, 1.0]));
        assert!(matches!(builder.add(segment).line_to([2.0, 2.0]).end(), Err(Error::Invalid(_))));
    }
    let mut model = Model::new(Options::checked());
    let mut context = Context::new(&mut model, Config::default()).unwrap();
    let paths = context.paths([builder]).unwrap();
    let usage = context.pool_usage().unwrap();
    assert_eq!((paths.len(), usage.blocks - usage.free), (3, 6));
}
