//! The kernel reflection data, and patching a command's arguments into a kernel's CURBE by it.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::Command;
use super::layout::*;

/// The most bytes of a CURBE.
pub const CURBE_SLOT_BYTES: usize = 9472;

/// The values of [`KernelCurbeParams::parameter_type`].
#[allow(missing_docs, reason = "named as in Intel's compiler")]
pub mod token {
    pub const KERNEL_ARGUMENT: u32 = 1;
    pub const LOCAL_WORK_SIZE: u32 = 2;
    pub const GLOBAL_WORK_SIZE: u32 = 3;
    pub const NUM_WORK_GROUPS: u32 = 4;
    pub const WORK_DIMENSIONS: u32 = 5;
    pub const SUM_OF_LOCAL_SIZES: u32 = 8;
    pub const GLOBAL_WORK_OFFSET: u32 = 16;
    pub const NUM_HARDWARE_THREADS: u32 = 17;
    pub const PARENT_EVENT: u32 = 22;
    pub const ENQUEUED_LOCAL_WORK_SIZE: u32 = 28;
    pub const GLOBAL_POINTER: u32 = 49;

    pub const IMAGE: u32 = 50;
    pub const IMAGE_WIDTH: u32 = IMAGE + 9;
    pub const IMAGE_HEIGHT: u32 = IMAGE + 10;
    pub const IMAGE_DEPTH: u32 = IMAGE + 11;
    pub const IMAGE_CHANNEL_DATA_TYPE: u32 = IMAGE + 12;
    pub const IMAGE_CHANNEL_ORDER: u32 = IMAGE + 13;
    pub const IMAGE_ARRAY_SIZE: u32 = IMAGE + 18;
    pub const IMAGE_NUM_SAMPLES: u32 = IMAGE + 20;
    pub const IMAGE_NUM_MIP_LEVELS: u32 = IMAGE + 27;
    pub const IMAGE_OBJECT_ID: u32 = IMAGE + 35;

    pub const SAMPLER: u32 = 100;
    pub const SAMPLER_ADDRESS_MODE: u32 = SAMPLER + 14;
    pub const SAMPLER_NORMALIZED_COORDS: u32 = SAMPLER + 15;
    pub const SAMPLER_COORDINATE_SNAP: u32 = SAMPLER + 21;
    pub const SAMPLER_OBJECT_ID: u32 = SAMPLER + 35;
}
use token::*;

/// A kernel that can be enqueued.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Lanes in a subgroup.
    pub simd_size: u32,
    /// Its required work-group size, or 0.
    pub group_items: u32,
    /// The local memory that it declares itself.
    pub inline_local_bytes: u32,
    /// Its CURBE before any patch.
    pub template: Vec<u8>,
    /// What to patch, in any order.
    pub entries: Vec<KernelCurbeParams>,
    /// Its sampler arguments.
    pub samplers: Vec<SamplerParams>,
}

impl Block {
    /// Makes room for a value at the end of the CURBE, and returns its offset.
    pub fn add(&mut self, parameter_type: u32, parameter_size: u32, source_offset: u32) -> usize {
        let patch_offset = self.template.len() as u32;
        self.entries.push(KernelCurbeParams { parameter_type, parameter_size, patch_offset, source_offset });
        self.template.resize((patch_offset + parameter_size) as usize, 0);
        patch_offset as usize
    }
}

/// A type's bit in [`KernelData::patch_tokens_mask`].
fn mask_of(parameter_type: u32) -> u64 {
    1 << match parameter_type {
        GLOBAL_POINTER => 63,
        SAMPLER.. => 51,
        IMAGE.. => 50,
        plain => plain,
    }
}

