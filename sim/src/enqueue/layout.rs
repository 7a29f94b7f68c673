//! The structs and constants of Intel's `DeviceEnqueueInternalTypes.h`, without their `IGIL_` and `m_`
//! prefixes. Each size and offset is checked at compile time. Padding is spelled out, as `unused`.
#![allow(missing_docs, reason = "fields and constants have the header's names")]

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

pub const KERNEL_ID_ENQUEUE_MARKER: i32 = -1;
pub const EVENT_UNUSED: i32 = -501;
pub const EVENT_QUEUED: i32 = -502;
pub const EVENT_INVALID_HANDLE: u32 = u32::MAX;
pub const EVENT_TYPE_NORMAL: u32 = 0;
pub const EVENT_TYPE_USER: u32 = 1;
pub const EVENT_TYPE_PROFILING: u32 = 2;
pub const MAGIC_NUMBER: u32 = 0x494E_5443;
pub const COMMAND_MAGIC_NUMBER: u64 = 0x494E_5443_4750_5500;
pub const MAX_NUMBER_OF_PARALLEL_GPGPU_WALKERS: usize = 64;
pub const MAX_NUMBER_OF_ENQUEUE_MARKER: usize = 128;
pub const MAX_NUMBER_OF_EVENTS_TO_UPDATE: usize =
    MAX_NUMBER_OF_PARALLEL_GPGPU_WALKERS + MAX_NUMBER_OF_ENQUEUE_MARKER;
/// Broadwell's tick in nanoseconds. Gen9's is in [`EventPool::timestamp_resolution`].
pub const PROFILING_TIMER_RESOLUTION: u32 = 80;
pub const PROFILING_MAX_TIMER_VALUE: u64 = (1 << 36) - 1;
pub const QUEUE_PROLOG_SIZE: usize = size_of::<CommandQueue>();
pub const QUEUE_COMMAND_SIZE: usize = size_of::<CommandHeader>();
pub const QUEUE_PROLOG_COMMAND_SIZE: usize = QUEUE_PROLOG_SIZE + QUEUE_COMMAND_SIZE;
pub const DEVICE_QUEUE_HEAD_INIT: usize = QUEUE_PROLOG_SIZE.next_multiple_of(QUEUE_COMMAND_SIZE);
const _: () = assert!(DEVICE_QUEUE_HEAD_INIT == 1064 && QUEUE_PROLOG_COMMAND_SIZE == 1152);

pub const COMPLETE: i32 = 0;
pub const SUBMITTED: i32 = 2;
pub const QUEUED: i32 = 3;
/// A [`CommandHeader::command_state`].
pub const COMMAND_SCHEDULED: u32 = 123_456;

/// The header's union of a pointer and its value.
pub type Ptr64 = u64;

