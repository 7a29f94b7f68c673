//! The life of each block: taken, written by its owner, freed.

use crate::{Actor, At, Caller, Finding, Findings, Grid, Kind, Owner, Place, Pool, Site};

/// A lane of some launch, in less room than an [`Actor`].
#[derive(Clone, Copy, PartialEq)]
pub struct Who {
    /// Counted from 1, among the launches that used the pool. 0 is nobody known.
    pub launch: u32,
    pub group: u32,
    pub subgroup: u8,
    pub lane: u8,
    pub site: Option<Caller>,
}

pub const NOBODY: Who = Who { launch: 0, group: 0, subgroup: 0, lane: 0, site: None };

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Not issued since the pool started afresh.
    Free,
    Taken,
    Freed,
}

#[derive(Clone, Copy)]
struct History {
    taker: Who,
    /// While it is taken, its owner in the last launch that wrote it; then, who freed it.
    last: Who,
}

pub struct Blocks {
    pub pool: Pool,
    states: Vec<State>,
    histories: Vec<History>,
    taken: usize,
    launches: Vec<(&'static str, Grid)>,
}

impl Blocks {
    pub fn new(pool: Pool, count: usize) -> Self {
        let histories = vec![History { taker: NOBODY, last: NOBODY }; count];
        Self { pool, states: vec![State::Taken; count], histories, taken: count, launches: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.states.len()
    }

    /// The block that holds a byte. Most pools spare this a division.
    #[inline(always)]
    pub fn at(&self, byte: usize) -> usize {
        let bytes = 4 * self.pool.block_words as usize;
        if bytes.is_power_of_two() { byte >> bytes.trailing_zeros() } else { byte / bytes }
    }

    pub fn begin(&mut self, kernel: &'static str, grid: Grid) {
        self.launches.push((kernel, grid));
    }

    pub fn who(&self, at: &At, lane: usize) -> Who {
        Who {
            launch: self.launches.len() as u32,
            group: at.group,
            subgroup: at.subgroup as u8,
            lane: lane as u8,
            site: at.site,
        }
    }

    pub fn actor(&self, who: Who) -> Option<Actor> {
        let (kernel, grid) = self.launches.get((who.launch as usize).checked_sub(1)?)?;
        let (site, work_group) = (who.site.map(Site::from), grid.group_id(who.group));
        Some(Actor { kernel, site, work_group, subgroup: who.subgroup.into(), lane: who.lane.into() })
    }

    /// Exactly these blocks are free. The others are in use, by whoever had them.
    pub fn start_afresh(&mut self, free: impl Iterator<Item = usize>) {
        for (state, history) in
            self.states.iter_mut().zip(&mut self.histories).filter(|(state, _)| **state != State::Taken)
        {
            (*state, *history) = (State::Taken, History { taker: NOBODY, last: NOBODY });
        }
        for block in free {
            if let Some(state) = self.states.get_mut(block) {
                *state = State::Free;
            }
        }
        self.taken = self.states.iter().filter(|state| **state == State::Taken).count();
    }

    /// Returns the previous taker if the block was in use.
    pub fn take(&mut self, block: usize, taker: Who) -> Result<(), Who> {
        // The history is far from the cache, so it is read only if it must be.
        let holder = (self.states[block] == State::Taken).then(|| self.histories[block].taker);
        (self.states[block], self.histories[block]) = (State::Taken, History { taker, last: NOBODY });
        self.taken += usize::from(holder.is_none());
        holder.map_or(Ok(()), Err)
    }

    /// Returns who freed the block before if it was not in use.
    pub fn free(&mut self, block: usize, who: Who) -> Result<(), Who> {
        if self.states[block] != State::Taken {
            return Err(if self.states[block] == State::Freed { self.histories[block].last } else { NOBODY });
        }
        (self.states[block], self.histories[block].last) = (State::Freed, who);
        self.taken -= 1;
        Ok(())
    }

    pub fn taker(&self, block: usize) -> Option<Actor> {
        self.actor(self.histories[block].taker).filter(|_| self.states[block] != State::Free)
    }

    /// Who took each block that is in use.
    pub fn takers(&self) -> impl Iterator<Item = Who> {
        let all = self.states.iter().zip(&self.histories);
        all.filter(|(state, _)| **state == State::Taken).take(self.taken).map(|(_, history)| history.taker)
    }

    #[inline(always)]
    pub fn is_freed(&self, block: usize) -> bool {
        self.states.get(block) == Some(&State::Freed)
    }

    /// Checks one lane's access to a block. Words after the last whole block are nobody's.
    #[inline]
    pub fn access(
        &mut self,
        at: &At,
        lane: usize,
        block: usize,
        writes: bool,
        place: impl Fn() -> Place,
        findings: &mut Findings,
    ) {
        let (kind, what, role) = match self.states.get(block) {
            Some(State::Freed) => (Kind::PoolUseAfterFree, "has been freed", "freed"),
            Some(State::Free) if writes => (Kind::PoolForeignWrite, "is free", ""),
            Some(State::Taken) if writes => match self.claim(block, self.who(at, lane)) {
                Ok(()) => return,
                Err(what) => (Kind::PoolForeignWrite, what, "written"),
            },
            _ => return,
        };
        findings.report(kind, at, || {
            let message = format!(
                "{} is {}, but its block {block} {what}",
                place(),
                if writes { "written" } else { "read" }
            );
            let last = self.actor(self.histories[block].last).filter(|_| !role.is_empty());
            Finding::new(kind, at, 1 << lane, message)
                .in_place(place())
                .involving("taken", self.taker(block))
                .involving(role, last)
        });
    }

    #[inline]
    fn claim(&mut self, block: usize, who: Who) -> Result<(), &'static str> {
        let History { taker, last } = &mut self.histories[block];
        let is_mate = |other: Who, owner| {
            other.group == who.group
                && (owner == Owner::WorkGroup || other.subgroup == who.subgroup)
                && (owner != Owner::Lane || other.lane == who.lane)
        };
        if last.launch == who.launch {
            return if is_mate(*last, self.pool.owner) { Ok(()) } else { Err("has another owner") };
        }
        if last.launch != 0 && self.pool.write_once {
            return Err("was finished by an earlier launch");
        }
        if taker.launch == who.launch && !is_mate(*taker, Owner::WorkGroup) {
            return Err("was taken by another work-group");
        }
        *last = who;
        Ok(())
    }
}
