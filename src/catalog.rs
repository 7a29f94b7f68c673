//! What a replay knows about kernels.

use skc_device::{Descriptor, Outcome};
use skc_spirv::{Accord, Origins};
use skc_traces::{Catalog, Judgement};

/// SKC's kernels as they are in this build, and the rules for users' own, for [`replay`](skc_traces::replay).
pub fn catalog() -> Catalog {
    Catalog {
        array_rule: Some(judge_arrays),
        ..Catalog::new(skc_kernels::all(), skc_kernels::LAYOUT_VERSION)
    }
}

fn judge_arrays(kernel: &Descriptor, before: &Outcome, after: [&Outcome; 2]) -> Judgement {
    match skc_spirv::compare(kernel, before, after, Origins::Different) {
        Accord::Agree => Judgement::Equivalent,
        Accord::Unsure(_) => Judgement::NotJudged,
        Accord::Differ(difference) => Judgement::Differs(difference),
    }
}
