//! Comparing a launch's results.

use skc_device::{Comparison, Difference, Patch, Run};
use skc_spirv::{Accord, Origins};
use skc_traces::{Judgement, differing_words, judge};

use super::{Argument, LaunchFile};

impl LaunchFile {
    /// Compares two results of this launch: by the kernel's rule if it is one of SKC's, or else by each buffer's.
    pub fn accord(&self, expected: &[Argument], actual: &[Argument], origins: Origins) -> Accord {
        if self.kernel.meaning.is_some() {
            return self.compare_by_meaning(expected, actual).map_or(Accord::Agree, Accord::Differ);
        }
        skc_spirv::compare(
            &self.kernel,
            &self.outcome(&self.before),
            [&self.outcome(expected), &self.outcome(actual)],
            origins,
        )
    }

    /// Where two results from one device differ.
    pub fn compare(&self, expected: &[Argument], actual: &[Argument]) -> Option<Difference> {
        match self.accord(expected, actual, Origins::Same) {
            Accord::Agree => None,
            Accord::Unsure(difference) | Accord::Differ(difference) => Some(difference),
        }
    }

    fn compare_by_meaning(&self, expected: &[Argument], actual: &[Argument]) -> Option<Difference> {
        let differing = |a: &Argument, b: &Argument| {
            differing_words(a.words(), b.words(), [Run { start: 0, len: a.words().len() as u32 }])
        };
        let changes = |(before, after): (&Argument, &Argument)| {
            let mut patch = Patch::default();
            differing(before, after)
                .into_iter()
                .for_each(|word| patch.push(word as u32, &after.words()[word..=word]));
            patch
        };
        let written: Vec<Patch> = self.before.iter().zip(expected).map(changes).collect();
        let both =
            Comparison { expected: self.outcome(expected), actual: self.outcome(actual), written: &written };
        let differing: Vec<Vec<usize>> = expected.iter().zip(actual).map(|(a, b)| differing(a, b)).collect();
        match judge(&both, &differing, self.kernel.meaning) {
            Judgement::Differs(difference) => Some(difference),
            _ => None,
        }
    }
}
