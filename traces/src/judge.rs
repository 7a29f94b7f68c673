//! Deciding whether two outcomes of a launch agree.

use skc_device::{Comparison, Difference, Meaning, Run};

/// How a device's outcome relates to the expected one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// The same bytes.
    Identical,
    /// Other bytes with the same meaning.
    Equivalent,
    /// Other bytes, and no rule to tell whether that matters. This is never a pass.
    NotJudged,
    /// Wrong.
    Differs(Difference),
}

/// The words within `runs` at which two buffers differ, in ascending order.
pub fn differing_words(expected: &[u32], actual: &[u32], runs: impl IntoIterator<Item = Run>) -> Vec<usize> {
    let unequal = runs.into_iter().filter(|run| expected[run.range()] != actual[run.range()]);
    let mut words: Vec<usize> =
        unequal.flat_map(Run::range).filter(|&word| expected[word] != actual[word]).collect();
    words.sort();
    words.dedup();
    words
}

/// Judges a launch, given by argument the words that differ.
///
/// `meaning` is the kernel's rule: [`Meaning::EXACT`] if nothing depended on the order of atomics,
/// and nothing if something may have and there is no rule.
pub fn judge(both: &Comparison, differing: &[Vec<usize>], meaning: Option<Meaning>) -> Judgement {
    if differing.iter().all(Vec::is_empty) {
        return Judgement::Identical;
    }
    let Some(meaning) = meaning else { return Judgement::NotJudged };
    let (mut wrong, mut stray) = (Ok(()), Ok(()));
    for ((parameter, words), written) in
        both.expected.signature.parameters.iter().zip(differing).zip(both.written)
    {
        let (name, runs) = (parameter.name.as_str(), written.runs());
        let was_written = |word: &usize| {
            runs.get(runs.partition_point(|run| run.range().end <= *word))
                .is_some_and(|run| run.range().contains(word))
        };
        if let Some(&word) = words.iter().find(|word| !was_written(word)) {
            let found = both.actual.words(name)[word];
            let detail = format!("a stray write of {found:#010x}: the recorded launch left this word alone");
            stray = stray.and(Err(Difference::new(name, word, detail)));
        }
        if !meaning.varying.contains(&name) {
            wrong = wrong.and_then(|()| both.equal(name, words.iter().copied().filter(was_written)));
        }
    }
    // A wrong counter comes first: it explains the stray writes that follow from it.
    wrong
        .and(stray)
        .and_then(|()| (meaning.compare)(both))
        .map_or_else(Judgement::Differs, |()| Judgement::Equivalent)
}
