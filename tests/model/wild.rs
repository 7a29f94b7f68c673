//! SKC's kernels on data that no host would give them, as the fuzzers did.

use std::collections::HashSet;

use skc::device::{Arg, Error, Model, Patch};
use skc::sim::{Kind, Options};
use skc::traces::{self, Excerpt};

use crate::common::golden;

/// With one argument set to this in every word.
fn spoiled(excerpt: &Excerpt, argument: usize, value: u32) -> Excerpt {
    let mut excerpt = excerpt.clone();
    match &mut excerpt.launch.args[argument] {
        Arg::Scalar(scalar) => *scalar = value,
        Arg::Buffer(buffer) => {
            let (.., words) = excerpt.buffers.iter_mut().find(|(own, ..)| own == buffer).unwrap();
            *words = Patch::at(0, vec![value; buffer.words as usize]);
        }
    }
    excerpt
}

/// Their arithmetic wraps, as their twins' does.
#[test]
fn no_argument_makes_a_port_panic() {
    let (trace, mut seen, mut faults) = (std::fs::read(golden("built-in.skct")).unwrap(), HashSet::new(), 0);
    for launch in
        traces::list(&trace[..]).unwrap().launches.iter().filter(|it| seen.insert(it.kernel.clone()))
    {
        let excerpt = Excerpt::cut(&trace[..], launch.launch).unwrap();
        let kernel = skc::kernels::find(&launch.kernel).unwrap();
        for (argument, value) in (0..excerpt.launch.args.len()).flat_map(|at| [(at, 0), (at, u32::MAX - 1)]) {
            let mut model = Model::new(Options { step_limit: 1000, threads: 1, ..Options::fast() });
            match spoiled(&excerpt, argument, value).run(&kernel, &mut model) {
                Err(traces::Error::Device { source: Error::Findings(findings), .. }) => {
                    assert!(findings.iter().all(|finding| finding.kind != Kind::Panic), "{}", findings[0]);
                    faults += 1;
                }
                other => other.unwrap(),
            }
        }
    }
    assert!(faults > 20, "{faults}");
}
