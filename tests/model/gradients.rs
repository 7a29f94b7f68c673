//! Gradients against their definition, in `f64`.

use skc::host::*;

use crate::harness::paint_layers;

const SIZE: [u32; 2] = [70, 40];

fn painted(gradient: &Gradient, transform: Transform) -> Image {
    let commands =
        [Command::Cover(FillRule::NonZero), Command::Gradient(gradient, transform, 1.0), Command::Over];
    paint_layers(SIZE, &[([0.0, 0.0, 70.0, 40.0], &commands)])
}

fn greys(course: Course, stops: &[(f32, u8)], spread: Spread) -> Gradient {
    let stops = stops.iter().map(|&(offset, grey)| (offset, Color::rgba(grey, grey, grey, 1.0))).collect();
    Gradient { course, stops, spread, transform: Transform::IDENTITY }
}

/// `place` gives a pixel centre's unspread offset, if it has one.
#[track_caller]
fn assert_follows(
    course: Course,
    stops: &[(f32, u8)],
    transform: Transform,
    place: impl Fn(f64, f64) -> Option<f64>,
) {
    for spread in [Spread::Pad, Spread::Repeat, Spread::Reflect] {
        let image = painted(&greys(course, stops, spread), transform);
        for (at, &[grey, .., alpha]) in (0..).zip(image.pixels()) {
            let (x, y) = (f64::from(at % SIZE[0]) + 0.5, f64::from(at / SIZE[0]) + 0.5);
            let Some(t) = place(x, y) else {
                assert_eq!(alpha, 0, "at ({x}, {y})");
                continue;
            };
            let grey_at = |t: f64| {
                let t = match spread {
                    Spread::Pad => t,
                    Spread::Repeat => t.rem_euclid(1.0),
                    Spread::Reflect => 1.0 - (t.rem_euclid(2.0) - 1.0).abs(),
                };
                let after = stops.partition_point(|&(offset, _)| f64::from(offset) <= t);
                let [(t0, g0), (t1, g1)] = [after.saturating_sub(1), after.min(stops.len() - 1)]
                    .map(|at| (f64::from(stops[at].0), f64::from(stops[at].1)));
                if t0 == t1 { g0 } else { g0 + (g1 - g0) * (t - t0) / (t1 - t0) }
            };
            // A centre within rounding of a step may take either side.
            let is_near = |nudge: f64| (f64::from(grey) - grey_at(t + nudge * t.abs().max(1.0))).abs() <= 1.0;
            assert!(
                alpha == 255 && [0.0, 1e-5, -1e-5].into_iter().any(is_near),
                "{spread:?} at ({x}, {y}): {grey}, not {}",
                grey_at(t)
            );
        }
    }
}

#[test]
fn linear_gradients_follow_uneven_and_hard_stops_under_every_spread() {
    let many = Vec::from_iter((0..300u16).map(|at| (f32::from(at) / 299.0, (at % 7 * 20) as u8)));
    let hard = [(0.0, 9), (0.0, 200), (0.5, 100), (0.5, 0), (1.0, 250), (1.0, 70)];
    for stops in
        [&[(0.0, 0), (0.25, 255), (1.0, 40)][..], &[(0.3, 80), (0.6, 160)], &[(0.5, 77)], &hard, &many]
    {
        let transform = Transform { shx: 0.5, ..Transform::IDENTITY }.then_scale(2.0, 1.0);
        let place = |x: f64, y: f64| Some(((x / 2.0 - 0.5 * y - 3.0) * 10.0 + (y - 11.0) * 3.0) / 109.0);
        assert_follows(Course::Linear([[3.0, 11.0], [13.0, 14.0]]), stops, transform, place);
    }
}

#[test]
fn radial_gradients_follow_the_cone_through_their_circles() {
    // Concentric; with the focus inside, on and outside the last circle; shrinking; and a strip.
    let firsts = [
        ([35.0, 20.0], 0.0),
        ([35.0, 20.0], 4.0),
        ([30.0, 17.0], 1.0),
        ([25.0, 20.0], 0.0),
        ([9.1, 8.3], 2.0),
        ([38.0, 20.0], 30.0),
        ([9.1, 18.3], 10.0),
    ];
    for (focus, radius) in firsts {
        let ([fx, fy], r): ([f64; 2], f64) = (focus.map(f64::from), radius.into());
        let place = |x: f64, y: f64| {
            let (dx, dy, dr, px, py) = (35.0 - fx, 20.0 - fy, 10.0 - r, x - fx, y - fy);
            let (a, b, c) =
                (dx * dx + dy * dy - dr * dr, px * dx + py * dy + r * dr, px * px + py * py - r * r);
            let roots = if a == 0.0 {
                [c / b / 2.0; 2]
            } else {
                [1.0, -1.0].map(|sign| (b + sign * (b * b - a * c).sqrt()) / a)
            };
            roots.into_iter().filter(|t| r + t * dr >= 0.0).reduce(f64::max)
        };
        let course = Course::Radial([(focus, radius), ([35.0, 20.0], 10.0)]);
        assert_follows(course, &[(0.0, 255), (0.4, 30), (1.0, 130)], Transform::IDENTITY, place);
    }
}

#[test]
fn colours_are_interpolated_before_they_are_premultiplied() {
    let stops = [(0.0, Color::rgba(200, 0, 0, 0.0)), (1.0, Color::rgba(0, 0, 200, 0.8))].into();
    let gradient = Gradient { stops, ..greys(Course::Linear([[0.5, 0.0], [20.5, 0.0]]), &[], Spread::Pad) };
    assert_eq!(painted(&gradient, Transform::IDENTITY).pixel(10, 0), [100, 0, 100, 102]);
}

#[test]
fn a_gradient_of_no_extent_has_its_last_colour_and_one_that_collapses_has_none() {
    let (stops, line) = ([(0.0, 10), (1.0, 90)], Course::Linear([[0.0; 2], [9.0; 2]]));
    let first_pixel =
        |course, stops: &[_], transform| painted(&greys(course, stops, Spread::Pad), transform).pixel(0, 0);
    assert_eq!(first_pixel(Course::Linear([[5.0; 2]; 2]), &stops, Transform::IDENTITY), [90, 90, 90, 255]);
    assert_eq!(
        first_pixel(Course::Radial([([5.0; 2], 0.0); 2]), &stops, Transform::IDENTITY),
        [90, 90, 90, 255]
    );
    assert_eq!(first_pixel(line, &stops, Transform::IDENTITY.then_scale(0.0, 1.0)), [0; 4]);
    assert_eq!(first_pixel(line, &[], Transform::IDENTITY), [0; 4]);
}
