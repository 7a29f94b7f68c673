//! `missing-wait`: two commands that touch the same words, with no queue, event or host wait between them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

use skc_sim::{AccessKind, Actor, At, Finding, Findings, Kind, LaunchView, Observer, Place, Watch, lanes_of};

use crate::{Buffer, Event, Queue};

/// By queue: the commands with serials below this one are in the past.
#[derive(Clone, Default)]
struct Clock(Vec<u64>);

impl Clock {
    fn on(&self, queue: Queue) -> u64 {
        self.0.get(queue.0 as usize).copied().unwrap_or(0)
    }

    fn knows(&self, event: Event) -> bool {
        event.serial < self.on(event.queue)
    }

    fn learn(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own = (*own).max(*other));
    }
}

/// Consecutive words that a command read or wrote.
pub struct Touch {
    pub buffer: Buffer,
    pub words: Range<usize>,
    pub writes: bool,
    pub actor: Actor,
}

struct Entry {
    event: Event,
    /// What it comes after, and itself.
    clock: Clock,
    /// Its buffers, and whether it may write each.
    buffers: Vec<(Buffer, bool)>,
    /// Once it has run: its touches, if they could matter. They are sorted only if a rival comes.
    touches: Option<RefCell<Vec<Touch>>>,
}

/// The commands that some command, queued or still to come, may be unordered with.
#[derive(Default)]
pub struct Hazards {
    host: Clock,
    queues: Vec<VecDeque<Entry>>,
}

impl Hazards {
    fn entry(&self, event: Event) -> Option<&Entry> {
        let entries = self.queues.get(event.queue.0 as usize)?;
        entries.get(entries.partition_point(|entry| entry.event.serial <= event.serial).checked_sub(1)?)
    }

    pub fn enqueued(&mut self, event: Event, waits: &[Event], buffers: Vec<(Buffer, bool)>) {
        let (mut clock, queue) = (self.host.clone(), event.queue.0 as usize);
        waits
            .iter()
            .chain([&event])
            .filter_map(|&event| self.entry(event))
            .for_each(|earlier| clock.learn(&earlier.clock));
        clock.learn(&Clock([vec![0; queue], vec![event.serial + 1]].concat()));
        self.queues.resize_with(self.queues.len().max(queue + 1), VecDeque::new);
        self.queues[queue].push_back(Entry { event, clock, buffers, touches: None });
    }

    /// The host is about to wait for this, so all that it queues later comes after it.
    pub fn awaited(&mut self, event: Event) {
        let clock = self.entry(event).map(|entry| entry.clock.clone());
        self.host.learn(&clock.unwrap_or_default());
    }

    pub fn is_awaited(&self, event: Event) -> bool {
        self.host.knows(event)
    }

    /// Forgets commands that everything still to run comes after.
    pub fn prune(&mut self) {
        let next_to_run = self
            .queues
            .iter()
            .filter_map(|entries| entries.get(entries.partition_point(|entry| entry.touches.is_some())));
        let clocks: Vec<Clock> =
            next_to_run.map(|entry| entry.clock.clone()).chain([self.host.clone()]).collect();
        for entries in &mut self.queues {
            while entries
                .pop_front_if(|entry| {
                    entry.touches.is_some() && clocks.iter().all(|clock| clock.knows(entry.event))
                })
                .is_some()
            {}
        }
    }

