//! Staging outlines as the blocks that `paths_copy` moves into the pool.

use std::f32::consts::FRAC_1_SQRT_2;

use skc_kernels::layout::*;

use super::config::batches;
use super::{Point, Rect, Segment};
use crate::{Error, Result};

const LANES: usize = SUBBLOCK_WORDS as usize;
const BLOCK: usize = BLOCK_WORDS as usize;
/// By tag: the subblock with the x of a batch's ends.
const BATCH_ENDS: [usize; TAG_NEXT as usize] = [2, 4, 6, 4, 6];
/// By tag: the subblocks of a batch.
const BATCH_SUBBLOCKS: [usize; TAG_NEXT as usize] = [4, 6, 8, 8, 10];

#[derive(Clone, Copy, Default)]
struct Batch {
    subblocks: [[f32; LANES]; 10],
    segments: usize,
}

/// What filling a path depends on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub batches: u32,
    /// How far its longest batch goes, along x and y together; and all of them.
    pub reach: f32,
    pub length: f32,
    pub bounds: Option<Rect>,
}

/// A finished path.
#[derive(Clone, Copy)]
pub(super) struct Staged {
    /// Its head's first word.
    pub head: usize,
    blocks: usize,
    extent: Extent,
}

/// Finished paths: their blocks, and a copy command for each.
pub(super) struct Staging {
    pub words: Vec<u32>,
    pub commands: Vec<u32>,
    pub paths: Vec<Staged>,
}

/// The path that is being built. Its blocks end the builder's.
#[derive(Clone, Copy)]
struct Open {
    head: usize,
    next_entry: usize,
    /// The next free subblock's first word, unless that starts a block.
    next_subblock: usize,
    nodes: u32,
    batches: u32,
    reach: f32,
    length: f32,
    bounds: Rect,
    /// Stays 0 unless a number was infinite or NaN.
    probe: f32,
    has_bad_weight: bool,
    start: Point,
    current: Point,
    /// The last control point, or the current point after a move or a line.
    control: Point,
}

impl Open {
    fn at(head: usize) -> Self {
        Self {
            head,
            next_entry: head,
            next_subblock: 0,
            nodes: 0,
            batches: 0,
            reach: 0.0,
            length: 0.0,
            bounds: Rect::NOTHING,
            probe: 0.0,
            has_bad_weight: false,
            start: [0.0; 2],
            current: [0.0; 2],
            control: [0.0; 2],
        }
    }
}

/// Builds any number of paths for [`Context::paths`](super::Context::paths). It needs no context, so
/// several can work on different threads. Every contour is closed.
#[derive(Clone)]
pub struct PathBuilder {
    words: Vec<u32>,
    commands: Vec<u32>,
    paths: Vec<Staged>,
    batches: [Batch; TAG_NEXT as usize],
    open: Open,
}

impl Default for PathBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl PathBuilder {
    /// A builder with no paths, at (0, 0).
    pub fn new() -> Self {
        Self {
            words: Vec::new(),
            commands: Vec::new(),
            paths: Vec::new(),
            batches: Default::default(),
            open: Open::at(0),
        }
    }

    /// One with room for about so many paths and points.
    pub fn with_capacity(paths: usize, points: usize) -> Self {
        let blocks = 2 * paths + points / 12;
        let (words, commands) = (Vec::with_capacity(blocks * BLOCK), Vec::with_capacity(blocks));
        Self { words, commands, paths: Vec::with_capacity(paths), ..Self::new() }
    }

    /// Closes the contour and starts another.
    pub fn move_to(&mut self, point: Point) -> &mut Self {
        self.close();
        (self.open.start, self.open.current, self.open.control) = (point, point, point);
        self
    }

    /// Returns to the contour's start.
    pub fn close(&mut self) -> &mut Self {
        self.line_to(self.open.start)
    }

    /// Adds a line.
    #[inline]
    pub fn line_to(&mut self, end: Point) -> &mut Self {
        self.open.control = end;
        if end == self.open.current { self } else { self.push(TAG_LINE, [end], []) }
    }

    /// Adds a quadratic curve.
    #[inline]
    pub fn quad_to(&mut self, control: Point, end: Point) -> &mut Self {
        self.push(TAG_QUAD, [control, end], [])
    }

    /// Adds a cubic curve.
    #[inline]
    pub fn cubic_to(&mut self, first: Point, second: Point, end: Point) -> &mut Self {
        self.push(TAG_CUBIC, [first, second, end], [])
    }

