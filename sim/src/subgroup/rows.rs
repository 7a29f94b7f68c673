//! Several whole rows at once: one check, one step and one event for them all.
#![allow(unsafe_code, reason = "cells are touched only after the rows were checked here")]

use super::Subgroup;
use super::access::fits;
use crate::lanes::all_lanes;
use crate::memory::array::settle;
use crate::{Access, AccessKind, Array, Caller, Element, Indices, Lanes, Mode, Space, Writable};

impl<M: Mode, const N: usize> Subgroup<'_, M, N> {
    /// [`load_row`](Self::load_row) for `K` rows, one after another.
    #[inline(always)]
    #[track_caller]
    pub fn load_rows<T: Element, S: Space, const K: usize>(
        self,
        array: Array<T, S>,
        first: u32,
    ) -> [Lanes<M, T, N>; K] {
        let (site, mut rows) = (Caller::here(), [Lanes::zeroed(self.mode); K]);
        if self.active != all_lanes(N) || !fits(array, first, K * N) {
            std::hint::cold_path();
            for (row, values) in (0..).zip(&mut rows) {
                *values = self.load_row(array, first.wrapping_add(row * N as u32));
            }
            return rows;
        }
        self.step::<S>(site);
        self.announce_rows(array, AccessKind::Load, first, K, site);
        for (row, values) in (0..).zip(&mut rows) {
            let first = first + row * N as u32;
            // SAFETY: all the rows are in bounds, and checked mode has a shadow of the same size.
            *values = unsafe {
                let shadow =
                    if M::CHECKED { Some(array.shadow.get_row(self.mode, first.into())) } else { None };
                self.loaded(
                    array,
                    array.data.get_row(self.mode, first.into()),
                    shadow,
                    self.lane() + first,
                    site,
                )
            };
        }
        settle::<S>();
        rows
    }

    /// [`store_row`](Self::store_row) for `K` rows, one after another.
    #[inline(always)]
    #[track_caller]
    pub fn store_rows<T: Element, S: Writable, const K: usize>(
        self,
        array: Array<T, S>,
        first: u32,
        rows: [Lanes<M, T, N>; K],
    ) {
        let site = Caller::here();
        if self.active != all_lanes(N) || !fits(array, first, K * N) {
            std::hint::cold_path();
            for (row, values) in (0..).zip(rows) {
                self.store_row(array, first.wrapping_add(row * N as u32), values);
            }
            return;
        }
        self.step::<S>(site);
        for (row, &values) in (0..).zip(&rows) {
            // SAFETY: all the rows are in bounds, and checked mode has a shadow of the same size.
            unsafe {
                array.data.set_row(first + row * N as u32, values);
                if M::CHECKED {
                    array.shadow.set_row(first + row * N as u32, self.shadow_of::<T, S>(values, site));
                }
            }
        }
        self.announce_rows(array, AccessKind::Store, first, K, site);
    }

    #[inline(always)]
    fn announce_rows<T: Element, S: Space>(
        self,
        array: Array<T, S>,
        kind: AccessKind,
        first: u32,
        rows: usize,
        site: Caller,
    ) {
        if let Some(monitor) = self
            .thread
            .monitor
            .filter(|_| M::CHECKED && self.thread.watch.parameters >> array.parameter & 1 != 0)
        {
            let access = Access {
                parameter: array.parameter as usize,
                kind,
                element_bytes: size_of::<T>() as u32,
                indices: Indices::Row(first),
                unchanged: 0,
            };
            monitor.listeners.emit_rows(&self.thread.at(self.active, Some(site)), &access, rows as u32);
        }
    }
}
