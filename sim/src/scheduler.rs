//! Every free choice of the machine is made here, so that a schedule repeats a run on any host.

use std::fmt;

/// How the machine orders what OpenCL leaves unordered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// Lowest first: queues, work-groups, subgroups and lanes. Each runs until it must wait.
    #[default]
    InOrder,
    /// Drawn from this seed, by its [`Strategy`]. Subgroups switch at atomics, barriers and global accesses.
    Seeded(u64),
    /// One of the schedules of an exhaustive search: its choices are the digits of this number.
    Numbered(u128),
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::InOrder => f.write_str("the in-order schedule"),
            Self::Seeded(seed) => write!(f, "seed {seed} ({:?})", Strategy::of(seed)),
            Self::Numbered(number) => write!(f, "schedule {number}"),
        }
    }
}

/// How a seed makes its choices. Consecutive seeds take these in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// PCT: subgroups get random priorities and the highest runs, but now and then drops to the bottom.
    Priority,
    /// Every choice is uniform, and turns are of a random scale.
    Random,
    /// Work-groups start, and lanes make their atomics, highest first. Subgroups otherwise go by priority.
    Reversed,
    /// Some subgroups stop early on, until all the others have ended.
    Starved,
}

impl Strategy {
    /// A seed's strategy.
    pub const fn of(seed: u64) -> Self {
        [Self::Priority, Self::Random, Self::Reversed, Self::Starved][(seed % 4) as usize]
    }
}

/// The steps that a subgroup takes before another may get a turn, at most.
const LONGEST_TURN: u32 = 256;

#[derive(Debug)]
enum Source {
    Lowest,
    Random(fastrand::Rng, Strategy),
    /// The digits still to use, and each choice so far with its number of options.
    Digits(u128, Vec<(u32, u32)>),
}

/// The source of a machine's choices.
#[derive(Debug)]
pub struct Scheduler {
    source: Source,
    /// For this launch: the longest turn, and one turn in how many ends with a demotion.
    longest_turn: u32,
    demotion_odds: u32,
}

impl Scheduler {
    pub(crate) fn new(schedule: Schedule) -> Self {
        let source = match schedule {
            Schedule::InOrder => Source::Lowest,
            Schedule::Seeded(seed) => Source::Random(fastrand::Rng::with_seed(seed), Strategy::of(seed)),
            Schedule::Numbered(number) => Source::Digits(number, Vec::new()),
        };
        Self { source, longest_turn: LONGEST_TURN, demotion_odds: 1 }
    }

    /// Whether it ever chooses anything but the lowest.
    pub(crate) fn is_free(&self) -> bool {
        !matches!(self.source, Source::Lowest)
    }

    fn strategy(&self) -> Option<Strategy> {
        if let Source::Random(_, strategy) = self.source { Some(strategy) } else { None }
    }

    /// Picks one of `options` things, counted from 0.
    pub fn choose(&mut self, options: usize) -> usize {
        // 32 bits, so that the stream does not depend on the host's word size.
        let options = options as u32;
        match &mut self.source {
            _ if options <= 1 => 0,
            Source::Lowest => 0,
            Source::Random(random, _) => random.u32(..options) as usize,
            Source::Digits(number, made) => {
                let choice = (*number % u128::from(options)) as u32;
                *number /= u128::from(options);
                // No number has room for more choices than this.
                made.extend((made.len() <= u128::BITS as usize).then_some((choice, options)));
                choice as usize
            }
        }
    }

    /// Under a numbered schedule, each choice so far with its number of options.
    pub(crate) fn choices(&self) -> &[(u32, u32)] {
        if let Source::Digits(_, made) = &self.source { made } else { &[] }
    }

    pub(crate) fn arrange<T>(&mut self, items: &mut [T]) {
        if self.strategy() == Some(Strategy::Reversed) {
            return items.reverse();
        }
        for first in 0..items.len() {
            items.swap(first, first + self.choose(items.len() - first));
        }
    }

    /// Starts a launch, and puts its work-groups in the order in which they become resident.
    pub(crate) fn arrange_groups(&mut self, groups: &mut [u32]) {
        if self.strategy().is_some() {
            self.longest_turn = LONGEST_TURN >> (2 * self.choose(4));
            self.demotion_odds = 2 << (2 * self.choose(4));
            self.arrange(groups);
        }
    }

    /// Puts lanes in the order of their atomics on these words.
    pub(crate) fn arrange_lanes(&mut self, lanes: &mut [usize], words: &[u32]) {
        let collide =
            || (1..lanes.len()).any(|at| lanes[..at].iter().any(|&other| words[other] == words[lanes[at]]));
        // A search must not branch on a choice that changes nothing.
        if self.strategy().is_some() || collide() {
            self.arrange(lanes);
        }
    }

    pub(crate) fn turn_length(&mut self) -> u32 {
        match self.source {
            Source::Lowest => LONGEST_TURN,
            Source::Random(..) => 1 + self.choose(self.longest_turn as usize) as u32,
            Source::Digits(..) => 1,
        }
    }

    /// Where a new subgroup joins a line of `waiting` ones, and whether it is to be starved.
    pub(crate) fn admit(&mut self, waiting: usize) -> (usize, bool) {
        match self.strategy() {
            Some(Strategy::Priority) => (self.choose(waiting + 1), false),
            Some(Strategy::Starved) => (0, self.choose(3) == 0),
            _ => (waiting, false),
        }
    }

    /// Which subgroup in the line runs next.
    pub(crate) fn pick(&mut self, waiting: usize) -> usize {
        if matches!(self.strategy(), None | Some(Strategy::Random)) { self.choose(waiting) } else { 0 }
    }

    /// Whether a subgroup goes to the back of the line after its turn, rather than to the front.
    pub(crate) fn demotes(&mut self, is_starved: bool) -> bool {
        match self.strategy() {
            Some(Strategy::Priority | Strategy::Reversed) => self.choose(self.demotion_odds as usize) == 0,
            Some(Strategy::Starved) => is_starved && self.choose(2) == 0,
            _ => true,
        }
    }
}
