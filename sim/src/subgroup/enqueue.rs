//! Device-side enqueue and events for Rust kernels. Each active lane makes its own call.

use super::Subgroup;
use crate::enqueue::layout::EVENT_INVALID_HANDLE;
use crate::enqueue::{Capture, Code, Flag, Item, List, NdRange, Request};
use crate::{Array, Caller, Element, Global, I32, Kernel, Lanes, Mask, Mode, Operand, Space, U32, Word};

/// One [`NdRange`] for all lanes; or lanes of values, and a function that makes each lane's range of its own:
/// `([count], |[count]: [u32; 1]| NdRange::new([count]))`.
pub trait Ranges<M: Mode, const N: usize> {
    #[doc(hidden)]
    fn by_lane(self, sg: Subgroup<M, N>, site: Caller) -> [NdRange; N];
}

impl<M: Mode, const N: usize> Ranges<M, N> for NdRange {
    fn by_lane(self, _: Subgroup<M, N>, _: Caller) -> [NdRange; N] {
        [self; N]
    }
}

impl<M: Mode, const N: usize, const K: usize, F: Fn([u32; K]) -> NdRange> Ranges<M, N>
    for ([U32<M, N>; K], F)
{
    fn by_lane(self, sg: Subgroup<M, N>, site: Caller) -> [NdRange; N] {
        let (values, idle) = (self.0.map(|value| sg.defined(value, "a range", site)), NdRange::new([0]));
        std::array::from_fn(
            |lane| if sg.active >> lane & 1 == 0 { idle } else { self.1(values.map(|it| it[lane])) },
        )
    }
}

/// An `enqueue_kernel` whose arguments are being given, in the order of the child's own.
#[must_use = "nothing is enqueued until `launch`"]
pub struct Enqueue<'a, M: Mode, const N: usize> {
    sg: Subgroup<'a, M, N>,
    site: Caller,
    kernel: Option<Kernel>,
    flag: Flag,
    ranges: [NdRange; N],
    /// A parameter's position, or else each lane's scalar.
    captures: Vec<Result<usize, [u32; N]>>,
    local_sizes: Vec<[u32; N]>,
    waits: Vec<[u32; N]>,
}

/// The results of an enqueue.
pub struct Enqueued<'a, M: Mode, const N: usize> {
    sg: Subgroup<'a, M, N>,
    site: Caller,
    codes: [i32; N],
    /// Each lane's event, if one was asked for. It is invalid where the enqueue failed.
    pub event: U32<M, N>,
}

impl<'a, M: Mode, const N: usize> Subgroup<'a, M, N> {
    /// Begins an `enqueue_kernel`. The [module](crate::enqueue) has an example.
    #[track_caller]
    pub fn enqueue(self, kernel: &Kernel, flag: Flag, ranges: impl Ranges<M, N>) -> Enqueue<'a, M, N> {
        self.begin(Some(*kernel), flag, ranges, Caller::here())
    }

    fn begin(
        self,
        kernel: Option<Kernel>,
        flag: Flag,
        ranges: impl Ranges<M, N>,
        site: Caller,
    ) -> Enqueue<'a, M, N> {
        let ((captures, local_sizes, waits), ranges) = (Default::default(), ranges.by_lane(self, site));
        Enqueue { sg: self, site, kernel, flag, ranges, captures, local_sizes, waits }
    }

    /// `enqueue_marker`: its event completes after these.
    #[track_caller]
    pub fn enqueue_marker(self, waits: &[U32<M, N>]) -> Enqueued<'a, M, N> {
        let Request { flag, range, .. } = Request::marker(&[]);
        self.begin(None, flag, range, Caller::here()).after(waits).launch_with_event()
    }

    /// `create_user_event`. It is invalid in a lane that found the pool empty.
    #[track_caller]
    pub fn create_user_event(self) -> U32<M, N> {
        let mut events = [EVENT_INVALID_HANDLE; N];
        self.thread
            .with_queue(self.active, Caller::here(), |lane, item| events[lane] = item.create_user_event());
        Lanes::from_array(self.mode, events).tainted(self.idle_taint())
    }

    /// `set_user_event_status`: 0 completes the event, and a negative status fails it.
    #[track_caller]
    pub fn set_user_event_status(self, event: U32<M, N>, status: i32) {
        self.with_event(event, Caller::here(), |_, item, event| item.set_user_event_status(event, status));
    }

    /// `retain_event`
    #[track_caller]
    pub fn retain_event(self, event: U32<M, N>) {
        self.with_event(event, Caller::here(), |_, item, event| item.retain_event(event));
    }

    /// `release_event`
    #[track_caller]
    pub fn release_event(self, event: U32<M, N>) {
        self.with_event(event, Caller::here(), |_, item, event| item.release_event(event));
    }

    /// `is_valid_event`
    #[track_caller]
    pub fn is_valid_event(self, event: U32<M, N>) -> Mask<M, N> {
        let mut bits = 0;
        self.with_event(event, Caller::here(), |lane, item, event| {
            bits |= u32::from(item.is_valid_event(event)) << lane
        });
        Mask::new(self.mode, bits)
    }

    /// `capture_event_profiling_info`: once the event completes, `times[index]` has the nanoseconds from
    /// its command's start to its end, and the next element those to its completion.
    #[track_caller]
    pub fn capture_profiling(self, event: U32<M, N>, times: Global<u64>, index: impl Operand<M, u32, N>) {
        let (site, index) = (Caller::here(), index.lanes(self.mode));
        self.within(times, index, 2, "store", site).with_event(event, site, |lane, item, event| {
            item.capture_profiling(event, times.parameter as usize, 8 * index.plane(0)[lane]);
        });
    }

    fn with_event(self, event: U32<M, N>, site: Caller, mut call: impl FnMut(usize, &mut Item, u32)) {
        let events = self.defined(event, "an event", site);
        self.thread.with_queue(self.active, site, |lane, item| call(lane, item, events[lane]));
    }

    fn defined<T: Word>(self, value: Lanes<M, T, N>, role: &'static str, site: Caller) -> [u32; N] {
        self.require_defined(value.taint, role, site);
        value.plane(0)
    }
}