/// One of the header's structs.
pub trait Layout: Pod {
    /// Each field's name, offset and size, without the padding.
    fn fields() -> impl Iterator<Item = (&'static str, usize, usize)>;
}

macro_rules! structs {
    ($($(#[$doc:meta])* $name:ident[$size:literal] { $($(#[$note:meta])* $offset:literal $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
        #[repr(C)]
        pub struct $name {
            $($(#[$note])* pub $field: $type,)*
        }

        const _: () = assert!(size_of::<$name>() == $size $(&& offset_of!($name, $field) == $offset)*);

        impl Layout for $name {
            fn fields() -> impl Iterator<Item = (&'static str, usize, usize)> {
                let all = [$((stringify!($field), $offset, size_of::<$type>())),*];
                all.into_iter().filter(|(name, ..)| !name.starts_with("unused"))
            }
        }
    )*};
}

structs! {
    /// A local size of zeros leaves the choice to the scheduler.
    NdRange[80] {
        0 dispatch_dimensions: u32,
        4 unused: u32,
        8 global_work_offset: [u64; 3],
        32 global_work_size: [u64; 3],
        56 local_work_size: [u64; 3],
    }

    /// Its slot is free once all three counts are 0.
    DeviceEvent[56] {
        0 state: i32,
        4 event_type: u32,
        8 ref_count: i32,
        12 num_children: i32,
        16 num_dependents: i32,
        20 parent_event: u32,
        24 profiling_cmd_start: u64,
        32 profiling_cmd_end: u64,
        40 profiling_cmd_complete: u64,
        48 p_profiling: Ptr64,
    }

    /// The events follow it.
    EventPool[24] {
        0 cl_complete_timestamp: u64,
        8 timestamp_resolution: f32,
        12 padding: u32,
        16 head: u32,
        20 size: u32,
    }

    /// The variable part starts at `data`.
    CommandHeader[152] {
        0 command_size: u32,
        /// Padding on Gen9. The model numbers its commands here, from 1.
        4 serial: u32,
        8 magic: u64,
        16 kernel_id: i32,
        20 unused: u32,
        24 range: NdRange,
        104 event: u32,
        108 num_scalar_arguments: u32,
        112 size_of_scalar_arguments: u32,
        116 num_of_local_ptr_sizes: u32,
        120 total_local_size: u32,
        124 num_global_captured_buffer: u32,
        128 num_dependencies: u32,
        132 command_state: u32,
        136 enqueue_flags: i32,
        140 num_global_arguments: u32,
        144 data: [u32; 1],
        148 unused_end: u32,
    }

    /// The scheduler's state. The model has no batch buffers or heaps, so their fields stay 0.
    ExecutionControls[984] {
        0 stack_size: u32,
        4 stack_top: u32,
        8 previous_head: u32,
        12 total_number_of_queues: u32,
        16 second_level_batch_offset: u32,
        20 previous_number_of_queues: u32,
        24 last_schedule_event_number: u32,
        28 is_profiling_enabled: u32,
        32 debug_next_block_id: u32,
        36 debug_next_block_gws: u32,
        40 debug_parent_event: u32,
        44 scheduler_constant_buffer_size: u32,
        48 scheduler_dsh_offset: u32,
        52 dynamic_heap_size_in_bytes: u32,
        56 dynamic_heap_start: u32,
        60 idt_start: u32,
        64 qstorage_size: u32,
        68 qstorage_top: u32,
        72 event_timestamp_address: u64,
        80 current_idt_offset: u32,
        84 current_dsh_offset: u32,
        88 previous_storage_top: u32,
        92 previous_stack_top: u32,
        96 idt_after_first_phase: u32,
        100 current_schedule_event_number: u32,
        104 enqueue_marker_scheduled: u32,
        108 unused: u32,
        112 dummy_atomic_operation_placeholder: u64,
        120 start_block_id: u32,
        124 slb_end_offset_in_bytes: i32,
        128 bt_base_offset: u32,
        132 bt_max_size: u32,
        136 current_ssh_offset: u32,
        140 error_code: u32,
        144 critical_section: u32,
        148 parent_dsh_offset: u32,
        152 event_dependencies: [i32; MAX_NUMBER_OF_EVENTS_TO_UPDATE],
        920 cleanup_section_address: u64,
        928 cleanup_section_size: u32,
        932 is_simulation: u32,
        936 scheduler_early_return_counter: u32,
        940 scheduler_early_return: u32,
        944 temporary: [u32; 10],
    }

    /// Commands follow it, from [`DEVICE_QUEUE_HEAD_INIT`] on.
    CommandQueue[1000] {
        0 magic: u32,
        4 head: u32,
        8 size: u32,
        12 unused: u32,
        16 controls: ExecutionControls,
    }

    /// One value to patch into a kernel's CURBE, its block of constant arguments.
    KernelCurbeParams[16] {
        0 parameter_type: u32,
        4 parameter_size: u32,
        8 patch_offset: u32,
        12 source_offset: u32,
    }

    /// Where a kernel's parts lie in the reflection data.
    KernelAddressData[28] {
        0 kernel_data_offset: u32,
        4 sampler_heap_offset: u32,
        8 sampler_params_offset: u32,
        12 constant_buffer_offset: u32,
        16 ssh_tokens_offset: u32,
        20 bts_offset: u32,
        24 bt_size: u32,
    }

    /// Its patch entries start at `data`.
    KernelData[104] {
        0 number_of_curbe_params: u32,
        4 number_of_curbe_tokens: u32,
        8 number_of_sampler_states: u32,
        12 size_of_sampler_heap: u32,
        16 sampler_border_color_state_offset_on_dsh: u32,
        20 sampler_state_array_offset_on_dsh: u32,
        24 size_of_constant_buffer: u32,
        28 unused: u32,
        32 patch_tokens_mask: u64,
        40 scratch_space_patch_value: u64,
        48 simd_size: u32,
        52 has_barriers: u32,
        56 required_wkg_sizes: [u32; 3],
        68 inline_slm_size: u32,
        72 need_local_ids: u32,
        76 payload_size: u32,
        80 disable_preemption: u32,
        84 can_run_concurrently: u32,
        88 data: [KernelCurbeParams; 1],
    }

    /// The start of the reflection data. Each kernel has an entry from `data` on.
    KernelDataHeader[56] {
        0 number_of_kernels: u64,
        8 parent_image_data_offset: u32,
        12 parent_kernel_image_count: u32,
        16 parent_sampler_params_offset: u32,
        20 parent_sampler_count: u32,
        24 data: [KernelAddressData; 1],
        52 unused: u32,
    }

    /// One of the parent's images.
    ImageParameters[36] {
        0 width: u32,
        4 height: u32,
        8 depth: u32,
        12 array_size: u32,
        16 num_mip_levels: u32,
        20 num_samples: u32,
        24 channel_order: u32,
        28 channel_data_type: u32,
        32 object_id: u32,
    }

    /// A child's sampler argument.
    SamplerParams[8] {
        0 arg_id: u32,
        4 sampler_state_offset: u32,
    }

    /// One of the parent's samplers.
    ParentSamplerParams[16] {
        0 object_id: u32,
        4 addressing_mode: u32,
        8 normalized_coords: u32,
        12 coordinate_snap_required: u32,
    }
}

/// The struct at an offset, if the bytes reach that far.
pub fn read<T: Pod>(bytes: &[u8], offset: usize) -> Option<T> {
    Some(bytemuck::pod_read_unaligned(bytes.get(offset..)?.get(..size_of::<T>())?))
}
