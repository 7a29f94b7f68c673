//! Comparing two results of one launch when the order of atomics may differ.

use crate::{Grid, Patch, Signature};

/// Compares two outcomes.
pub type Rule = fn(&Comparison) -> Result<(), Difference>;

/// How a kernel's results may differ and still mean the same.
#[derive(Clone, Copy, Debug)]
pub struct Meaning {
    /// The buffers whose written words depend on the order of atomics. All else must be equal.
    pub varying: &'static [&'static str],
    /// Compares those. It must not panic, whatever they hold.
    pub compare: Rule,
    /// For a kernel that computes with floats: what replaces all that when they need not be exact.
    pub relaxed: Option<Rule>,
}

impl Meaning {
    /// For a kernel whose results never depend on the order of its atomics.
    pub const EXACT: Self = Self { varying: &[], compare: |_| Ok(()), relaxed: None };

    /// For a kernel whose `varying` buffers are compared by a rule.
    pub const fn new(varying: &'static [&'static str], compare: Rule) -> Self {
        Self { varying, compare, relaxed: None }
    }
}

/// An argument after a launch.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// A buffer's words.
    Words(&'a [u32]),
    /// A scalar.
    Scalar(u32),
}

/// The arguments as one launch left them.
#[derive(Clone, Debug)]
pub struct Outcome<'a> {
    /// The kernel.
    pub signature: &'a Signature,
    /// The launch's range.
    pub grid: Grid,
    /// By argument.
    pub values: Vec<Value<'a>>,
}

impl<'a> Outcome<'a> {
    /// A buffer's words, or none if the kernel has no such buffer.
    pub fn words(&self, name: &str) -> &'a [u32] {
        if let Some(Value::Words(words)) = self.value(name) { words } else { &[] }
    }

    /// A scalar, or 0 if the kernel has no such scalar.
    pub fn scalar(&self, name: &str) -> u32 {
        if let Some(Value::Scalar(value)) = self.value(name) { value } else { 0 }
    }

    fn value(&self, name: &str) -> Option<Value<'a>> {
        self.values.get(self.signature.position(name)?).copied()
    }
}

/// Two outcomes from the same start. They are equal outside the words that the expected one wrote.
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    /// What was recorded.
    pub expected: Outcome<'a>,
    /// What the device gave.
    pub actual: Outcome<'a>,
    /// By argument: what the expected launch wrote.
    pub written: &'a [Patch],
}

/// Where two outcomes part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The parameter's name.
    pub buffer: String,
    /// The word, in the actual outcome.
    pub word: usize,
    /// What is wrong with it.
    pub detail: String,
}

impl Difference {
    /// A difference at one word.
    pub fn new(buffer: &str, word: usize, detail: impl Into<String>) -> Self {
        Self { buffer: buffer.into(), word, detail: detail.into() }
    }

    /// A word that has the wrong value.
    pub fn of_values(buffer: &str, word: usize, expected: u32, actual: u32) -> Self {
        Self::new(buffer, word, format!("expected {expected:#010x}, found {actual:#010x}"))
    }
}

impl Comparison<'_> {
    /// The words of a buffer that the expected launch wrote, in ascending order.
    pub fn written(&self, name: &str) -> impl Iterator<Item = usize> {
        self.expected
            .signature
            .position(name)
            .and_then(|at| self.written.get(at))
            .into_iter()
            .flat_map(Patch::indices)
    }

    /// Requires these words of a buffer to be equal.
    pub fn equal(&self, name: &str, words: impl IntoIterator<Item = usize>) -> Result<(), Difference> {
        let (expected, actual) = (self.expected.words(name), self.actual.words(name));
        match words.into_iter().find(|&word| expected.get(word) != actual.get(word)) {
            Some(word) => Err(Difference::of_values(name, word, expected[word], actual[word])),
            None => Ok(()),
        }
    }

    /// Requires the written part of a buffer to hold the same records of `N` words, in any order.
    pub fn unordered<const N: usize>(&self, name: &str) -> Result<(), Difference> {
        let mut starts: Vec<usize> = self.written(name).map(|word| word - word % N).collect();
        starts.dedup();
        let records = |words: &[u32]| {
            let record = |start: usize| std::array::from_fn(|at| words.get(start + at).copied().unwrap_or(0));
            starts.iter().map(|&start| (record(start), start)).collect::<Vec<([u32; N], usize)>>()
        };
        let (expected, actual) = (records(self.expected.words(name)), records(self.actual.words(name)));
        let Some((expected, actual, at)) = Self::unmatched(expected, actual) else { return Ok(()) };
        let part = (0..N).find(|&part| expected[part] != actual[part]).unwrap_or(0);
        let detail = format!("no recorded entry is left for {actual:08x?}; {expected:08x?} is missing");
        Err(Difference::new(name, at + part, detail))
    }

    /// Compares two equally long lists as multisets. If they differ, returns an expected item and an
    /// actual item that have no partner, and the latter's tag.
    pub fn unmatched<T: Ord + Clone, P: Copy>(
        mut expected: Vec<(T, P)>,
        mut actual: Vec<(T, P)>,
    ) -> Option<(T, T, P)> {
        expected.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        actual.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (missing, _) = first_without_partner(&expected, &actual)?;
        let (extra, tag) = first_without_partner(&actual, &expected)?;
        Some((missing.clone(), extra.clone(), *tag))
    }
}

fn first_without_partner<'a, T: Ord, P>(sorted: &'a [(T, P)], others: &[(T, P)]) -> Option<&'a (T, P)> {
    let mut others = others.iter().map(|other| &other.0).peekable();
    sorted.iter().find(|(item, _)| {
        while others.next_if(|&other| other < item).is_some() {}
        others.next_if_eq(&item).is_none()
    })
}