/// The reflection data for these kernels, and the parent's images and samplers.
pub fn build(blocks: &[Block], images: &[ImageParameters], samplers: &[ParentSamplerParams]) -> Vec<u8> {
    let table = offset_of!(KernelDataHeader, data);
    let mut bytes =
        vec![0; (table + blocks.len() * size_of::<KernelAddressData>()).max(size_of::<KernelDataHeader>())];
    let mut append = |parts: &[&[u8]]| {
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        let offset = bytes.len() as u32;
        bytes.extend(parts.concat());
        offset
    };
    let mut addresses = Vec::new();
    for block in blocks {
        let mut entries = block.entries.clone();
        entries.sort_by_key(|entry| match entry.parameter_type {
            LOCAL_WORK_SIZE => (LOCAL_WORK_SIZE, entry.patch_offset),
            // A local buffer's entry has its alignment there, so these keep the order of their arguments.
            SUM_OF_LOCAL_SIZES => (SUM_OF_LOCAL_SIZES, 0),
            other => (other, entry.source_offset),
        });
        let data = KernelData {
            number_of_curbe_params: entries.len() as u32,
            number_of_curbe_tokens: entries.len() as u32,
            number_of_sampler_states: block.samplers.len() as u32,
            size_of_constant_buffer: block.template.len() as u32,
            patch_tokens_mask: entries.iter().fold(0, |mask, entry| mask | mask_of(entry.parameter_type)),
            simd_size: block.simd_size,
            required_wkg_sizes: if block.group_items > 0 { [block.group_items, 1, 1] } else { [0; 3] },
            inline_slm_size: block.inline_local_bytes,
            can_run_concurrently: 1,
            ..KernelData::zeroed()
        };
        addresses.push(KernelAddressData {
            kernel_data_offset: append(&[
                &bytes_of(&data)[..offset_of!(KernelData, data)],
                cast_slice(&entries),
            ]),
            constant_buffer_offset: append(&[&block.template]),
            sampler_params_offset: append(&[cast_slice(&block.samplers)]),
            ..KernelAddressData::zeroed()
        });
    }
    let header = KernelDataHeader {
        number_of_kernels: blocks.len() as u64,
        parent_image_data_offset: append(&[cast_slice(images)]),
        parent_kernel_image_count: images.len() as u32,
        parent_sampler_params_offset: append(&[cast_slice(samplers)]),
        parent_sampler_count: samplers.len() as u32,
        ..KernelDataHeader::zeroed()
    };
    // Room for a whole `KernelData`, even if the last has no entry.
    append(&[bytes_of(&KernelCurbeParams::zeroed())]);
    let start = [&bytes_of(&header)[..table], cast_slice(&addresses)].concat();
    bytes[..start.len()].copy_from_slice(&start);
    bytes
}

/// One kernel's part of the reflection data.
#[derive(Clone, Copy)]
pub struct Reflected<'a> {
    bytes: &'a [u8],
    header: KernelDataHeader,
    addresses: KernelAddressData,
    /// What the scheduler knows about the kernel.
    pub data: KernelData,
}

fn list<T: Pod>(bytes: &[u8], offset: u32, count: u32) -> Option<impl Iterator<Item = T>> {
    let all = bytes.get(offset as usize..)?.get(..count as usize * size_of::<T>())?;
    Some(all.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned))
}

/// Nearly every value is a word, which is not worth a call.
#[inline(always)]
fn fill(target: &mut [u8], source: &[u8]) -> Option<()> {
    match <&mut [u8; 4]>::try_from(&mut *target) {
        Ok(word) => *word = *source.first_chunk()?,
        Err(_) => target.copy_from_slice(source.get(..target.len())?),
    }
    Some(())
}

impl<'a> Reflected<'a> {
    /// Nothing if there is no such kernel.
    #[inline]
    pub fn find(bytes: &'a [u8], kernel_id: i32) -> Option<Self> {
        let header: KernelDataHeader = read(bytes, 0)?;
        let id = u64::try_from(kernel_id).ok().filter(|&id| id < header.number_of_kernels)? as usize;
        let addresses: KernelAddressData =
            read(bytes, offset_of!(KernelDataHeader, data) + id * size_of::<KernelAddressData>())?;
        Some(Self { bytes, header, addresses, data: read(bytes, addresses.kernel_data_offset as usize)? })
    }

