//! From usvg's transforms, gradients and blend modes to skc's.

use usvg::{BaseGradient, ColorInterpolation, SpreadMethod};

use crate::host::{BlendMode, Color, Course, Gradient, Spread, Transform};

/// The stops into which an interval is cut, to follow an interpolation in linear light.
const LINEAR_LIGHT_STEPS: u8 = 32;

pub(super) fn transform(from: usvg::Transform) -> Transform {
    Transform {
        sx: from.sx,
        shx: from.kx,
        tx: from.tx,
        shy: from.ky,
        sy: from.sy,
        ty: from.ty,
        w0: 0.0,
        w1: 0.0,
    }
}

pub(super) fn blend_mode(mode: usvg::BlendMode) -> BlendMode {
    macro_rules! same {
        ($($name:ident)*) => { match mode { $(usvg::BlendMode::$name => BlendMode::$name),* } };
    }
    same! {
        Normal Multiply Screen Overlay Darken Lighten ColorDodge ColorBurn HardLight SoftLight Difference
        Exclusion Hue Saturation Color Luminosity PlusLighter
    }
}

pub(super) fn gradient(base: &BaseGradient, course: Course) -> Gradient {
    let stop = |stop: &usvg::Stop| {
        let [red, green, blue] =
            [stop.color().red, stop.color().green, stop.color().blue].map(|byte| f32::from(byte) / 255.0);
        (stop.offset().get(), [red, green, blue, stop.opacity().get()])
    };
    let mut stops = Vec::from_iter(base.stops().iter().map(stop));
    if base.color_interpolation() == ColorInterpolation::LinearRGB {
        stops = stops.array_windows().flat_map(|&[from, to]| in_linear_light(from, to)).collect();
    }
    let spread = match base.spread_method() {
        SpreadMethod::Pad => Spread::Pad,
        SpreadMethod::Repeat => Spread::Repeat,
        SpreadMethod::Reflect => Spread::Reflect,
    };
    let stops = stops.into_iter().map(|(offset, channels)| (offset, Color::new(channels))).collect();
    Gradient { course, stops, spread, transform: transform(base.transform()) }
}

type Stop = (f32, [f32; 4]);

fn in_linear_light((start, from): Stop, (end, to): Stop) -> impl Iterator<Item = Stop> {
    let decode =
        |value: f32| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    let encode =
        |value: f32| if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
    (0..=LINEAR_LIGHT_STEPS).map(move |step| {
        // The curve is steepest near black, which may be at either end.
        let even = f32::from(step) / f32::from(LINEAR_LIGHT_STEPS);
        let between = |from: f32, to: f32| from + (to - from) * even * even * (3.0 - 2.0 * even);
        let [red, green, blue] = [0, 1, 2].map(|at| encode(between(decode(from[at]), decode(to[at]))));
        (between(start, end), [red, green, blue, between(from[3], to[3])])
    })
}
