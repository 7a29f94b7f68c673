//! Coverage against exact areas, with geometry on and off the surface.

use std::f32::consts::FRAC_1_SQRT_2;

use skc::Error;
use skc::device::Model;
use skc::host::*;
use skc::sim::Options;

use crate::harness::{checked, rasters};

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

    #[track_caller]
    fn assert_covers(&self, polygon: &[[f64; 2]], tolerance: f64) {
        assert_alphas(self.alphas().unwrap(), polygon, tolerance, self.segments);
    }
}

/// No pixel is further than `tolerance` in 255 from the area that a simple polygon covers in it.
#[track_caller]
fn assert_alphas(alphas: Vec<u8>, polygon: &[[f64; 2]], tolerance: f64, segments: &[Segment]) {
    for (at, alpha) in (0..).zip(alphas) {
        let [x, y] = [at % WIDTH, at / WIDTH].map(f64::from);
        let exact = 255.0 * area(&clipped(polygon, [x, y], [x + 1.0, y + 1.0]));
        assert!(
            (f64::from(alpha) - exact).abs() <= tolerance,
            "({x}, {y}) is {alpha}, not {exact:.1}: {segments:?}"
        );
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
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..50 {
        let mut segment = |_| {
            let ([a, b, c], weight) =
                ([(); 3].map(|()| [(); 2].map(|()| 70.0 * random.f32() - 15.0)), 0.1 + 3.0 * random.f32());
            let types = [
                Segment::Line(a),
                Segment::Quad([a, b]),
                Segment::Cubic([a, b, c]),
                Segment::RationalQuad([a, b], weight),
                Segment::RationalCubic([a, b, c], [weight, 0.7]),
            ];
            types[round % 5]
        };
        let alike = Vec::from_iter((0..9).map(&mut segment));
        let all = Fill::of(&alike).alphas().unwrap();
        assert!(
            all.contains(&255)
                && Fill { rasterizer: Rasterizer::PerType, ..Fill::of(&alike) }.alphas().unwrap() == all
        );
    }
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

#[test]
fn shifting_by_whole_pixels_shifts_the_picture() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..60 {
        // On the subpixel grid, the shift itself is exact.
        let corners = [(); 6].map(|()| [(); 2].map(|()| random.u32(..20 * 32) as f32 / 32.0));
        let (segments, [right, down]) =
            (lines(&corners), [random.u32(..WIDTH - 20), random.u32(..HEIGHT - 20)]);
        let transform = Transform::IDENTITY.then_translate(right as f32, down as f32);
        let mut shifted = Fill { transform, ..Fill::of(&segments) }.alphas().unwrap();
        shifted.rotate_left((down * WIDTH + right) as usize);
        assert_eq!(shifted, Fill::of(&segments).alphas().unwrap(), "{corners:?}");
    }
}

#[test]
fn simple_polygons_that_are_not_convex_cover_their_exact_area() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..60 {
        let corner = |at: u8| {
            let (angle, radius) = (f32::from(at) * std::f32::consts::TAU / 11.0, 3.0 + 30.0 * random.f32());
            [22.0 + radius * angle.cos(), 18.0 + radius * angle.sin()]
        };
        let corners = Vec::from_iter((0..11).map(corner));
        Fill::of(&lines(&corners)).assert_covers(&widened(&corners), 12.0);
    }
}

#[test]
fn edges_and_tiny_curves_almost_on_a_tiles_corner_leave_no_streak() {
    for near in [0.0, 1e-6, -1e-6, 1.0 / 64.0, -1.0 / 64.0, 0.04] {
        for (centre, radius) in
            [([16.0 + near, 16.0 - near], 0.02), ([16.0 + near, 16.0], 0.6), ([8.0 + near, 24.0 + near], 8.0)]
        {
            for circle in circles(centre, radius) {
                Fill::of(&circle).assert_covers(&circle_polygon(centre, radius), 28.0);
            }
        }
        let corners = [
            [8.0 + near, 16.0 - near],
            [32.0 - near, 16.0 + near],
            [32.0 + near, 32.0 + near],
            [8.0 - near, 32.0],
        ];
        Fill::of(&lines(&corners)).assert_covers(&widened(&corners), 12.0);
    }
}

#[test]
fn curves_that_reach_far_beyond_the_view_stay_watertight() {
    let mut random = fastrand::Rng::with_seed(6);
    for reach in [1e3, 7e4, 1e7] {
        // A wobbly ring round the view, which its last line closes.
        let mut point = |step: u8| {
            let (angle, radius) =
                (f32::from(step) * std::f32::consts::TAU / 37.0, reach * (1.0 + random.f32()));
            [radius * angle.cos(), radius * angle.sin()]
        };
        let mut ring = vec![Segment::Move(point(0))];
        ring.extend((0..12).map(|curve| Segment::Cubic([1, 2, 3].map(|step| point(3 * curve + step)))));
        assert!(Fill::of(&ring).alphas().unwrap().iter().all(|&alpha| alpha == 255));
        let beside = Transform::IDENTITY.then_translate(-2.0 * reach, 0.0);
        assert!(
            Fill { transform: beside, ..Fill::of(&ring) }.alphas().unwrap().iter().all(|&alpha| alpha == 0)
        );
    }
}

#[test]
fn smooth_curves_mirror_the_last_control_point_and_an_ellipse_is_true() {
    let alphas = |builder: &mut PathBuilder| {
        checked(|context| {
            let (raster, mut styling, mut image) =
                (rasters(context, [builder.end()?.clone()])?, Styling::new(), Image::new(WIDTH, HEIGHT)?);
            let layer = styling.layer(FillRule::NonZero, Color::rgba(0, 0, 0, 1.0))?;
            context.render(Composition::new().place(&raster[0], layer, [0, 0]), &styling, &mut image)?;
            Ok(Vec::from_iter(image.pixels().iter().map(|pixel| pixel[3])))
        })
    };
    let mut smooth = PathBuilder::new();
    smooth.move_to([2.0, 20.0]).quad_to([6.0, 2.0], [12.0, 14.0]).smooth_quad_to([24.0, 14.0]);
    smooth
        .smooth_cubic_to([44.0, 9.0], [40.0, 30.0])
        .line_to([30.0, 35.0])
        .smooth_cubic_to([9.0, 20.0], [4.0, 35.0]);
    let written_out = [
        Segment::Move([2.0, 20.0]),
        Segment::Quad([[6.0, 2.0], [12.0, 14.0]]),
        Segment::Quad([[18.0, 26.0], [24.0, 14.0]]),
        Segment::Cubic([[30.0, 2.0], [44.0, 9.0], [40.0, 30.0]]),
        Segment::Line([30.0, 35.0]),
        Segment::Cubic([[30.0, 35.0], [9.0, 20.0], [4.0, 35.0]]),
    ];
    assert_eq!(alphas(&mut smooth), Fill::of(&written_out).alphas().unwrap());

    let stretched = Vec::from_iter(circle_polygon([11.0, 18.0], 9.5).into_iter().map(|[x, y]| [2.0 * x, y]));
    assert_alphas(alphas(PathBuilder::new().ellipse([22.0, 18.0], [19.0, 9.5])), &stretched, 28.0, &[]);
}
