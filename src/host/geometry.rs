//! Points, segments, rectangles and transforms.

use skc_kernels::layout::{MIN_WEIGHT, TILE_HEIGHT, TILE_WIDTH};

/// A tile's width and height.
pub(super) const TILE: [f32; 2] = [TILE_WIDTH as f32, TILE_HEIGHT as f32];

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

impl Segment {
    /// Its control points and its end.
    pub fn points(&self) -> &[Point] {
        match self {
            Self::Move(point) | Self::Line(point) => std::slice::from_ref(point),
            Self::Quad(points) | Self::RationalQuad(points, _) => points,
            Self::Cubic(points) | Self::RationalCubic(points, _) => points,
        }
    }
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
    pub const NOTHING: Self = Self { min: [f32::INFINITY; 2], max: [f32::NEG_INFINITY; 2] };
    /// The whole plane.
    pub const EVERYTHING: Self = Self { min: [f32::NEG_INFINITY; 2], max: [f32::INFINITY; 2] };

    /// A surface of this many pixels.
    pub fn of_size(width: u32, height: u32) -> Self {
        Self { min: [0.0; 2], max: [width as f32, height as f32] }
    }

    /// Whether it has no area.
    #[inline]
    pub fn is_empty(self) -> bool {
        !(self.min[0] < self.max[0] && self.min[1] < self.max[1])
    }

    /// The box round both.
    #[inline]
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self { min: lesser(other.min, self.min), max: greater(other.max, self.max) }
    }

    /// What lies in both.
    #[inline]
    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        Self { min: greater(other.min, self.min), max: lesser(other.max, self.max) }
    }

    /// With each side moved outwards.
    #[inline]
    #[must_use]
    pub fn outset(self, by: f32) -> Self {
        Self { min: [self.min[0] - by, self.min[1] - by], max: [self.max[0] + by, self.max[1] + by] }
    }

    #[inline]
    pub(crate) fn include(&mut self, point: Point) {
        *self = self.union(Self { min: point, max: point });
    }

    #[inline]
    pub(super) fn corners(self) -> [Point; 4] {
        [self.min, [self.max[0], self.min[1]], [self.min[0], self.max[1]], self.max]
    }
}

#[inline]
fn lesser(a: Point, b: Point) -> Point {
    [if a[0] < b[0] { a[0] } else { b[0] }, if a[1] < b[1] { a[1] } else { b[1] }]
}

#[inline]
fn greater(a: Point, b: Point) -> Point {
    [if a[0] > b[0] { a[0] } else { b[0] }, if a[1] > b[1] { a[1] } else { b[1] }]
}

/// A rectangle of tiles, each 8 by 16 pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiles {
    /// The first column and row.
    pub min: [i32; 2],
    /// The column and row after the last.
    pub max: [i32; 2],
}

impl Tiles {
    /// Every tile.
    pub const ALL: Self = Self { min: [i32::MIN; 2], max: [i32::MAX; 2] };

    /// The tiles that a rectangle of pixels touches.
    pub fn covering(pixels: Rect) -> Self {
        Self {
            min: [0, 1].map(|axis| (pixels.min[axis] / TILE[axis]).floor() as i32),
            max: [0, 1].map(|axis| (pixels.max[axis] / TILE[axis]).ceil() as i32),
        }
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.min[0] >= self.max[0] || self.min[1] >= self.max[1]
    }

    /// The box round both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        let ([left, top], [right, bottom]) = (other.min, other.max);
        Self {
            min: [self.min[0].min(left), self.min[1].min(top)],
            max: [self.max[0].max(right), self.max[1].max(bottom)],
        }
    }

    /// The tiles in both.
    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        let ([left, top], [right, bottom]) = (other.min, other.max);
        Self {
            min: [self.min[0].max(left), self.min[1].max(top)],
            max: [self.max[0].min(right), self.max[1].min(bottom)],
        }
    }

    pub(super) fn shifted(self, [x, y]: [i32; 2]) -> Self {
        let shift = |[column, row]: [i32; 2]| [column.saturating_add(x), row.saturating_add(y)];
        Self { min: shift(self.min), max: shift(self.max) }
    }

    pub(super) fn count(self) -> u64 {
        self.size().map(u64::from).iter().product()
    }

    /// Columns and rows.
    pub(super) fn size(self) -> [u32; 2] {
        [self.max[0].abs_diff(self.min[0]), self.max[1].abs_diff(self.min[1])]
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

    /// This transform, and then another.
    #[must_use]
    #[inline]
    pub fn then(self, next: Self) -> Self {
        let row = |a: f32, b: f32, c: f32| {
            [
                a * self.sx + b * self.shy + c * self.w0,
                a * self.shx + b * self.sy + c * self.w1,
                a * self.tx + b * self.ty + c,
            ]
        };
        let ([sx, shx, tx], [shy, sy, ty]) =
            (row(next.sx, next.shx, next.tx), row(next.shy, next.sy, next.ty));
        let [w0, w1, w] = row(next.w0, next.w1, 1.0);
        let scale = 1.0 / w;
        Self { sx, shx, tx, shy, sy, ty, w0: w0 * scale, w1: w1 * scale }.then_scale(scale, scale)
    }

    /// Whether it keeps parallel lines parallel.
    pub fn is_affine(self) -> bool {
        self.w0 == 0.0 && self.w1 == 0.0
    }

    /// A box round the transformed rectangle: the whole plane if that reaches the horizon or overflows.
    #[inline]
    pub fn bounds(self, rect: Rect) -> Rect {
        let Rect { min: [left, top], max: [right, bottom] } = rect;
        if self.is_affine() {
            // The corners' sums are least where both of their terms are.
            let terms = |by: Point, from: f32, to: f32| [by.map(|by| by * from), by.map(|by| by * to)];
            let ([a, b], [c, d]) =
                (terms([self.sx, self.shy], left, right), terms([self.shx, self.sy], top, bottom));
            let sum = |x: Point, y: Point| [x[0] + y[0] + self.tx, x[1] + y[1] + self.ty];
            let (probe, other) = (sum(a, c), sum(b, d));
            let bounds =
                Rect { min: sum(lesser(a, b), lesser(c, d)), max: sum(greater(a, b), greater(c, d)) };
            let is_sound = [probe, other, bounds.min, bounds.max].iter().all(|[x, y]| (x + y).is_finite());
            return if is_sound { bounds } else { Rect::EVERYTHING };
        }
        let (x, y) = ([left, right, left, right], [top, top, bottom, bottom]);
        let row = |a: f32, b: f32, c: f32| [0, 1, 2, 3].map(|at| a * x[at] + b * y[at] + c);
        let w = row(self.w0, self.w1, 1.0);
        let [x, y] = [row(self.sx, self.shx, self.tx), row(self.shy, self.sy, self.ty)]
            .map(|values| [0, 1, 2, 3].map(|at| values[at] / w[at]));
        let (mut bounds, mut is_sound) = (Rect::NOTHING, true);
        for at in 0..4 {
            is_sound &= (w[at] >= MIN_WEIGHT) & (x[at] + y[at]).is_finite();
            bounds.include([x[at], y[at]]);
        }
        if is_sound { bounds } else { Rect::EVERYTHING }
    }

    pub(crate) fn to_array(self) -> [f32; 8] {
        [self.sx, self.shx, self.tx, self.shy, self.sy, self.ty, self.w0, self.w1]
    }
}
