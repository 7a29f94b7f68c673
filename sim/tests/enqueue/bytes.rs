//! Commands and reflection data as bytes.

use bytemuck::{Zeroable, cast_slice};
use skc_sim::enqueue::layout::*;
use skc_sim::enqueue::reflection::{Block, Reflected, build, token::*};
use skc_sim::enqueue::{Command, Flag, Payload, walkers};
use skc_sim::{Global, Grid, Machine, Options, arguments};

use crate::{Args, one};

pub fn live_events(machine: &mut Machine) -> usize {
    let events = machine.device_queue().events;
    let bytes = cast_slice(machine.read(events));
    let event = |at: usize| read::<DeviceEvent>(bytes, 24 + 56 * at).unwrap();
    (0..read::<EventPool>(bytes, 0).unwrap().head as usize)
        .filter(|&at| event(at).state != EVENT_UNUSED)
        .count()
}

#[test]
fn commands_have_gen9s_sizes() {
    for (bytes, size) in
        [(0, 304), (4, 304), (8, 608), (156, 608), (160, 976), (312, 1280), (612, 1584), (764, 1824)]
    {
        assert_eq!(Payload { scalars: &vec![0; bytes / 4], ..Payload::default() }.command_size(), size);
    }
}

#[test]
fn the_scheduler_reads_the_bytes_in_the_queue() {
    arguments! {
        struct WithQueue {
            out: Global<u32>,
            queue: Global<u32>,
        }
    }
    kernels! {
        SET = |sg, args| { sg.store(args.out, sg.global_id(0) + args.a, args.b) }
        EDIT = |sg, args: WithQueue| {
            child!(sg, SET, Flag::WaitKernel, one(), args.out, 1, 7).launch();
            let command = 1064 / 4;
            // The global size, and then the second scalar.
            sg.store(args.queue, command + (24 + 32) / 4, 2);
            sg.store(args.queue, command + 144 / 4 + 1, sg.load(args.queue, command + 144 / 4 + 1) * 6);
        }
    }
    let mut machine = Machine::new(Options::checked());
    let (out, queue) = (machine.upload(&[0u32; 4]), machine.device_queue().commands);
    machine.launch(&EDIT, Grid::linear(1, 1), &[out.into(), queue.into()]).unwrap();
    assert_eq!(machine.read(out), [0, 42, 42, 0]);
    let Command { header, payload } = Command::read(&machine.family().children[0].command).unwrap();
    assert_eq!((header.magic, header.command_size, header.event), (0x494E_5443_4750_5500, 608, u32::MAX));
    assert_eq!((payload.scalars, payload.pointer_arguments), (&[1, 7][..], &[0][..]));
}

#[test]
fn every_kind_of_entry_is_patched() {
    let expected: &[(u32, u32, u32, u64)] = &[
        (KERNEL_ARGUMENT, 8, 9, 0x33_0000_0022),
        (KERNEL_ARGUMENT, 1, 1, 0x11),
        (LOCAL_WORK_SIZE, 4, 0, 2),
        (ENQUEUED_LOCAL_WORK_SIZE, 4, 0, 4),
        (GLOBAL_WORK_SIZE, 4, 4, 15),
        (NUM_WORK_GROUPS, 4, 0, 3),
        (GLOBAL_WORK_OFFSET, 4, 4, 70),
        (WORK_DIMENSIONS, 4, 0, 2),
        (NUM_HARDWARE_THREADS, 4, 0, 2),
        (PARENT_EVENT, 4, 0, 12),
        (SUM_OF_LOCAL_SIZES, 4, 16, 0),
        (SUM_OF_LOCAL_SIZES, 4, 1, 8),
        (SUM_OF_LOCAL_SIZES, 4, 16, 32),
        (GLOBAL_POINTER, 8, 3, 0xB_0000_000A),
        (IMAGE_WIDTH, 4, 4, 21),
        (IMAGE_HEIGHT, 4, 4, 22),
        (IMAGE_DEPTH, 4, 4, 23),
        (IMAGE_ARRAY_SIZE, 4, 4, 24),
        (IMAGE_NUM_MIP_LEVELS, 4, 4, 25),
        (IMAGE_NUM_SAMPLES, 4, 4, 26),
        (IMAGE_CHANNEL_ORDER, 4, 4, 27),
        (IMAGE_CHANNEL_DATA_TYPE, 4, 4, 28),
        (IMAGE_OBJECT_ID, 4, 4, 29),
        (SAMPLER_OBJECT_ID, 4, 5, 41),
        (SAMPLER_ADDRESS_MODE, 4, 5, 42),
        (SAMPLER_NORMALIZED_COORDS, 4, 5, 43),
        (SAMPLER_COORDINATE_SNAP, 4, 5, 44),
    ];
    let mut block = Block { simd_size: 8, template: vec![0xEE; 3], ..Block::default() };
    let offsets =
        Vec::from_iter(expected.iter().map(|&(kind, size, source, _)| block.add(kind, size, source)));
    let images =
        [10, 20].map(|base: u32| bytemuck::cast([1, 2, 3, 4, 5, 6, 7, 8, 9].map(|field| base + field)));
    let samplers = [30, 40].map(|base: u32| bytemuck::cast([1, 2, 3, 4].map(|field| base + field)));
    let reflection = build(&[Block::default(), block], &images, &samplers);

    let range = NdRange::new([10, 15]).local([4, 5]).offset([60, 70]);
    let payload = Payload {
        waits: &[99],
        scalars: &[0x11, 0x22, 0x33],
        pointer_arguments: &[0, 3],
        addresses: &[1, 2, 0xA, 0xB],
        local_sizes: &[5, 9, 4],
        object_arguments: &[5, 4],
        objects: &[41, 29],
    };
    let words = Command::new(CommandHeader { kernel_id: 1, range, event: 12, ..Zeroable::zeroed() }, payload)
        .to_words();
    let (command, kernel, mut curbe) =
        (Command::read(&words).unwrap(), Reflected::find(&reflection, 1).unwrap(), Vec::new());
    assert_eq!(Vec::from_iter(walkers([10, 15, 1], [4, 5, 1])), [[4, 5, 1], [2, 5, 1]]);
    kernel.patch(&command, [2, 5, 1], &mut curbe).unwrap();
    for (&(kind, size, _, value), offset) in expected.iter().zip(offsets) {
        assert_eq!(curbe[offset..][..size as usize], value.to_le_bytes()[..size as usize], "type {kind}");
    }
    assert!(
        curbe[..3] == [0xEE; 3]
            && kernel.data.patch_tokens_mask >> 50 == 1 << 13 | 3
            && Reflected::find(&reflection, 2).is_none()
    );
    let unknown_image = Command { payload: Payload { objects: &[41, 77], ..payload }, ..command };
    assert!(kernel.patch(&unknown_image, [2, 5, 1], &mut curbe).is_none());
}
