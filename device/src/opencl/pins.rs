//! The table from which `sg_pin` in `skc/subgroups.h` takes recorded results.

use crate::AtomicCall;

/// Two words for each work-item, the start and end of its calls; then the calls, three words each.
pub fn table(items: u32, calls: &[AtomicCall]) -> Vec<u32> {
    let mut table = vec![0; 2 * items as usize];
    for calls in calls.chunk_by(|a, b| a.item == b.item).filter(|calls| calls[0].item < items) {
        let (range, start) = (2 * calls[0].item as usize, table.len() as u32);
        table.extend(calls.iter().flat_map(|call| [call.word, call.operand, call.result]));
        (table[range], table[range + 1]) = (start, table.len() as u32);
    }
    table
}

/// The first work-item that made other calls than its own, given the table's head after the launch.
pub fn first_deviant(ranges: &[u32]) -> Option<u32> {
    ranges.as_chunks().0.iter().position(|[next, end]| next != end).map(|item| item as u32)
}
