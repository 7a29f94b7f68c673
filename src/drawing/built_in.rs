//! skc's own drawing: a sunset that needs every kernel and every type of segment, and has
//! gradients, groups, a mask and a blend mode.
//!
//! It uses only arithmetic that every host rounds alike, so its pixels are the same everywhere.

use std::f32::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use usvg::tiny_skia_path as skia;

use super::{Drawing, Group, Item, Mask, Outline, Paint, Shape};
use crate::host::{
    BlendMode, Color, Course, FillRule, Gradient, MaskKind, Point, Rasterizer, Segment, Spread, Transform,
};

const PAGE: [f32; 2] = [500.0, 330.0];
const HORIZON: f32 = 210.0;

impl Drawing {
    /// The drawing that commands use when they are given none.
    pub fn built_in() -> Self {
        let mut boat = Self { size: PAGE, items: boat() };
        boat.use_rasterizer(Rasterizer::PerType);
        Self { size: PAGE, items: [sky(), hills(), sea(), boat.items].concat() }
    }
}

fn shape(segments: Vec<Segment>, color: Color) -> Shape {
    Shape::new(Outline::Segments(segments), color)
}

fn shaded(segments: Vec<Segment>, course: Course, stops: &[(f32, Color)]) -> Shape {
    let gradient =
        Gradient { course, stops: stops.into(), spread: Spread::Pad, transform: Transform::IDENTITY };
    Shape { paint: Paint::Gradient(Arc::new(gradient), 1.0), ..shape(segments, stops[0].1) }
}

fn polygon(points: &[Point]) -> Vec<Segment> {
    [Segment::Move(points[0])].into_iter().chain(points[1..].iter().copied().map(Segment::Line)).collect()
}

fn rectangle([left, top]: Point, [right, bottom]: Point) -> Vec<Segment> {
    polygon(&[[left, top], [right, top], [right, bottom], [left, bottom]])
}

/// Four rational quadratic curves.
fn circle([x, y]: Point, radius: f32) -> Vec<Segment> {
    let at = |[u, v]: Point| [x + u * radius, y + v * radius];
    let quarter = |[u, v]: Point| Segment::RationalQuad([at([u + v, v - u]), at([u, v])], FRAC_1_SQRT_2);
    [Segment::Move(at([1.0, 0.0]))]
        .into_iter()
        .chain([[0.0, 1.0], [-1.0, 0.0], [0.0, -1.0], [1.0, 0.0]].map(quarter))
        .collect()
}

/// Half an ellipse, as one rational cubic curve.
fn bowl([x, y]: Point, half_width: f32, depth: f32) -> Vec<Segment> {
    let (left, right, low) = (x - half_width, x + half_width, y + 2.0 * depth);
    vec![
        Segment::Move([left, y]),
        Segment::RationalCubic([[left, low], [right, low], [right, y]], [1.0 / 3.0; 2]),
    ]
}

fn sky() -> Vec<Item> {
    let band = |band: u8| {
        let top = f32::from(band) * 15.5 - 10.0;
        shape(
            rectangle([-40.0, top], [600.0, top + 20.0]),
            Color::rgba(40 + 15 * band, 40 + 8 * band, 110 - 2 * band, 1.0),
        )
    };
    let star = |star: u16| {
        let (x, y) = (f32::from(star * 197 % 499), f32::from(star * 61 % 89));
        let points =
            [[0.0, -3.0], [1.8, 2.4], [-2.9, -0.9], [2.9, -0.9], [-1.8, 2.4]].map(|[u, v]| [x + u, y + v]);
        Shape { rule: FillRule::EvenOdd, ..shape(polygon(&points), Color::rgba(255, 250, 220, 0.9)) }
    };
    let light =
        [(0.3, 0.9), (0.5, 0.4), (1.0, 0.0)].map(|(at, opacity)| (at, Color::rgba(255, 200, 120, opacity)));
    let course = Course::Radial([([330.0, 195.0], 0.0), ([330.0, 185.0], 130.0)]);
    let halo = Group {
        blend: BlendMode::Screen,
        ..Group::of(vec![Item::Shape(shaded(circle([330.0, 185.0], 130.0), course, &light))])
    };
    let sun = shape(circle([330.0, 185.0], 42.0), Color::rgba(255, 236, 170, 1.0));
    let puff = |(x, radius): (f32, f32)| {
        Item::Shape(shape(bowl([x, 105.0], radius, -0.7 * radius), Color::rgba(255, 228, 228, 1.0)))
    };
    let faded = |opacity, items| Item::Group(Group { opacity, ..Group::of(items) });
    let cloud =
        faded(0.55, vec![puff((70.0, 30.0)), faded(0.8, [(105.0, 42.0), (150.0, 26.0)].map(puff).into())]);
    let night = (0..15).map(band).chain((0..40).map(star)).map(Item::Shape);
    night.chain([Item::Group(halo), Item::Shape(sun), cloud]).collect()
}

