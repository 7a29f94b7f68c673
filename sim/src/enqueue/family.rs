//! A parent launch and all that descends from it: what the model keeps beside the queue's bytes.
#![allow(unsafe_code, reason = "the parent's buffers are lent to its children")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::blocks::block_of;
use super::early::Eager;
use super::events::Profile;
use super::layout::*;
use super::memory::Lent;
use super::order::Order;
use super::races::Shadow;
use super::reflection::{self, Block};
use super::{Child, DeviceQueue, Report};
use crate::kernel::Binding;
use crate::memory::storage::Region;
use crate::{Actor, Finding, Kernel, Kind};

/// Shared by the family's launches. Each call into the queue is one indivisible step.
pub(crate) struct Family {
    state: Mutex<State>,
    /// Whether a command waits to start early, which spares each turn the lock.
    pub(super) has_eager: AtomicBool,
    /// Whether a kernel can reach the queue's own buffers.
    pub is_exposed: bool,
}

/// A launch's place in its family.
#[derive(Clone)]
pub(crate) struct Member {
    pub family: Arc<Family>,
    /// Its command's serial, or 0 for the parent.
    pub serial: u32,
    pub depth: u32,
    /// The event that it holds open.
    pub event: u32,
}

/// A command that has not been scheduled.
pub(super) struct Pending {
    pub by: Actor,
    pub depth: u32,
    /// Whether its event is its own, and not its parent's.
    pub owns_event: bool,
}

pub(super) struct State {
    pub memory: Lent,
    pub queue: DeviceQueue,
    /// The parent's arguments and variables, which are all the memory that a child can get.
    pub parent: Kernel,
    pub bindings: Vec<Binding>,
    /// By kernel id.
    pub kernels: Vec<Kernel>,
    blocks: Vec<Block>,
    pub pending: HashMap<u32, Pending>,
    /// Nothing if early starts are off.
    pub eager: Option<Vec<Eager>>,
    pub early_depth: u32,
    /// By event: who made it.
    pub makers: Vec<Actor>,
    pub findings: Vec<Finding>,
    /// By site: failed calls whose results nobody has read.
    pub unread: Vec<Finding>,
    pub failures: u64,
    /// Only in checked mode.
    pub order: Option<Order>,
    pub shadow: Shadow,
    pub report: Report,
    /// Room for one command, and for one CURBE.
    pub scratch: (Vec<u32>, Vec<u8>),
}

// SAFETY: the regions are used only while the machine that owns them waits for the family to end.
unsafe impl Send for State {}

impl Family {
    /// Resets the queue, and returns the parent's place.
    pub fn start(
        queue: DeviceQueue,
        regions: [Region; 5],
        parent: (Kernel, &[Binding]),
        checked: bool,
        early_starts: bool,
    ) -> Member {
        let (mut memory, (parent, bindings)) = (Lent(regions), parent);
        memory.open().reset(&queue.options);
        let is_exposed =
            bindings.iter().any(|binding| binding.buffer.is_some_and(|it| queue.buffers().contains(&it)));
        let state = State {
            memory,
            queue,
            parent,
            bindings: bindings.to_vec(),
            kernels: Vec::new(),
            blocks: Vec::new(),
            pending: HashMap::default(),
            eager: early_starts.then(Vec::new),
            early_depth: 0,
            makers: Vec::new(),
            findings: Vec::new(),
            unread: Vec::new(),
            failures: 0,
            order: checked.then(Order::new),
            shadow: Shadow::default(),
            report: Report::default(),
            scratch: Default::default(),
        };
        let family =
            Arc::new(Self { state: Mutex::new(state), has_eager: AtomicBool::new(false), is_exposed });
        Member { family, serial: 0, depth: 0, event: EVENT_INVALID_HANDLE }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The faults since the last call. Call it when no launch is running.
    pub fn take_findings(&self) -> Vec<Finding> {
        let State { findings, unread, eager, .. } = &mut *self.lock();
        eager.iter_mut().for_each(Vec::clear);
        self.has_eager.store(false, Ordering::Relaxed);
        findings.extend(unread.drain(..).filter(|finding| finding.count > 0));
        std::mem::take(findings)
    }

    /// What has happened, however the family ended.
    pub fn take_report(&self) -> Report {
        std::mem::take(&mut self.lock().report)
    }
}

/// Counts a fault, and describes the first of its kind at its site.
pub(super) fn tally(findings: &mut Vec<Finding>, kind: Kind, by: Actor, message: impl FnOnce() -> String) {
    match findings.iter_mut().find(|known| known.kind == kind && known.at.site == by.site) {
        Some(known) => known.count += 1,
        None => findings.push(Finding::by(kind, by, message())),
    }
}

impl State {
    /// A kernel's id. One that is new is added to the reflection data, if there is room.
    pub fn kernel_id(&mut self, kernel: &Kernel) -> Option<i32> {
        if let Some(id) = self.kernels.iter().position(|known| known.is(kernel)) {
            return Some(id as i32);
        }
        let own = self.bindings.len();
        self.blocks.push(block_of(kernel, [address(own, 0), address(own + 1, 0)]));
        let bytes = reflection::build(&self.blocks, &[], &[]);
        let fits =
            self.blocks.last().is_some_and(|block| block.template.len() <= reflection::CURBE_SLOT_BYTES);
        let Some(room) = self.memory.open().reflection.get_mut(..bytes.len()).filter(|_| fits) else {
            self.blocks.pop();
            return None;
        };
        room.copy_from_slice(&bytes);
        self.kernels.push(*kernel);
        Some(self.kernels.len() as i32 - 1)
    }

    /// The buffer that an address lies in, and the offset there.
    pub fn binding_at(&self, address: Ptr64) -> Option<(&Binding, usize)> {
        Some((self.bindings.get((address >> 32).checked_sub(1)? as usize)?, address as u32 as usize))
    }

    pub fn child(&mut self, serial: u32) -> Option<&mut Child> {
        self.report.children.get_mut(serial.checked_sub(1)? as usize)
    }

    /// Takes a child from an event, and stores the times that kernels asked for.
    pub fn finish_child(&mut self, event: u32, status: i32) {
        let mut profiles = Vec::new();
        self.memory.open().events.finish_child(event, status, &mut profiles);
        profiles.into_iter().for_each(|profile| self.store_profile(profile));
    }

    pub fn store_profile(&mut self, (address, times): Profile) {
        let Some((&Binding { region, buffer, .. }, offset)) = self.binding_at(address) else { return };
        if offset + size_of_val(&times) <= region.bytes {
            // SAFETY: the bytes are in the region, and in its shadow if it has one. A kernel on another
            // thread that uses them now races, as on hardware, on plain numbers.
            unsafe {
                region.data.add(offset).cast::<[u64; 2]>().write_unaligned(times);
                if !region.shadow.is_null() {
                    region.shadow.add(offset).write_bytes(u8::MAX, size_of_val(&times));
                }
            }
            let words = offset as u32 / 4..(offset + size_of_val(&times)).div_ceil(4) as u32;
            self.report
                .profiled
                .extend(buffer.filter(|_| self.order.is_some()).map(|buffer| (buffer, words)));
        }
    }
}

/// The model's address of a byte of the parent's parameter. It is never 0.
pub(super) fn address(parameter: usize, offset: u32) -> Ptr64 {
    (parameter as u64 + 1) << 32 | u64::from(offset)
}
