//! A shape's geometry, and staging it. Strokes become outlines here.

use std::sync::Arc;

use usvg::tiny_skia_path::{self as skia, PathStroker, PathVerb};

use crate::host::{PathBuilder, Segment, Transform};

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

    /// Adds the outline to the builder's open path. A stroke is as fine as `transform` needs.
    pub(super) fn stage(&self, builder: &mut PathBuilder, stroker: &mut PathStroker, transform: Transform) {
        match self {
            Self::Segments(segments) => segments.iter().for_each(|&segment| _ = builder.add(segment)),
            Self::Fill(path) => stage_path(builder, path),
            Self::Stroke(path, pen) => {
                let linear = skia::Transform::from_row(
                    transform.sx,
                    transform.shy,
                    transform.shx,
                    transform.sy,
                    0.0,
                    0.0,
                );
                let scale = PathStroker::compute_resolution_scale(&linear);
                let dashes = pen.dash.as_ref().map(|dash| path.dash(dash, scale));
                let centre = dashes.as_ref().map_or(Some(&**path), Option::as_ref);
                // A track of no area, such as a point with butt caps, has no outline.
                if let Some(track) = centre.and_then(|centre| stroker.stroke(centre, pen, scale)) {
                    stage_path(builder, &track);
                }
            }
        }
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