fn hills() -> Vec<Item> {
    let far = vec![
        Segment::Move([-60.0, HORIZON]),
        Segment::Cubic([[20.0, 90.0], [110.0, 200.0], [170.0, 170.0]]),
        Segment::Quad([[220.0, 150.0], [290.0, HORIZON]]),
    ];
    // So many segments that its list needs nodes.
    let tree = |step: u16| {
        [
            370.0 + f32::from(step) * 0.25,
            HORIZON - f32::from(step / 22) - f32::from(step % 16 * (step / 16 % 3 + 2)) * 0.3,
        ]
    };
    let forest: Vec<Point> = (0..560).map(tree).chain([[520.0, HORIZON]]).collect();
    [shape(far, Color::rgba(84, 52, 98, 1.0)), shape(polygon(&forest), Color::rgba(46, 36, 72, 1.0))]
        .map(Item::Shape)
        .into()
}

fn sea() -> Vec<Item> {
    let downwards = Course::Linear([[0.0, HORIZON], [0.0, PAGE[1]]]);
    let depths = [(0.0, Color::rgba(70, 70, 120, 1.0)), (1.0, Color::rgba(16, 34, 78, 1.0))];
    let water = shaded(rectangle([-1e7, HORIZON], [1e7, 1e7]), downwards, &depths);
    let perspective =
        Transform { sy: 0.55, w1: -0.006, ..Transform::IDENTITY }.then_translate(330.0, HORIZON);
    let glint = |row: u8| {
        let outline = bowl(
            [f32::from(row % 3) * 5.0 - 5.0, 6.0 + f32::from(row) * 9.0],
            38.0 - f32::from(row % 4) * 6.0,
            3.0,
        );
        Shape { transform: perspective, ..shape(outline, Color::rgba(255, 214, 140, 0.75)) }
    };
    let fading = [(0.0, Color::rgba(255, 255, 255, 1.0)), (1.0, Color::rgba(70, 70, 70, 1.0))];
    let items = [Item::Shape(shaded(rectangle([0.0, HORIZON], PAGE), downwards, &fading))].into();
    let mask = Some(Mask { kind: MaskKind::Luminance, items, transform: Transform::IDENTITY });
    vec![
        Item::Shape(water),
        Item::Group(Group { mask, ..Group::of((0..11).map(glint).map(Item::Shape).collect()) }),
    ]
}

fn boat() -> Vec<Item> {
    let mainsail = vec![
        Segment::Move([142.0, 262.0]),
        Segment::Line([142.0, 160.0]),
        Segment::Cubic([[170.0, 190.0], [196.0, 230.0], [190.0, 262.0]]),
    ];
    let jib = vec![
        Segment::Move([136.0, 262.0]),
        Segment::Line([136.0, 175.0]),
        Segment::Quad([[104.0, 215.0], [92.0, 262.0]]),
    ];
    let portholes = [118.0, 140.0, 162.0].map(|x| circle([x, 277.0], 4.0)).concat();
    let hull = Shape {
        rule: FillRule::EvenOdd,
        ..shape([bowl([140.0, 268.0], 62.0, 24.0), portholes].concat(), Color::rgba(176, 58, 46, 1.0))
    };

    let mut wave = skia::PathBuilder::new();
    wave.move_to(-10.0, 292.0);
    (0..11u8)
        .map(|crest| f32::from(crest) * 24.0)
        .for_each(|x| wave.quad_to(x + 2.0, 302.0, x + 14.0, 292.0));
    let pen = skia::Stroke {
        width: 2.5,
        line_join: skia::LineJoin::Round,
        line_cap: skia::LineCap::Round,
        ..Default::default()
    };
    let wave = wave.finish().map(|wave| Shape {
        outline: Outline::Stroke(Arc::new(wave), Box::new(pen)),
        ..shape(Vec::new(), Color::rgba(200, 224, 255, 0.8))
    });

    let sails =
        [shape(mainsail, Color::rgba(250, 244, 232, 1.0)), shape(jib, Color::rgba(232, 220, 208, 1.0))];
    sails.into_iter().chain([hull]).chain(wave).map(Item::Shape).collect()
}
