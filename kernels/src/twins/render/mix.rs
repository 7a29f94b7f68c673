//! CSS's blend modes, and luminance masks.

use skc_sim::{F32, Mode};

use super::painter::{Color, Pixel, added, color_of};
use crate::layout::*;

/// Less than an 8-bit step, and far more than a rounding error.
const SLIGHT: f32 = 0.001;

type Channel<M> = F32<M, 16>;
type Rgb<M> = [Channel<M>; 3];

#[inline(always)]
fn straight<M: Mode>([red, green, blue, alpha]: Color<M>) -> Rgb<M> {
    let scale = 1.0 / alpha.max(SLIGHT * SLIGHT);
    [(red * scale).clamp(0.0, 1.0), (green * scale).clamp(0.0, 1.0), (blue * scale).clamp(0.0, 1.0)]
}

#[inline(always)]
fn hard_light<M: Mode>(back: Channel<M>, front: Channel<M>) -> Channel<M> {
    front.le(0.5).select(back * (front * 2.0), 1.0 - (1.0 - back) * (2.0 - front * 2.0))
}

#[inline(always)]
fn soft_light<M: Mode>(back: Channel<M>, front: Channel<M>) -> Channel<M> {
    let lifted = back.le(0.25).select(((back * 16.0 - 12.0) * back + 4.0) * back, back.sqrt());
    back + (front * 2.0 - 1.0) * front.le(0.5).select(back * (1.0 - back), lifted - back)
}

#[inline(always)]
fn mix_channel<M: Mode>(back: Channel<M>, front: Channel<M>, mode: u32) -> Channel<M> {
    match mode {
        MIX_MULTIPLY => back * front,
        MIX_SCREEN => back + front - back * front,
        MIX_OVERLAY => hard_light(front, back),
        MIX_DARKEN => back.min(front),
        MIX_LIGHTEN => back.max(front),
        MIX_COLOR_DODGE => (back / (1.0 - front).max(SLIGHT)).min(1.0),
        MIX_COLOR_BURN => 1.0 - ((1.0 - back) / front.max(SLIGHT)).min(1.0),
        MIX_HARD_LIGHT => hard_light(back, front),
        MIX_SOFT_LIGHT => soft_light(back, front),
        MIX_DIFFERENCE => (back - front).abs(),
        MIX_EXCLUSION => back + front - back * front * 2.0,
        _ => front,
    }
}

#[inline(always)]
fn darkest<M: Mode>([red, green, blue]: Rgb<M>) -> Channel<M> {
    red.min(green).min(blue)
}

#[inline(always)]
fn lightest<M: Mode>([red, green, blue]: Rgb<M>) -> Channel<M> {
    red.max(green).max(blue)
}

#[inline(always)]
fn luminosity<M: Mode>([red, green, blue]: Rgb<M>) -> Channel<M> {
    red * 0.3 + green * 0.59 + blue * 0.11
}

/// The colour with one's hue, another's saturation and a third's luminosity, paled until it fits.
#[inline(always)]
fn compose<M: Mode>(hue: Rgb<M>, saturation: Rgb<M>, light: Rgb<M>) -> Rgb<M> {
    let (range, level, own) = (lightest(hue) - darkest(hue), luminosity(light), luminosity(hue));
    let stretch = range.gt(SLIGHT).select((lightest(saturation) - darkest(saturation)) / range, 0.0);
    let offset = [(hue[0] - own) * stretch, (hue[1] - own) * stretch, (hue[2] - own) * stretch];
    let room = (level / (-darkest(offset)).max(SLIGHT)).min((1.0 - level) / lightest(offset).max(SLIGHT));
    let share = room.min(1.0);
    [offset[0] * share + level, offset[1] * share + level, offset[2] * share + level]
}

#[inline(always)]
fn mix_colors<M: Mode>(mut back: Rgb<M>, front: Rgb<M>, mode: u32) -> Rgb<M> {
    if mode >= MIX_HUE {
        return compose(
            if mode == MIX_HUE || mode == MIX_COLOR { front } else { back },
            if mode == MIX_SATURATION || mode == MIX_COLOR { front } else { back },
            if mode == MIX_LUMINOSITY { front } else { back },
        );
    }
    for (back, front) in back.iter_mut().zip(&front) {
        *back = mix_channel(*back, *front, mode);
    }
    back
}

/// Lays `amount` of a colour in front of a pixel.
#[inline(always)]
pub fn in_front<M: Mode>(
    mut pixel: Pixel<M>,
    mut color: Color<M>,
    amount: Channel<M>,
    mode: u32,
) -> Pixel<M> {
    if mode == MIX_PLUS_LIGHTER {
        let [red, green, blue, clear] = added(pixel, color, amount);
        return [red.min(1.0), green.min(1.0), blue.min(1.0), clear.max(0.0)];
    }
    if mode != MIX_NORMAL {
        let mixed = mix_colors(straight(color_of(pixel)), straight(color), mode);
        for channel in 0..3 {
            color[channel] = color[channel] * pixel[3] + mixed[channel] * (color[3] * (1.0 - pixel[3]));
        }
    }
    let clear = 1.0 - color[3] * amount;
    for channel in 0..3 {
        pixel[channel] = color[channel] * amount + pixel[channel] * clear;
    }
    pixel[3] *= clear;
    pixel
}

#[inline(always)]
pub fn mask_of<M: Mode>(mut color: Color<M>, kind: u32) -> Channel<M> {
    if kind == MASK_ALPHA {
        return color[3];
    }
    if kind == MASK_LINEAR_LUMINANCE {
        // A cubic that stays within half an 8-bit step of sRGB's curve.
        let encoded = straight(color);
        for (channel, &encoded) in color.iter_mut().zip(&encoded) {
            *channel = ((encoded * 0.3053 + 0.6822) * encoded + 0.0125) * *channel;
        }
    }
    (color[0] * 0.2125 + color[1] * 0.7154 + color[2] * 0.0721).clamp(0.0, 1.0)
}
