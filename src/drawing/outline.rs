//! A shape's geometry, and staging it. Strokes become outlines here.

use std::f32::consts::SQRT_2;
use std::sync::Arc;

use usvg::tiny_skia_path::{self as skia, LineJoin, PathStroker, PathVerb};

use crate::host::{PathBuilder, Point, Rect, Segment, Transform};

/// What a shape fills.
#[derive(Clone, Debug)]
pub enum Outline {
    /// Segments of any type.
    Segments(Vec<Segment>),
    /// The inside of a path.
    Fill(Arc<skia::Path>),
    /// A pen's track along a path.
    Stroke(Arc<skia::Path>, Box<skia::Stroke>),
}

impl Outline {
    /// About how many points staging it handles.
    pub(super) fn effort(&self) -> usize {
        match self {
            Self::Segments(segments) => 2 * segments.len(),
            Self::Fill(path) => path.points().len(),
            Self::Stroke(path, _) => 8 * path.points().len(),
        }
    }

    /// A box round it. That is the whole plane if it has a NaN, so that staging reports it.
    pub(super) fn bounds(&self) -> Rect {
        let of_path = |path: &skia::Path| {
            let bounds = path.bounds();
            Rect { min: [bounds.left(), bounds.top()], max: [bounds.right(), bounds.bottom()] }
        };
        match self {
            Self::Segments(segments) => {
                let origin = (!matches!(segments.first(), Some(Segment::Move(_)))).then_some(&[0.0; 2]);
                let around = |&point: &Point| match point.iter().any(|value| value.is_nan()) {
                    true => Rect::EVERYTHING,
                    false => Rect { min: point, max: point },
                };
                segments
                    .iter()
                    .flat_map(Segment::points)
                    .chain(origin)
                    .map(around)
                    .fold(Rect::NOTHING, Rect::union)
            }
            Self::Fill(path) => of_path(path),
            Self::Stroke(path, pen) => {
                let spike = match pen.line_join {
                    LineJoin::Miter => pen.miter_limit,
                    LineJoin::MiterClip => pen.miter_limit + 1.0,
                    LineJoin::Round | LineJoin::Bevel => 1.0,
                };
                of_path(path).outset(pen.width / 2.0 * spike.max(SQRT_2))
            }
        }
    }

    /// Whether it is exactly its [`bounds`](Self::bounds).
    pub(super) fn is_rectangle(&self) -> bool {
        use PathVerb::{Close, Line, Move};
        let Self::Fill(path) = self else { return false };
        let (Move, [Line, Line, Line, rest @ ..]) = (path.verbs()[0], &path.verbs()[1..]) else {
            return false;
        };
        let &[a, b, c, d, ref back @ ..] = path.points() else { return false };
        let starts_level = a.y == b.y && b.x == c.x && c.y == d.y && d.x == a.x;
        let starts_upright = a.x == b.x && b.y == c.y && c.x == d.x && d.y == a.y;
        (starts_level || starts_upright)
            && rest.iter().all(|verb| matches!(verb, Line | Close))
            && back.iter().all(|&point| point == a)
    }

    /// Adds the outline to the builder's open path. A stroke is as fine as `transform` needs,
    /// and at least `least_width` pixels wide.
    pub(super) fn stage(
        &self,
        builder: &mut PathBuilder,
        stroker: &mut PathStroker,
        transform: Transform,
        least_width: f32,
    ) {
        match self {
            Self::Segments(segments) => segments.iter().for_each(|&segment| _ = builder.add(segment)),
            Self::Fill(path) => stage_path(builder, path),
            Self::Stroke(..) => {
                self.track_with(stroker, transform, least_width).inspect(|track| stage_path(builder, track));
            }
        }
    }

    /// The outline of a stroke, as fine as a transform to pixels needs, for whoever draws it more than once.
    /// There is none for a fill, or for a track of no area, such as a point with butt caps.
    pub fn track(&self, transform: Transform) -> Option<skia::Path> {
        self.track_with(&mut PathStroker::new(), transform, 0.0)
    }

    fn track_with(
        &self,
        stroker: &mut PathStroker,
        transform: Transform,
        least_width: f32,
    ) -> Option<skia::Path> {
        let (Self::Stroke(path, pen), Transform { sx, shx, shy, sy, .. }) = (self, transform) else {
            return None;
        };
        let scale =
            PathStroker::compute_resolution_scale(&skia::Transform::from_row(sx, shy, shx, sy, 0.0, 0.0));
        let widened = (pen.width * scale < least_width)
            .then(|| skia::Stroke { width: least_width / scale, ..(**pen).clone() });
        let pen = widened.as_ref().unwrap_or(pen);
        let dashes = pen.dash.as_ref().map(|dash| path.dash(dash, scale));
        stroker.stroke(dashes.as_ref().map_or(Some(&**path), Option::as_ref)?, pen, scale)
    }
}

fn stage_path(builder: &mut PathBuilder, path: &skia::Path) {
    let mut points = path.points().iter();
    let mut next = || points.next().map_or([0.0; 2], |point| [point.x, point.y]);
    for verb in path.verbs() {
        match verb {
            PathVerb::Move => builder.move_to(next()),
            PathVerb::Line => builder.line_to(next()),
            PathVerb::Quad => builder.quad_to(next(), next()),
            PathVerb::Cubic => builder.cubic_to(next(), next(), next()),
            PathVerb::Close => builder.close(),
        };
    }
}
