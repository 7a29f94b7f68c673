//! Points, segments, rectangles and transforms.

/// x and y.
pub type Point = [f32; 2];

/// One step of an outline. Each starts where the last one ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Segment {
    /// Closes the contour and starts another.
    Move(Point),
    /// A line.
    Line(Point),
    /// A quadratic curve: its control point and its end.
    Quad([Point; 2]),
    /// A cubic curve: its control points and its end.
    Cubic([Point; 3]),
    /// A quadratic curve whose control point has a weight.
    RationalQuad([Point; 2], f32),
    /// A cubic curve whose control points have weights.
    RationalCubic([Point; 3], [f32; 2]),
}

/// An axis-aligned rectangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    /// The top left corner.
    pub min: Point,
    /// The bottom right corner.
    pub max: Point,
}

impl Rect {
    /// Holds nothing, and is the start of a union.
    pub(super) const NOTHING: Self = Self { min: [f32::INFINITY; 2], max: [f32::NEG_INFINITY; 2] };

    /// A surface of this many pixels.
    pub fn of_size(width: u32, height: u32) -> Self {
        Self { min: [0.0; 2], max: [width as f32, height as f32] }
    }

    #[inline]
    pub(super) fn include(&mut self, point: Point) {
        for (axis, value) in point.into_iter().enumerate() {
            self.min[axis] = if value < self.min[axis] { value } else { self.min[axis] };
            self.max[axis] = if value > self.max[axis] { value } else { self.max[axis] };
        }
    }

    pub(super) fn corners(self) -> [Point; 4] {
        [self.min, [self.max[0], self.min[1]], [self.min[0], self.max[1]], self.max]
    }
}

/// A projective transform to pixels: `(sx*x + shx*y + tx, shy*x + sy*y + ty) / (w0*x + w1*y + 1)`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the formula explains them")]
pub struct Transform {
    pub sx: f32,
    pub shx: f32,
    pub tx: f32,
    pub shy: f32,
    pub sy: f32,
    pub ty: f32,
    pub w0: f32,
    pub w1: f32,
}

impl Transform {
    /// Changes nothing.
    pub const IDENTITY: Self =
        Self { sx: 1.0, shx: 0.0, tx: 0.0, shy: 0.0, sy: 1.0, ty: 0.0, w0: 0.0, w1: 0.0 };

    /// This transform, and then a scale.
    #[must_use]
    pub fn then_scale(self, x: f32, y: f32) -> Self {
        let Self { sx, shx, tx, shy, sy, ty, .. } = self;
        Self { sx: sx * x, shx: shx * x, tx: tx * x, shy: shy * y, sy: sy * y, ty: ty * y, ..self }
    }

    /// This transform, and then a shift.
    #[must_use]
    pub fn then_translate(self, x: f32, y: f32) -> Self {
        let Self { sx, shx, tx, shy, sy, ty, w0, w1 } = self;
        Self {
            sx: sx + x * w0,
            shx: shx + x * w1,
            tx: tx + x,
            shy: shy + y * w0,
            sy: sy + y * w1,
            ty: ty + y,
            w0,
            w1,
        }
    }

    pub(super) fn to_array(self) -> [f32; 8] {
        [self.sx, self.shx, self.tx, self.shy, self.sy, self.ty, self.w0, self.w1]
    }
}
