//! Which lanes run: those at the earliest step.

/// The lanes that wait at later steps: the step and the lanes, latest first.
#[derive(Default)]
pub struct Waiting(Vec<(u32, u32)>);

impl Waiting {
    /// Sends the active lanes forwards. Returns the earliest step that any lane is at, and makes its lanes active.
    #[inline(always)]
    pub fn jump(&mut self, active: &mut u32, target: u32) -> usize {
        match self.0.last() {
            Some(&(first, lanes)) if first <= target => {
                self.0.pop();
                if first < target {
                    self.add(target, std::mem::take(active));
                }
                *active |= lanes;
                first as usize
            }
            _ => target as usize,
        }
    }

    /// The same with two targets, of which the `taken` lanes go to the first.
    #[inline(always)]
    pub fn branch(&mut self, active: &mut u32, taken: u32, [yes, no]: [u32; 2]) -> usize {
        // Each way has a call of its own, so that the host predicts the next step and need not wait for it.
        if taken == *active {
            return self.jump(active, yes);
        }
        if taken == 0 {
            return self.jump(active, no);
        }
        let later = if yes > no { taken } else { *active & !taken };
        self.add(yes.max(no), later);
        *active &= !later;
        self.jump(active, yes.min(no))
    }

    /// The earliest step and its lanes, for when the active ones have ended.
    pub fn take_earliest(&mut self) -> Option<(u32, u32)> {
        self.0.pop()
    }

    #[inline]
    fn add(&mut self, target: u32, lanes: u32) {
        match self.0.iter().rposition(|&(at, _)| at >= target) {
            Some(place) if self.0[place].0 == target => self.0[place].1 |= lanes,
            place if place.map_or(0, |place| place + 1) == self.0.len() => self.0.push((target, lanes)),
            place => self.0.insert(place.map_or(0, |place| place + 1), (target, lanes)),
        }
    }
}