    /// The commands that are unordered with this one, and share a buffer that either may write.
    fn rivals<'a>(&'a self, own: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        let unordered = self.queues.iter().flat_map(|entries| {
            let first = entries.partition_point(|entry| own.clock.knows(entry.event));
            entries.range(first..).take_while(|entry| !entry.clock.knows(own.event))
        });
        let clash = |a: &(Buffer, bool), b: &(Buffer, bool)| a.0 == b.0 && (a.1 || b.1);
        unordered.filter(move |other| own.buffers.iter().any(|a| other.buffers.iter().any(|b| clash(a, b))))
    }

    /// Whether a command that is about to run has, or may yet get, a rival.
    pub fn needs_touches(&self, event: Event) -> bool {
        self.entry(event).is_some_and(|own| !self.is_awaited(event) || self.rivals(own).next().is_some())
    }

    /// Notes that a command has run, and compares it with the rivals that ran before it.
    pub fn ran(
        &mut self,
        event: Event,
        mut touches: Vec<Touch>,
        name_of: impl Fn(Buffer) -> String,
    ) -> Vec<Finding> {
        let Some(own) = self.entry(event) else { return Vec::new() };
        let describe = |(later, earlier): (&Touch, &Touch)| {
            let verb = |touch: &Touch| if touch.writes { "written" } else { "read" };
            let place =
                Place::new(&name_of(later.buffer), later.words.start.max(earlier.words.start) as u32, 4);
            let message = format!(
                "{place} is {} here and {} by a command on another queue, with no event to order them",
                verb(later),
                verb(earlier)
            );
            Finding::by(Kind::MissingWait, later.actor, message)
                .in_place(place)
                .involving("the other command", earlier.actor)
        };
        let findings = Vec::from_iter(self.rivals(own).find_map(|rival| {
            let theirs = &mut *rival.touches.as_ref()?.borrow_mut();
            for touches in [&mut touches, theirs] {
                touches.sort_by_key(|touch| (touch.buffer.id, touch.words.start));
            }
            first_overlap(&touches, theirs).map(describe)
        }));
        let entries = &mut self.queues[event.queue.0 as usize];
        let at = entries.partition_point(|entry| entry.event.serial < event.serial);
        entries[at].touches = Some(RefCell::new(touches));
        findings
    }
}

/// Sweeps two sorted lists together, keeping for each the read and the write that reach furthest.
fn first_overlap<'a>(ours: &'a [Touch], theirs: &'a [Touch]) -> Option<(&'a Touch, &'a Touch)> {
    let (mut lists, mut furthest) = ([ours, theirs], [[None::<&Touch>; 2]; 2]);
    let key = |touch: &Touch, word: usize| (touch.buffer.id, word);
    loop {
        let side = (0..2)
            .filter_map(|side| Some((lists[side].first()?, side)))
            .min_by_key(|(touch, _)| key(touch, touch.words.start))?
            .1;
        let touch = lists[side].split_off_first()?;
        let clashes = |other: &&Touch| {
            key(other, other.words.end) > key(touch, touch.words.start) && (other.writes || touch.writes)
        };
        if let Some(other) = furthest[1 - side].into_iter().flatten().find(clashes) {
            return Some(if side == 0 { (touch, other) } else { (other, touch) });
        }
        let own = &mut furthest[side][usize::from(touch.writes)];
        *own = own.filter(|own| key(own, own.words.end) > key(touch, touch.words.end)).or(Some(touch));
    }
}

/// An observer that lists a launch's touches.
pub struct Touches {
    /// The launch's buffers, which are also all that its children have.
    pub buffers: Vec<(skc_sim::Buffer, Buffer)>,
    pub touches: Vec<Touch>,
}

impl Observer for Touches {
    fn begin(&mut self, launch: LaunchView) -> Watch {
        Watch {
            parameters: launch.select(|parameter| launch.buffer(parameter).is_some()),
            ..Watch::default()
        }
    }

    fn observe(&mut self, at: &At, event: &skc_sim::Event, _: &mut Findings) {
        let skc_sim::Event::Access(access) = event else { return };
        let bound =
            self.buffers.iter().find(|(memory, _)| Some(*memory) == at.launch.buffer(access.parameter));
        let (Some(&(_, buffer)), first) = (bound, self.touches.len()) else { return };
        for lane in lanes_of(at.active) {
            let words = access.bytes(lane).start / 4..access.bytes(lane).end.div_ceil(4);
            match self.touches[first..].last_mut() {
                Some(last) if (last.words.start..=last.words.end).contains(&words.start) => {
                    last.words.end = last.words.end.max(words.end)
                }
                _ => self.touches.push(Touch {
                    buffer,
                    words,
                    writes: !matches!(access.kind, AccessKind::Load),
                    actor: Actor::of(at, 1 << lane),
                }),
            }
        }
    }
}
