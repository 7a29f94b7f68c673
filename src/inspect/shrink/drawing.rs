//! Shrinking an SVG as text, so that what is left is still the user's: first elements, then segments.

use std::ops::Range;

use svgtypes::{PointsParser, SimplePathSegment, SimplifyingPathParser};
use usvg::roxmltree::{Document, Node};

use super::{Judge, Symptom, minimise};
use crate::Result;
use crate::svg::parse;

const SHAPES: [&str; 8] = ["path", "rect", "circle", "ellipse", "line", "polyline", "polygon", "text"];

/// What is left of a drawing.
#[derive(Clone, Debug)]
pub struct SmallDrawing {
    /// How it fails.
    pub symptom: Symptom,
    /// The SVG.
    pub svg: String,
    /// Its paths and other shapes, before and after.
    pub paths: [usize; 2],
    /// The segments of its paths, before and after.
    pub segments: [usize; 2],
}

/// Shrinks an SVG file's bytes. `record` makes a trace of a candidate.
pub fn drawing(
    svg: &[u8],
    mut record: impl FnMut(&str) -> Result<Vec<u8>>,
    judge: &mut dyn Judge,
) -> Result<SmallDrawing> {
    let mut svg = crate::text::decode(svg)?;
    let (symptom, _) = judge.first(record(&svg))?;
    let (paths, segments) = census(&parse(&svg)?);
    let mut fails = |svg: &str| judge.fails_alike(record(svg), &symptom);

    // A group becomes a leaf once it is empty.
    loop {
        let leaves = leaves(&parse(&svg)?);
        let without = |kept: &[usize]| {
            let dropped = (0..leaves.len()).filter(|leaf| kept.binary_search(leaf).is_err());
            splice(&svg, dropped.map(|leaf| (leaves[leaf].clone(), "")))
        };
        let kept = minimise((0..leaves.len()).collect(), |kept| fails(&without(kept)))?;
        if kept.len() == leaves.len() {
            break;
        }
        svg = without(&kept);
    }
    let outlines = outlines(&parse(&svg)?);
    for (place, segments) in outlines.into_iter().rev().filter(|(_, segments)| segments.len() > 1) {
        let with = |rest: &[String]| {
            splice(&svg, [(place.clone(), &*format!("{} {}", segments[0], rest.join(" ")))])
        };
        let kept = minimise(segments[1..].to_vec(), |rest| fails(&with(rest)))?;
        if kept.len() + 1 < segments.len() {
            svg = with(&kept);
        }
    }
    let left = census(&parse(&svg)?);
    Ok(SmallDrawing { symptom, paths: [paths, left.0], segments: [segments, left.1], svg })
}

fn census(xml: &Document) -> (usize, usize) {
    let shapes = xml.descendants().filter(|node| SHAPES.contains(&node.tag_name().name()));
    (shapes.count(), outlines(xml).iter().map(|(_, segments)| segments.len()).sum())
}

/// The elements that stand in the root's own text. Those out of entities stand elsewhere.
fn elements<'a, 'i>(xml: &'a Document<'i>) -> impl Iterator<Item = Node<'a, 'i>> {
    let root = xml.root_element();
    root.descendants().filter(move |node| node.is_element() && node.range().start > root.range().start)
}

/// Each element with no other inside, and the white space before it.
fn leaves(xml: &Document) -> Vec<Range<usize>> {
    let leaves = elements(xml).filter(|node| node.first_element_child().is_none());
    leaves.map(|node| xml.input_text()[..node.range().start].trim_end().len()..node.range().end).collect()
}

/// Where each path's or polygon's data stands, and its segments in absolute coordinates, so that each can go alone.
fn outlines(xml: &Document) -> Vec<(Range<usize>, Vec<String>)> {
    let text = |segment| match segment {
        SimplePathSegment::MoveTo { x, y } => format!("M{}", numbers(&[x, y])),
        SimplePathSegment::LineTo { x, y } => format!("L{}", numbers(&[x, y])),
        SimplePathSegment::Quadratic { x1, y1, x, y } => format!("Q{}", numbers(&[x1, y1, x, y])),
        SimplePathSegment::CurveTo { x1, y1, x2, y2, x, y } => {
            format!("C{}", numbers(&[x1, y1, x2, y2, x, y]))
        }
        SimplePathSegment::ClosePath => "Z".into(),
    };
    let outline = |node: Node| {
        if let Some(points) = node.attribute_node("points") {
            return Some((
                points.range_value(),
                PointsParser::from(points.value()).map(|(x, y)| numbers(&[x, y])).collect(),
            ));
        }
        let data = node.attribute_node("d")?;
        Some((data.range_value(), SimplifyingPathParser::from(data.value()).flatten().map(text).collect()))
    };
    elements(xml).filter_map(outline).collect()
}

/// Paths are drawn in single precision, so no more digits matter.
fn numbers(values: &[f64]) -> String {
    Vec::from_iter(values.iter().map(|&value| (value as f32).to_string())).join(" ")
}

/// Replaces ascending ranges of a text.
fn splice<'a>(text: &str, edits: impl IntoIterator<Item = (Range<usize>, &'a str)>) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (range, new) in edits {
        result.extend([&text[done..range.start], new]);
        done = range.end;
    }
    result + &text[done..]
}
