//! Paths: a head block and a chain of nodes list *batches* of 8 segments of one type.
//!
//! A batch is a subblock for each coordinate: x0, y0, x1, y1 and so on, then the weights of the inner
//! control points. It has one list entry, and one tagged [`TAG_NEXT`] for each block that it spills into.

use super::{Field, field};

layout! {
    /// A list entry's type.
    ENTRY_TAG: Field = field(0, 5);
    /// A list entry's subblock.
    ENTRY_ID: Field = field(5, 27);

    /// A batch of lines.
    TAG_LINE: u32 = 0;
    /// A batch of quadratic curves.
    TAG_QUAD: u32 = 1;
    /// A batch of cubic curves.
    TAG_CUBIC: u32 = 2;
    /// A batch of rational quadratic curves: one weight, then an unused subblock.
    TAG_RAT_QUAD: u32 = 3;
    /// A batch of rational cubic curves: two weights.
    TAG_RAT_CUBIC: u32 = 4;
    /// The rest of a batch, or the link to the next node.
    TAG_NEXT: u32 = 5;

    /// Head word: the path's handle.
    PATH_HANDLE: u32 = 0;
    /// Head word: all the path's blocks.
    PATH_BLOCKS: u32 = 1;
    /// Head word: its nodes, without the head.
    PATH_NODES: u32 = 2;
    /// Head word: its batches.
    PATH_PRIMS: u32 = 3;
    /// Head words: x0, y0, x1, y1 of its control points.
    PATH_BOUNDS: u32 = 4;
    /// The head's first list entry.
    PATH_ENTRIES: u32 = 8;
    /// The link, in the head and in each node.
    PATH_LINK: u32 = 63;

    /// In a staged entry or a copy command: a block's number in its path, the head being 0. A staged
    /// entry's low 8 bits are final: the tag, and the subblock within the block.
    STAGED_BLOCK: Field = field(8, 24);
    /// A copy command's kind.
    COPY_KIND: Field = field(0, 5);
    /// Copy a block of segments.
    COPY_SEGMENTS: u32 = 0;
    /// Copy a node.
    COPY_NODE: u32 = 1;
    /// Copy a head.
    COPY_HEAD: u32 = 2;
}
