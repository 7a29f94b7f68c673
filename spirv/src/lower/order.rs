//! The order in which a function's blocks are laid out.
//!
//! Every edge goes forwards, except from the end of a loop to its start, and a loop's blocks lie together.
//! So lanes that take different ways meet again at the first block that both ways share, lanes that
//! leave a loop wait for the others, and lanes that `continue` wait for the end of the turn.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::Result;

const MAX_LOOP_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Item {
    /// The loop that this block heads begins.
    Loop(usize),
    Block(usize),
    /// That loop ends.
    Repeat(usize),
}

/// Orders the blocks that can be reached from block 0, given each one's successors.
pub fn arrange(successors: &[Vec<usize>]) -> Result<Vec<Item>> {
    let (mut is_reached, mut frontier) = (vec![false; successors.len()], vec![0]);
    while let Some(block) = frontier.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            frontier.extend(&successors[block]);
        }
    }
    let (blocks, mut items) =
        (Vec::from_iter((0..successors.len()).filter(|&block| is_reached[block])), Vec::new());
    arrange_part(successors, &blocks, None, 0, &mut items).map(|()| items)
}

/// Lays out some blocks, in ascending order, as if there were no edges to `header`.
fn arrange_part(
    successors: &[Vec<usize>],
    blocks: &[usize],
    header: Option<usize>,
    depth: usize,
    items: &mut Vec<Item>,
) -> Result<()> {
    if depth > MAX_LOOP_DEPTH {
        return Err(unsupported!("loops nested over {MAX_LOOP_DEPTH} deep"));
    }
    let edges = |from: usize| {
        let targets = successors[blocks[from]].iter().filter(move |&&to| Some(to) != header);
        targets.filter_map(|to| blocks.binary_search(to).ok())
    };
    let mut graph = DiGraph::<(), ()>::new();
    blocks.iter().for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(
        (0..blocks.len()).flat_map(|from| edges(from).map(move |to| (from as u32, to as u32))),
    );

    // A strongly connected component is a loop or a single block. Each goes by its first block.
    let (mut components, mut component_of) = (HashMap::new(), vec![0; blocks.len()]);
    for component in kosaraju_scc(&graph) {
        let mut members = Vec::from_iter(component.into_iter().map(NodeIndex::index));
        members.sort_unstable();
        members.iter().for_each(|&member| component_of[member] = members[0]);
        components.insert(members[0], members);
    }
    let exits =
        |from: usize| edges(from).filter(|&to| component_of[to] != component_of[from]).collect::<Vec<_>>();
    let (mut waits_for, mut is_entered) = (vec![0; blocks.len()], vec![false; blocks.len()]);
    for to in (0..blocks.len()).flat_map(exits) {
        waits_for[component_of[to]] += 1;
        is_entered[to] = true;
    }
    let mut ready: BinaryHeap<_> =
        components.keys().filter(|&&first| waits_for[first] == 0).map(|&first| Reverse(first)).collect();
    while let Some(Reverse(first)) = ready.pop() {
        let members = &components[&first];
        if members.len() == 1 && edges(first).all(|to| to != first) {
            items.push(Item::Block(blocks[first]));
        } else {
            let start = blocks[members.iter().copied().find(|&member| is_entered[member]).unwrap_or(first)];
            items.push(Item::Loop(start));
            let body = Vec::from_iter(members.iter().map(|&member| blocks[member]));
            arrange_part(successors, &body, Some(start), depth + 1, items)?;
            items.push(Item::Repeat(start));
        }
        for to in members.iter().flat_map(|&member| exits(member)) {
            waits_for[component_of[to]] -= 1;
            ready.extend((waits_for[component_of[to]] == 0).then_some(Reverse(component_of[to])));
        }
    }
    Ok(())
}
