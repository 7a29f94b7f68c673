//! What a launch set off on the model's device queue, as a trace keeps it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skc_sim::Machine;
use skc_sim::enqueue::layout::*;
use skc_sim::enqueue::{Command, Flag, Start};

/// A launch's descendants, and the queue as they left it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Family {
    /// The parent's status: 0, or negative if a command never ran.
    pub status: i32,
    /// The one with serial `n` is at `n - 1`.
    pub children: Vec<Child>,
    /// The words of the [`CommandQueue`].
    pub queue: Vec<u32>,
    /// The words of the [`EventPool`], and of each event that was ever issued.
    pub events: Vec<u32>,
}

/// One command on the device queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Child {
    /// The serial of the command that enqueued it, or 0 for the launch itself.
    pub parent: u32,
    /// Its kernel; nothing for a marker.
    pub kernel: Option<String>,
    /// The file and line that enqueued it.
    pub site: String,
    /// The work-group, subgroup and lane that did.
    pub item: ([u32; 3], u32, u32),
    /// Its words in the queue.
    pub command: Vec<u32>,
    /// Nothing if it never ran.
    pub start: Option<Start>,
}

/// A [`Child`], decoded, at its place in the tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Branch {
    /// Its serial, counted from 1 in the order of enqueueing.
    pub child: u32,
    /// Its parent's.
    pub parent: u32,
    /// Its generation, from 1.
    pub depth: u32,
    /// Its kernel, or `marker`.
    pub kernel: String,
    /// The file and line that enqueued it.
    pub site: String,
    /// The global size in each dimension.
    pub global_size: Vec<u64>,
    /// When it was allowed to start.
    pub flag: String,
    /// The event that it holds open.
    pub event: Option<u32>,
    /// The events that it waited for.
    pub waits: Vec<u32>,
    /// Its captured scalars.
    pub scalars: Vec<u32>,
    /// The bytes of its local buffers.
    pub local_sizes: Vec<u32>,
    /// Nothing if it never ran.
    pub start: Option<Start>,
}

/// A struct's fields by name, without its arrays.
pub type Fields = BTreeMap<&'static str, i64>;

impl Family {
    /// Of the machine's latest launch, which must have been of a kernel that enqueues.
    pub(crate) fn of(machine: &mut Machine) -> Self {
        let queue = machine.device_queue();
        let child = |child: &skc_sim::enqueue::Child| Child {
            parent: child.parent,
            kernel: child.kernel.map(String::from),
            site: child.by.site.map_or(String::new(), |site| format!("{}:{}", site.file, site.line)),
            item: (child.by.work_group, child.by.subgroup, child.by.lane),
            command: child.command.clone(),
            start: child.start,
        };
        let events = machine.read(queue.events);
        let issued = read::<EventPool>(bytemuck::cast_slice(events), 0).map_or(0, |pool| pool.head as usize);
        Self {
            status: machine.family().status,
            children: machine.family().children.iter().map(child).collect(),
            queue: machine.read(queue.commands)[..QUEUE_PROLOG_SIZE / 4].to_vec(),
            events: events
                .iter()
                .take((size_of::<EventPool>() + issued * size_of::<DeviceEvent>()) / 4)
                .copied()
                .collect(),
        }
    }

    /// Each child, followed by its own descendants.
    pub fn tree(&self) -> Vec<Branch> {
        let mut below = vec![Vec::new(); self.children.len() + 1];
        for (serial, child) in (1..).zip(&self.children).filter(|(serial, child)| child.parent < *serial) {
            below[child.parent as usize].push(serial);
        }
        let (mut pending, mut tree) = (vec![(0, 0)], Vec::new());
        while let Some((serial, depth)) = pending.pop() {
            pending.extend(below[serial as usize].iter().rev().map(|&child| (child, depth + 1)));
            tree.extend(
                serial.checked_sub(1).and_then(|at: u32| self.children[at as usize].branch(serial, depth)),
            );
        }
        tree
    }

    /// The queue's header and controls, and the event pool's header, where they are not 0.
    pub fn controls(&self) -> Fields {
        let (queue, events) = (bytemuck::cast_slice(&self.queue), bytemuck::cast_slice(&self.events));
        let mut all = fields::<CommandQueue>(queue);
        all.extend(fields::<ExecutionControls>(
            queue.get(std::mem::offset_of!(CommandQueue, controls)..).unwrap_or_default(),
        ));
        all.extend(read::<EventPool>(events, 0).into_iter().flat_map(|pool| {
            [("events_issued", pool.head.into()), ("clock", pool.cl_complete_timestamp as i64)]
        }));
        all.retain(|_, value| *value != 0);
        all
    }

    /// By handle: each event that was ever issued.
    pub fn event_fields(&self) -> Vec<Fields> {
        let events =
            bytemuck::cast_slice::<_, u8>(&self.events).get(size_of::<EventPool>()..).unwrap_or_default();
        let (events, _) = events.as_chunks::<{ size_of::<DeviceEvent>() }>();
        events.iter().map(|event| fields::<DeviceEvent>(event)).collect()
    }
}

impl Child {
    fn branch(&self, child: u32, depth: u32) -> Option<Branch> {
        let Command { header, payload } = Command::read(&self.command)?;
        let dimensions = header.range.dispatch_dimensions as usize;
        Some(Branch {
            child,
            parent: self.parent,
            depth,
            kernel: self.kernel.clone().unwrap_or("marker".into()),
            site: self.site.clone(),
            global_size: header.range.global_work_size.into_iter().take(dimensions).collect(),
            flag: format!("{:?}", Flag::ALL.get(header.enqueue_flags as usize)?),
            event: Some(header.event).filter(|&event| event != EVENT_INVALID_HANDLE),
            waits: payload.waits.to_vec(),
            scalars: payload.scalars.to_vec(),
            local_sizes: payload.local_sizes.to_vec(),
            start: self.start,
        })
    }
}

fn fields<T: Layout>(bytes: &[u8]) -> Fields {
    let value = |(name, offset, size)| match size {
        4 => Some((name, read::<i32>(bytes, offset)?.into())),
        8 => Some((name, read(bytes, offset)?)),
        _ => None,
    };
    T::fields().filter_map(value).collect()
}