impl<'a, M: Mode, const N: usize> Enqueue<'a, M, N> {
    /// Captures one of the caller's buffers.
    pub fn buffer<T: Element, S: Space>(mut self, array: Array<T, S>) -> Self {
        self.captures.push(Ok(array.parameter as usize));
        self
    }

    /// Captures 32 bits. A float goes as its [bits](Lanes::bitcast).
    pub fn scalar(mut self, value: impl Operand<M, u32, N>) -> Self {
        self.captures.push(Err(self.sg.defined(value.lanes(self.sg.mode), "a captured value", self.site)));
        self
    }

    /// Sizes the child's next `Local<T, 0>`, in bytes.
    pub fn local(mut self, bytes: impl Operand<M, u32, N>) -> Self {
        self.local_sizes.push(self.sg.defined(bytes.lanes(self.sg.mode), "a local size", self.site));
        self
    }

    /// Adds to the wait list.
    pub fn after(mut self, events: &[U32<M, N>]) -> Self {
        self.waits.extend(events.iter().map(|&event| self.sg.defined(event, "an event", self.site)));
        self
    }

    /// Enqueues the child.
    pub fn launch(self) -> Enqueued<'a, M, N> {
        self.submit(false)
    }

    /// Enqueues the child with an event, which must be released.
    pub fn launch_with_event(self) -> Enqueued<'a, M, N> {
        self.submit(true)
    }

    fn submit(self, wants_event: bool) -> Enqueued<'a, M, N> {
        let Self { sg, site, flag, .. } = self;
        let (mut codes, mut events) = ([0; N], [EVENT_INVALID_HANDLE; N]);
        sg.thread.with_queue(sg.active, site, |lane, item| {
            let of_lane = |lists: &[[u32; N]]| List::from_iter(lists.iter().map(|values| values[lane]));
            let capture = |capture: &Result<usize, [u32; N]>| {
                capture.map_or_else(|values| Capture::Scalar(values[lane]), Capture::Parameter)
            };
            let request = Request {
                kernel: self.kernel.as_ref(),
                flag,
                range: self.ranges[lane],
                waits: &of_lane(&self.waits),
                captures: &List::from_iter(self.captures.iter().map(capture)),
                local_sizes: &of_lane(&self.local_sizes),
                wants_event,
            };
            (events[lane], codes[lane]) = item
                .enqueue(&request)
                .map_or_else(|code: Code| (EVENT_INVALID_HANDLE, code as i32), |event| (event, 0));
        });
        Enqueued { sg, site, codes, event: Lanes::from_array(sg.mode, events).tainted(sg.idle_taint()) }
    }
}

impl<M: Mode, const N: usize> Enqueued<'_, M, N> {
    /// 0, or a [`Code`]. A failure whose status is never asked for is a finding.
    pub fn status(self) -> I32<M, N> {
        let failed = (0..N).fold(0, |bits, lane| bits | u32::from(self.codes[lane] != 0) << lane);
        if failed != 0 {
            self.sg.thread.with_queue(failed, self.site, |_, item| item.read_failure());
        }
        Lanes::from_array(self.sg.mode, self.codes).tainted(self.sg.idle_taint())
    }
}
