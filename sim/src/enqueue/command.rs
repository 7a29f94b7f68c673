//! A command as bytes: its header, and the variable part behind it.

use std::mem::offset_of;

use super::layout::*;

const PAYLOAD_OFFSET: usize = offset_of!(CommandHeader, data);

/// The variable part. Each list is packed on 4-byte boundaries, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Payload<'a> {
    /// The events to wait for.
    pub waits: &'a [u32],
    /// Captured scalars, in argument order.
    pub scalars: &'a [u32],
    /// The argument index of each captured pointer.
    pub pointer_arguments: &'a [u32],
    /// Their addresses: a low word, then a high one.
    pub addresses: &'a [u32],
    /// The bytes of each local buffer.
    pub local_sizes: &'a [u32],
    /// The argument index of each image and sampler.
    pub object_arguments: &'a [u32],
    /// Their object ids.
    pub objects: &'a [u32],
}

impl<'a> Payload<'a> {
    fn lists(&self) -> [&'a [u32]; 7] {
        [
            self.waits,
            self.scalars,
            self.pointer_arguments,
            self.addresses,
            self.local_sizes,
            self.object_arguments,
            self.objects,
        ]
    }

    /// The bytes that its command takes in the queue. Gen9's last step was meant to round to 64 bytes,
    /// and about doubles the size; that decides how many commands fit, so it is kept.
    pub fn command_size(&self) -> usize {
        let used = self.used_bytes();
        let rounded = used + QUEUE_COMMAND_SIZE - used % QUEUE_COMMAND_SIZE;
        rounded + ((rounded + 64) & !64)
    }

    fn used_bytes(&self) -> usize {
        PAYLOAD_OFFSET + 4 * self.lists().iter().map(|list| list.len()).sum::<usize>()
    }
}

/// A command in the queue or in storage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Command<'a> {
    /// Its fixed part.
    pub header: CommandHeader,
    /// The rest.
    pub payload: Payload<'a>,
}

impl<'a> Command<'a> {
    /// Fills in the header's size, canary and counts.
    #[inline(always)]
    pub fn new(header: CommandHeader, payload: Payload<'a>) -> Self {
        let header = CommandHeader {
            command_size: payload.command_size() as u32,
            magic: COMMAND_MAGIC_NUMBER,
            num_dependencies: payload.waits.len() as u32,
            num_scalar_arguments: payload.scalars.len() as u32,
            size_of_scalar_arguments: size_of_val(payload.scalars) as u32,
            num_global_captured_buffer: payload.pointer_arguments.len() as u32,
            num_of_local_ptr_sizes: payload.local_sizes.len() as u32,
            num_global_arguments: payload.objects.len() as u32,
            ..header
        };
        Self { header, payload }
    }

    /// The command at the start of some words, unless its canary or its counts are damaged.
    #[inline(always)]
    pub fn read(words: &'a [u32]) -> Option<Self> {
        let header: CommandHeader = read(bytemuck::cast_slice(words), 0)?;
        let mut rest = &words[PAYLOAD_OFFSET / 4..];
        let mut take = |count: u32, words: usize| rest.split_off(..count as usize * words);
        let payload = Payload {
            waits: take(header.num_dependencies, 1)?,
            scalars: take(header.num_scalar_arguments, 1)?,
            pointer_arguments: take(header.num_global_captured_buffer, 1)?,
            addresses: take(header.num_global_captured_buffer, 2)?,
            local_sizes: take(header.num_of_local_ptr_sizes, 1)?,
            object_arguments: take(header.num_global_arguments, 1)?,
            objects: take(header.num_global_arguments, 1)?,
        };
        let is_sound =
            header.magic == COMMAND_MAGIC_NUMBER && header.command_size as usize == payload.command_size();
        is_sound.then_some(Self { header, payload })
    }

    /// Writes it at the start of enough words. Its padding is left as it is.
    pub fn write(&self, words: &mut [u32]) {
        let header: &[u32] = bytemuck::cast_slice(bytemuck::bytes_of(&self.header));
        let mut at = PAYLOAD_OFFSET / 4;
        words[..at].copy_from_slice(&header[..at]);
        for list in self.payload.lists().iter().filter(|list| !list.is_empty()) {
            words[at..at + list.len()].copy_from_slice(list);
            at += list.len();
        }
    }

    /// Its words, without the padding behind them.
    pub fn to_words(&self) -> Vec<u32> {
        let mut words = vec![0; self.payload.used_bytes().max(QUEUE_COMMAND_SIZE) / 4];
        self.write(&mut words);
        words
    }

    /// Whether it launches nothing.
    pub fn is_marker(&self) -> bool {
        self.header.kernel_id == KERNEL_ID_ENQUEUE_MARKER
    }
}