    /// Adds a quadratic curve whose control point mirrors the last one.
    pub fn smooth_quad_to(&mut self, end: Point) -> &mut Self {
        self.quad_to(self.mirrored_control(), end)
    }

    /// Adds a cubic curve whose first control point mirrors the last one.
    pub fn smooth_cubic_to(&mut self, second: Point, end: Point) -> &mut Self {
        self.cubic_to(self.mirrored_control(), second, end)
    }

    /// Adds a quadratic curve whose control point has a weight, between 10^-6 and 10^6.
    pub fn rational_quad_to(&mut self, control: Point, end: Point, weight: f32) -> &mut Self {
        self.push(TAG_RAT_QUAD, [control, end], [weight])
    }

    /// Adds a cubic curve whose control points have such weights.
    pub fn rational_cubic_to(
        &mut self,
        first: Point,
        second: Point,
        end: Point,
        weights: [f32; 2],
    ) -> &mut Self {
        self.push(TAG_RAT_CUBIC, [first, second, end], weights)
    }

    /// Adds a true ellipse as a contour of its own, from its bottom by way of its right side.
    pub fn ellipse(&mut self, [x, y]: Point, [across, down]: [f32; 2]) -> &mut Self {
        let at = |u: f32, v: f32| [x + u * across, y + v * down];
        self.move_to(at(0.0, 1.0));
        for [u, v] in [[1.0, 0.0], [0.0, -1.0], [-1.0, 0.0], [0.0, 1.0]] {
            self.rational_quad_to(at(u - v, u + v), at(u, v), FRAC_1_SQRT_2);
        }
        self.close()
    }

    /// Adds any segment.
    pub fn add(&mut self, segment: Segment) -> &mut Self {
        match segment {
            Segment::Move(point) => self.move_to(point),
            Segment::Line(end) => self.line_to(end),
            Segment::Quad([control, end]) => self.quad_to(control, end),
            Segment::Cubic([first, second, end]) => self.cubic_to(first, second, end),
            Segment::RationalQuad([control, end], weight) => self.rational_quad_to(control, end, weight),
            Segment::RationalCubic([first, second, end], weights) => {
                self.rational_cubic_to(first, second, end, weights)
            }
        }
    }

    /// Finishes the path and starts the next. A path with an unusable number is an error, and is
    /// discarded without harm to the others.
    pub fn end(&mut self) -> Result<&mut Self> {
        self.close();
        self.ensure_head();
        for tag in 0..TAG_NEXT {
            if self.batches[tag as usize].segments > 0 {
                self.flush(tag);
            }
        }
        let Open { head, nodes, batches, reach, length, bounds, probe, has_bad_weight, .. } = self.open;
        let blocks = (self.words.len() - head) / BLOCK;
        let fault = match () {
            () if probe != 0.0 => Some("a coordinate that is infinite or NaN"),
            () if has_bad_weight => Some("a weight outside 0.000001 to 1000000"),
            () if blocks > MAX_BLOCKS as usize => Some("more segments than the largest pool holds"),
            () => None,
        };
        if let Some(fault) = fault {
            self.discard_from(head);
            return Error::invalid(format!("a path has {fault}"));
        }
        let bounds = (batches > 0).then_some(bounds);
        let corners = bounds.map_or([[0.0; 2]; 2], |bounds| [bounds.min, bounds.max]);
        let header = &mut self.words[head..];
        header[PATH_BLOCKS as usize] = blocks as u32;
        header[PATH_NODES as usize] = nodes;
        header[PATH_PRIMS as usize] = batches;
        header[PATH_BOUNDS as usize..PATH_ENTRIES as usize].copy_from_slice(bytemuck::cast_slice(&corners));
        self.paths.push(Staged { head, blocks, extent: Extent { batches, reach, length, bounds } });
        self.open = Open::at(self.words.len());
        Ok(self)
    }

    /// Those of the finished paths.
    pub(super) fn extents(&self) -> impl DoubleEndedIterator<Item = Extent> {
        self.paths.iter().map(|path| path.extent)
    }

    /// The finished paths, in pieces of at most so many blocks.
    pub(super) fn into_pieces(self, blocks: u32) -> Result<Vec<Staging>> {
        let Self { words, commands, paths, batches: open_batches, open } = self;
        if words.len() > open.head || open_batches.iter().any(|batch| batch.segments > 0) {
            return Error::invalid("a path was not ended");
        }
        if commands.len() <= blocks as usize {
            return Ok(vec![Staging { words, commands, paths }]);
        }
        let piece = |paths: &[Staged]| {
            let (first, blocks) = (paths[0].head, paths.iter().map(|path| path.blocks).sum::<usize>());
            Staging {
                words: words[first..][..blocks * BLOCK].to_vec(),
                commands: commands[first / BLOCK..][..blocks].to_vec(),
                paths: paths.iter().map(|path| Staged { head: path.head - first, ..*path }).collect(),
            }
        };
        Ok(batches(&paths, [blocks], |path| [path.blocks]).map(piece).collect())
    }

