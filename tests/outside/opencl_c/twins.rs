//! SKC's own OpenCL C, and the originals, under the checkers.

use std::path::PathBuf;

use skc::Drawing;
use skc::device::Model;
use skc::host::Config;
use skc::sim::Options;
use skc::traces::{Reader, Record};

use super::{CLANG, Launch, findings};
use crate::common::{files_in, golden_traces};
use crate::{Need, Suite, shared};

pub fn add(suite: &mut Suite) {
    suite.add("opencl_c::twins::match_their_ports_on_the_built_in_drawing", &[CLANG], || {
        match_their_ports(&Drawing::built_in(), 240)
    });
    suite.add("opencl_c::twins::match_their_ports_on_the_tiger", &[CLANG, Need::Shared], || {
        let svg = std::fs::read(shared("corpus/drawings/tiger.svg")).unwrap();
        match_their_ports(&skc::svg::read(&svg).unwrap(), 400);
    });
    suite.add("opencl_c::twins::replay_and_explore", &[CLANG], replay_and_explore);
    suite.add(
        "opencl_c::twins::the_originals_match_every_vector",
        &[CLANG, Need::Shared],
        the_originals_match_every_vector,
    );
}

/// Each launch must write the same words with the same values, and have no finding.
fn match_their_ports(drawing: &Drawing, width: u32) {
    let effects = |mut model: Model| {
        let (mut image, mut trace) = (drawing.image(Some(width)).unwrap(), Vec::new());
        let draw = |device: &mut dyn skc::device::Device| {
            skc::crosscheck::draw_and_release(drawing, &mut image, Config::default(), device)
        };
        skc::crosscheck::record_on(&mut model, None, &mut trace, draw).unwrap();
        let written =
            |record| if let Ok(Record::Launch(launch)) = record { Some(launch.written) } else { None };
        Vec::from_iter(Reader::new(&trace[..]).unwrap().filter_map(written))
    };
    let mut twins = Model::new(Options::checked());
    twins.set_porter(skc_spirv::source);
    let (ports, twins) = (effects(Model::new(Options::checked())), effects(twins));
    assert!(ports.len() > 20);
    assert_eq!(
        (ports.len(), ports.iter().zip(&twins).position(|(port, twin)| port != twin)),
        (twins.len(), None)
    );
}

fn replay_and_explore() {
    let trace = golden_traces().remove(0).display().to_string();
    let source =
        std::fs::read_to_string(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("kernels/src/twins/sort.cl"))
            .unwrap();
    let folder =
        Launch::new(&source.replace("sg_barrier(sg);", ""), &[1, 1], "").with("nonsense.cl", "nonsense");
    folder.skc(&format!("replay '{trace}' --device model --twins --pinned")).expect(0, "verdict: pass");
    folder
        .skc(&format!("replay '{trace}' --device model --source sort_count=nonsense.cl"))
        .expect(2, "does not build");
    let without_barriers = format!("replay '{trace}' --device model --source sort_count=k.cl");
    folder.skc(&without_barriers).expect(1, "error[lockstep-dependence]").expect(1, "atomic_add(counts");
    folder.skc(&format!("{without_barriers} --allow lockstep-dependence")).expect(0, "verdict: pass");
    folder.skc("explore --width 32 --seeds 0..2 --source sort_count=k.cl").expect(1, "lockstep-dependence");
    folder.skc("explore --width 32 --seeds 0..2 --source absent=k.cl").expect(2, "no launch uses absent");
}

fn the_originals_match_every_vector() {
    let (vectors, original) = (files_in(&shared("reference/vectors")), shared("reference/original"));
    let mut depends_on_lockstep = 0;
    for vector in &vectors {
        let kernel = vector.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
        let (source, options) = (
            format!("{kernel}={}/{kernel}.cl", original.display()),
            format!("-w -I '{}/include'", original.display()),
        );
        let found = findings(&skc!("run", vector, "--source", source, "--build-options", options, "--json"));
        assert!(
            found.iter().all(|(kind, _)| kind == "lockstep-dependence" && kernel == "prefix"),
            "{vector:?}: {found:?}"
        );
        depends_on_lockstep += usize::from(!found.is_empty());
        skc!("run", vector, "--source", source, "--build-options", options, "--allow", "lockstep-dependence")
            .expect(0, "the results match");
    }
    assert!(vectors.len() > 10 && depends_on_lockstep > 4);
}
