//! OpenCL's built-in functions for events, as one work-item calls them.

use super::Item;
use super::events::intervals;
use super::family::tally;
use super::layout::*;
use crate::Kind;

impl Item<'_> {
    fn new_event(&mut self, event_type: u32) -> Option<u32> {
        let handle = self.state.memory.open().events.allocate(event_type)?;
        self.state.makers.resize(self.state.makers.len().max(handle as usize + 1), self.by);
        self.state.makers[handle as usize] = self.by;
        Some(handle)
    }

    pub(super) fn child_event(&mut self) -> Option<u32> {
        let (handle, parent) = (self.new_event(EVENT_TYPE_NORMAL)?, self.member.event);
        let mut events = self.state.memory.open().events;
        if let Some(parent_event) = events.get(parent) {
            parent_event.num_children += 1;
            events.update(handle, |event| (event.parent_event, event.state) = (parent, QUEUED));
        }
        Some(handle)
    }

    /// `create_user_event`. The handle is invalid if the pool is empty.
    pub fn create_user_event(&mut self) -> u32 {
        let Some(handle) = self.new_event(EVENT_TYPE_USER) else { return EVENT_INVALID_HANDLE };
        self.state.order.iter_mut().for_each(|order| order.user_event(handle, None));
        handle
    }

    /// `is_valid_event`
    pub fn is_valid_event(&mut self, event: u32) -> bool {
        self.state.memory.open().events.is_held(event)
    }

    /// Reports the use of an event that no kernel holds.
    fn require_held(&mut self, event: u32, action: &str) -> bool {
        let is_held = self.is_valid_event(event);
        // The enqueue that should have made the event has failed, which is another matter.
        if !is_held && event != EVENT_INVALID_HANDLE {
            let message =
                || format!("event {event} is {action}, but every reference to it has been released");
            tally(&mut self.state.findings, Kind::EventOverRelease, self.by, message);
        }
        is_held
    }

    /// `retain_event`
    pub fn retain_event(&mut self, event: u32) {
        if self.require_held(event, "retained") {
            self.state
                .memory
                .open()
                .events
                .update(event, |event| event.ref_count = event.ref_count.saturating_add(1));
        }
    }

    /// `release_event`
    pub fn release_event(&mut self, event: u32) {
        if self.require_held(event, "released") {
            self.state.memory.open().events.update(event, |event| event.ref_count -= 1);
        }
    }

    /// `set_user_event_status`. Only the first status of a user event counts, if it is 0 or negative.
    pub fn set_user_event_status(&mut self, handle: u32, status: i32) {
        if !self.require_held(handle, "set") {
            return;
        }
        let mut events = self.state.memory.open().events;
        let is_open =
            |event: &&mut DeviceEvent| event.event_type & EVENT_TYPE_USER != 0 && event.state > COMPLETE;
        if let Some(event) = events.get(handle).filter(is_open).filter(|_| status <= COMPLETE) {
            // Two negative states are the pool's own.
            event.state = if [EVENT_UNUSED, EVENT_QUEUED].contains(&status) { -1 } else { status };
            let setter = (self.thread.at(1, None), self.member.serial);
            self.state
                .order
                .iter_mut()
                .for_each(|order| order.user_event(handle, Some((&setter.0, setter.1))));
        }
    }

    /// `capture_event_profiling_info`: two 64-bit times go to a byte of the caller's parameter, at once
    /// or when the event completes. The caller has checked that they fit.
    pub fn capture_profiling(&mut self, handle: u32, parameter: usize, offset: u32) {
        if !self.require_held(handle, "profiled") {
            return;
        }
        let (address, memory) = (self.address_of(parameter, offset), self.state.memory.open());
        let (tick, mut events) = (memory.events.pool.timestamp_resolution, memory.events);
        let Some(event) = events.get(handle) else { return };
        (event.event_type, event.p_profiling) = (event.event_type | EVENT_TYPE_PROFILING, address);
        if event.state == COMPLETE {
            let times = intervals(event, tick);
            self.state.store_profile((address, times));
        }
    }
}