    fn mirrored_control(&self) -> Point {
        [0, 1].map(|axis| 2.0 * self.open.current[axis] - self.open.control[axis])
    }

    fn discard_from(&mut self, head: usize) {
        self.words.truncate(head);
        self.commands.truncate(head / BLOCK);
        self.open = Open::at(head);
    }

    #[inline]
    fn push<const P: usize, const W: usize>(
        &mut self,
        tag: u32,
        points: [Point; P],
        weights: [f32; W],
    ) -> &mut Self {
        let (open, batch) = (&mut self.open, &mut self.batches[tag as usize]);
        let lane = batch.segments % LANES;
        for (at, [x, y]) in [open.current].into_iter().chain(points).enumerate() {
            (batch.subblocks[2 * at][lane], batch.subblocks[2 * at + 1][lane]) = (x, y);
        }
        // Contours are closed, so every start is some segment's end.
        for point in points {
            open.bounds.include(point);
            open.probe += point[0] * 0.0 + point[1] * 0.0;
        }
        for (at, weight) in weights.into_iter().enumerate() {
            batch.subblocks[2 * P + 2 + at][lane] = weight;
            open.has_bad_weight |= !(MIN_WEIGHT..=MAX_WEIGHT).contains(&weight);
        }
        (open.control, open.current) = (points[P.saturating_sub(2)], points[P - 1]);
        batch.segments += 1;
        if batch.segments == LANES {
            self.flush(tag);
        }
        self
    }

    /// Moves an open batch into the path's blocks.
    fn flush(&mut self, tag: u32) {
        let (subblocks, ends) = (&self.batches[tag as usize].subblocks, BATCH_ENDS[tag as usize]);
        let along = |axis: usize, lane: usize| (subblocks[ends + axis][lane] - subblocks[axis][lane]).abs();
        let chords: [f32; LANES] = std::array::from_fn(|lane| along(0, lane) + along(1, lane));
        let length = chords.iter().sum();
        (self.open.reach, self.open.length) = (self.open.reach.max(length), self.open.length + length);
        self.ensure_head();
        for at in 0..BATCH_SUBBLOCKS[tag as usize] {
            let starts_block = self.open.next_subblock.is_multiple_of(BLOCK);
            if starts_block {
                self.open.next_subblock = self.add_block(COPY_SEGMENTS, 0);
            }
            let first = self.open.next_subblock;
            if at == 0 || starts_block {
                self.list(self.entry(if at == 0 { tag } else { TAG_NEXT }, first));
            }
            let values = std::mem::take(&mut self.batches[tag as usize].subblocks[at]);
            self.words[first..first + LANES].copy_from_slice(&values.map(f32::to_bits));
            self.open.next_subblock += LANES;
        }
        self.batches[tag as usize].segments = 0;
        self.open.batches += 1;
    }

    fn ensure_head(&mut self) {
        if self.words.len() == self.open.head {
            self.open.next_entry = self.add_block(COPY_HEAD, NONE) + PATH_ENTRIES as usize;
        }
    }

    /// Returns the block's first word.
    fn add_block(&mut self, kind: u32, fill: u32) -> usize {
        let first = self.words.len();
        self.commands.push(COPY_KIND.put(kind) | STAGED_BLOCK.put(((first - self.open.head) / BLOCK) as u32));
        self.words.extend_from_slice(&[fill; BLOCK]);
        first
    }

    /// With the head as block 0, a subblock's number in the path is its staged id.
    fn entry(&self, tag: u32, first_word: usize) -> u32 {
        ENTRY_TAG.put(tag) | ENTRY_ID.put(((first_word - self.open.head) / LANES) as u32)
    }

    fn list(&mut self, entry: u32) {
        if self.open.next_entry % BLOCK == PATH_LINK as usize {
            let node = self.add_block(COPY_NODE, NONE);
            self.words[self.open.next_entry] = self.entry(TAG_NEXT, node);
            self.open.next_entry = node;
            self.open.nodes += 1;
        }
        self.words[self.open.next_entry] = entry;
        self.open.next_entry += 1;
    }
}