    /// Makes the CURBE of the walker with this local size. Nothing if an entry does not fit the command.
    pub fn patch(&self, command: &Command, walker: [u32; 3], curbe: &mut Vec<u8>) -> Option<()> {
        let (Command { header, payload }, data) = (command, &self.data);
        let [offset, global, local] = header.range.resolve(data.required_wkg_sizes[0])?;
        let size = Some(data.size_of_constant_buffer as usize).filter(|&size| size <= CURBE_SLOT_BYTES)?;
        curbe.clear();
        curbe.extend(self.bytes.get(self.addresses.constant_buffer_offset as usize..)?.get(..size)?);

        let (mut scalars, mut local_sizes, mut local_end) =
            (cast_slice::<_, u8>(payload.scalars), payload.local_sizes.iter(), 0u32);
        let first_entry =
            self.addresses.kernel_data_offset.checked_add(offset_of!(KernelData, data) as u32)?;
        for entry in list::<KernelCurbeParams>(self.bytes, first_entry, data.number_of_curbe_params)? {
            let (size, source) = (entry.parameter_size as usize, entry.source_offset);
            let (target, axis) =
                (curbe.get_mut(entry.patch_offset as usize..)?.get_mut(..size)?, source as usize / 4);
            let value: u64 = match entry.parameter_type {
                kind if data.patch_tokens_mask & mask_of(kind) == 0 => continue,
                KERNEL_ARGUMENT => {
                    fill(target, scalars.split_off(..size.next_multiple_of(4))?)?;
                    continue;
                }
                GLOBAL_POINTER => {
                    let at = payload.pointer_arguments.iter().position(|&argument| argument == source)?;
                    read(cast_slice(payload.addresses), 8 * at)?
                }
                kind => u64::from(match kind {
                    LOCAL_WORK_SIZE => *walker.get(axis)?,
                    ENQUEUED_LOCAL_WORK_SIZE => *local.get(axis)?,
                    GLOBAL_WORK_SIZE => *global.get(axis)?,
                    NUM_WORK_GROUPS => global.get(axis)?.div_ceil(local[axis]),
                    GLOBAL_WORK_OFFSET => *offset.get(axis)?,
                    WORK_DIMENSIONS => header.range.dispatch_dimensions,
                    NUM_HARDWARE_THREADS => walker.iter().product::<u32>().div_ceil(data.simd_size.max(1)),
                    PARENT_EVENT => header.event,
                    SUM_OF_LOCAL_SIZES => {
                        let start = local_end.checked_next_multiple_of(source.max(4))?;
                        local_end = start.checked_add(*local_sizes.next()?)?;
                        start
                    }
                    _ => {
                        let at = payload.object_arguments.iter().position(|&argument| argument == source)?;
                        self.property(kind, payload.objects[at])?
                    }
                }),
            };
            fill(target, &value.to_le_bytes())?;
        }
        Some(())
    }

    fn property(&self, kind: u32, object: u32) -> Option<u32> {
        let header = &self.header;
        let image = || {
            let mut images = list::<ImageParameters>(
                self.bytes,
                header.parent_image_data_offset,
                header.parent_kernel_image_count,
            )?;
            images.find(|image| image.object_id == object)
        };
        let sampler = || {
            let mut samplers = list::<ParentSamplerParams>(
                self.bytes,
                header.parent_sampler_params_offset,
                header.parent_sampler_count,
            )?;
            samplers.find(|sampler| sampler.object_id == object)
        };
        Some(match kind {
            IMAGE_WIDTH => image()?.width,
            IMAGE_HEIGHT => image()?.height,
            IMAGE_DEPTH => image()?.depth,
            IMAGE_CHANNEL_DATA_TYPE => image()?.channel_data_type,
            IMAGE_CHANNEL_ORDER => image()?.channel_order,
            IMAGE_ARRAY_SIZE => image()?.array_size,
            IMAGE_NUM_SAMPLES => image()?.num_samples,
            IMAGE_NUM_MIP_LEVELS => image()?.num_mip_levels,
            IMAGE_OBJECT_ID => image()?.object_id,
            SAMPLER_ADDRESS_MODE => sampler()?.addressing_mode,
            SAMPLER_NORMALIZED_COORDS => sampler()?.normalized_coords,
            SAMPLER_COORDINATE_SNAP => sampler()?.coordinate_snap_required,
            SAMPLER_OBJECT_ID => sampler()?.object_id,
            _ => return None,
        })
    }
}
