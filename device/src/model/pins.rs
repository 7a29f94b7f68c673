//! Handing each work-item the recorded results of its atomics.

use std::collections::BTreeMap;

use crate::AtomicCall;

pub struct Pins {
    /// By work-item: the calls that it has yet to make, last first.
    left: BTreeMap<u32, Vec<AtomicCall>>,
    deviant: Option<u32>,
}

impl Pins {
    pub fn new(calls: &[AtomicCall]) -> Self {
        let mut left = BTreeMap::<u32, Vec<_>>::new();
        calls.iter().rev().for_each(|call| left.entry(call.item).or_default().push(*call));
        Self { left, deviant: None }
    }

    /// The recorded result of a call, or its own if it is not the recorded one.
    pub fn result_of(&mut self, call: AtomicCall) -> u32 {
        match self.left.get_mut(&call.item).and_then(Vec::pop) {
            Some(recorded) if recorded == (AtomicCall { result: recorded.result, ..call }) => recorded.result,
            _ => {
                self.deviant.get_or_insert(call.item);
                call.result
            }
        }
    }

    /// A work-item that made other calls than the recorded ones, or fewer.
    pub fn first_deviant(self) -> Option<u32> {
        self.deviant.or(self.left.into_iter().find(|(_, calls)| !calls.is_empty()).map(|(item, _)| item))
    }
}
