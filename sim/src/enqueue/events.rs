//! The event pool.

use bytemuck::Zeroable;

use super::layout::*;

/// The pool in the machine's memory. A handle that names no live event is ignored.
pub struct Events<'a> {
    pub pool: &'a mut EventPool,
    pub slots: &'a mut [DeviceEvent],
}

/// Two times in nanoseconds, and where a kernel wants them.
pub type Profile = (Ptr64, [u64; 2]);

impl<'a> Events<'a> {
    pub fn new(words: &'a mut [u32]) -> Self {
        let (pool, slots) = bytemuck::cast_slice_mut::<_, u8>(words).split_at_mut(size_of::<EventPool>());
        Self { pool: bytemuck::from_bytes_mut(pool), slots: bytemuck::cast_slice_mut(slots) }
    }

    fn issued(&mut self) -> &mut [DeviceEvent] {
        let count = (self.pool.head.min(self.pool.size) as usize).min(self.slots.len());
        &mut self.slots[..count]
    }

    pub fn get(&mut self, handle: u32) -> Option<&mut DeviceEvent> {
        self.issued().get_mut(handle as usize).filter(|event| event.state != EVENT_UNUSED)
    }

    /// Whether a kernel holds a reference to it.
    pub fn is_held(&mut self, handle: u32) -> bool {
        self.get(handle).is_some_and(|event| event.ref_count > 0)
    }

    pub fn allocate(&mut self, event_type: u32) -> Option<u32> {
        let handle = if self.pool.head < self.pool.size {
            self.pool.head += 1;
            self.pool.head - 1
        } else {
            self.issued().iter().position(|event| event.state == EVENT_UNUSED)? as u32
        };
        *self.slots.get_mut(handle as usize)? = DeviceEvent {
            state: SUBMITTED,
            event_type,
            ref_count: 1,
            parent_event: EVENT_INVALID_HANDLE,
            ..DeviceEvent::zeroed()
        };
        Some(handle)
    }

    /// Changes an event, and frees it if then nothing needs it.
    pub fn update(&mut self, handle: u32, change: impl FnOnce(&mut DeviceEvent)) {
        let Some(event) = self.get(handle) else { return };
        change(event);
        if event.ref_count <= 0 && event.num_children <= 0 && event.num_dependents <= 0 {
            event.state = EVENT_UNUSED;
        }
    }

    /// Takes a child from an event. The last one completes it, which takes a child from its parent.
    /// A negative status stays with every event above.
    pub fn finish_child(&mut self, mut handle: u32, mut status: i32, profiles: &mut Vec<Profile>) {
        let EventPool { cl_complete_timestamp: now, timestamp_resolution: tick, .. } = *self.pool;
        // A damaged pool may have a loop.
        for _ in 0..self.slots.len() {
            let mut parent = EVENT_INVALID_HANDLE;
            self.update(handle, |event| {
                event.num_children = event.num_children.saturating_sub(1);
                event.state = if status < 0 { event.state.min(status) } else { event.state };
                if event.num_children == 0 {
                    (event.state, event.profiling_cmd_complete) = (event.state.min(COMPLETE), now);
                    (parent, status) = (event.parent_event, event.state);
                    profiles.extend(
                        (event.p_profiling != 0).then(|| (event.p_profiling, intervals(event, tick))),
                    );
                }
            });
            if parent == EVENT_INVALID_HANDLE {
                return;
            }
            handle = parent;
        }
    }
}

/// From start to end, and from start to completion, on a counter that wraps.
pub fn intervals(event: &DeviceEvent, tick: f32) -> [u64; 2] {
    let since_start = |time: u64| time.wrapping_sub(event.profiling_cmd_start) & PROFILING_MAX_TIMER_VALUE;
    [event.profiling_cmd_end, event.profiling_cmd_complete]
        .map(|time| (since_start(time) as f32 * tick) as u64)
}
