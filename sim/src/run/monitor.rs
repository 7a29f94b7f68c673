//! The state of a checked launch: its observers, its findings and the origins of undefined values.

use std::cell::RefCell;

use crate::{At, Event, Findings, Kernel, Observer, Origin, ParameterKind, Watch};

/// A value's taint has a bit for each origin.
const MAX_ORIGINS: usize = 32;

/// Passes events on. It hides the observers' lifetimes from a thread's type.
pub(crate) trait Listeners {
    fn emit(&self, at: &At, event: &Event);
}

pub(crate) struct Audience<'a>(pub RefCell<(Vec<&'a mut dyn Observer>, Findings)>);

impl Listeners for Audience<'_> {
    fn emit(&self, at: &At, event: &Event) {
        let (observers, findings) = &mut *self.0.borrow_mut();
        for observer in observers {
            observer.observe(at, event, findings);
        }
    }
}

pub(crate) struct Monitor<'a> {
    /// Those who asked for frequent events come first; the rest are spared them.
    watchers: &'a dyn Listeners,
    others: &'a dyn Listeners,
    origins: RefCell<Vec<Origin>>,
    /// A bit for each parameter whose accesses someone watches.
    pub watched_parameters: u64,
    pub watches_collectives: bool,
}

impl<'a> Monitor<'a> {
    pub fn new(
        kernel: &Kernel,
        watch: Watch,
        watchers: &'a dyn Listeners,
        others: &'a dyn Listeners,
    ) -> Self {
        let watched = kernel.parameters().iter().map(|parameter| match parameter.kind {
            ParameterKind::Buffer { writable: false } => watch.inputs,
            ParameterKind::Buffer { writable: true } => watch.globals,
            ParameterKind::Local { .. } => watch.locals,
            ParameterKind::Scalar => false,
        });
        let watched_parameters = watched.rev().fold(0, |bits, watched| bits << 1 | u64::from(watched));
        Self {
            watchers,
            others,
            origins: RefCell::default(),
            watched_parameters,
            watches_collectives: watch.collectives,
        }
    }

    pub fn emit(&self, at: &At, event: &Event) {
        self.watchers.emit(at, event);
        if !matches!(event, Event::Access(_)) {
            self.others.emit(at, event);
        }
    }

    /// Notes the latest undefined value made at a site, and returns the site's bit.
    pub fn remember(&self, origin: Origin) -> u32 {
        let mut origins = self.origins.borrow_mut();
        let known = origins.iter().position(|known| known.site == origin.site);
        match known {
            Some(slot) => origins[slot] = origin,
            None if origins.len() < MAX_ORIGINS => origins.push(origin),
            None => return 0,
        }
        1 << known.unwrap_or(origins.len() - 1)
    }

    pub fn recall(&self, origins: u32) -> Option<Origin> {
        self.origins.borrow().get(origins.trailing_zeros() as usize).copied()
    }
}
