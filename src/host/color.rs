//! Colours, and the ways in which they combine.

use skc_kernels::layout::*;

/// An sRGB colour with an opacity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color(pub(super) [f32; 4]);

impl Color {
    /// From 8-bit channels. The opacity is clamped to between 0 and 1.
    pub fn rgba(red: u8, green: u8, blue: u8, opacity: f32) -> Self {
        let [red, green, blue] = [red, green, blue].map(|channel| f32::from(channel) / 255.0);
        Self::new([red, green, blue, opacity])
    }

    /// From red, green, blue and opacity, each clamped to between 0 and 1.
    pub fn new(channels: [f32; 4]) -> Self {
        Self(channels.map(unit))
    }

    /// With its opacity multiplied.
    #[must_use]
    pub fn faded(mut self, opacity: f32) -> Self {
        self.0[3] *= unit(opacity);
        self
    }

    /// Whether it hides what lies behind.
    pub fn is_opaque(self) -> bool {
        self.0[3] == 1.0
    }

    pub(super) fn premultiplied(self) -> [f32; 4] {
        let [red, green, blue, alpha] = self.0;
        [red * alpha, green * alpha, blue * alpha, alpha]
    }
}

/// Clamps to between 0 and 1. A NaN gives 0.
pub(super) fn unit(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// How a colour mixes with what lies behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs, reason = "named as in CSS")]
pub enum BlendMode {
    #[default]
    Normal = MIX_NORMAL,
    Multiply = MIX_MULTIPLY,
    Screen = MIX_SCREEN,
    Overlay = MIX_OVERLAY,
    Darken = MIX_DARKEN,
    Lighten = MIX_LIGHTEN,
    ColorDodge = MIX_COLOR_DODGE,
    ColorBurn = MIX_COLOR_BURN,
    HardLight = MIX_HARD_LIGHT,
    SoftLight = MIX_SOFT_LIGHT,
    Difference = MIX_DIFFERENCE,
    Exclusion = MIX_EXCLUSION,
    Hue = MIX_HUE,
    Saturation = MIX_SATURATION,
    Color = MIX_COLOR,
    Luminosity = MIX_LUMINOSITY,
    PlusLighter = MIX_PLUS_LIGHTER,
}

/// What a mask takes from a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum MaskKind {
    /// Its opacity.
    Alpha = MASK_ALPHA,
    /// Its luminance, times its opacity.
    Luminance = MASK_LUMINANCE,
    /// The same, in linear light.
    LinearLuminance = MASK_LINEAR_LUMINANCE,
}
