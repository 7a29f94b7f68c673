//! Every free choice of the machine is made here, so that a seed repeats a run on any host.

/// How the machine orders what OpenCL leaves unordered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// Lowest first: queues, work-groups, subgroups and lanes. Each runs until it must wait.
    #[default]
    InOrder,
    /// Drawn from this seed. Subgroups are interleaved at atomics, barriers and global accesses.
    Seeded(u64),
}

/// The steps that a subgroup takes before another gets a turn, at most.
const LONGEST_TURN: u32 = 256;

/// The source of a machine's choices.
#[derive(Debug)]
pub struct Scheduler {
    random: Option<fastrand::Rng>,
}

impl Scheduler {
    pub(crate) fn new(schedule: Schedule) -> Self {
        match schedule {
            Schedule::InOrder => Self { random: None },
            Schedule::Seeded(seed) => Self { random: Some(fastrand::Rng::with_seed(seed)) },
        }
    }

    pub(crate) fn is_seeded(&self) -> bool {
        self.random.is_some()
    }

    /// Picks one of `options` things, counted from 0.
    pub fn choose(&mut self, options: usize) -> usize {
        // 32 bits, so that the stream does not depend on the host's word size.
        match &mut self.random {
            Some(random) if options > 1 => random.u32(..options as u32) as usize,
            _ => 0,
        }
    }

    /// Puts the items in the order in which they go.
    pub(crate) fn arrange<T>(&mut self, items: &mut [T]) {
        for first in 0..items.len() {
            items.swap(first, first + self.choose(items.len() - first));
        }
    }

    pub(crate) fn turn_length(&mut self) -> u32 {
        LONGEST_TURN - self.choose(LONGEST_TURN as usize) as u32
    }
}
