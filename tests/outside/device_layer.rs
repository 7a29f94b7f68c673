//! The OpenCL back end: programs, the cache, threads, errors, the self-test and Gen9 budgets.

use std::fs;
use std::sync::Arc;

use skc::device::opencl::{Options, adapters};
use skc::device::{Command, Descriptor, Device, Grid, Launch, OpenCl, Patch, Program, UNWRITTEN};
use skc::launch_file::LaunchFile;
use tempfile::TempDir;

use crate::common::{command, files_in, finish, golden_traces};
use crate::opencl::edited_twin;
use crate::{Need, Suite};

const POCL: Need = Need::Platform("Portable Computing Language");

pub fn add(suite: &mut Suite) {
    let mut add =
        |name: &str, needs: &[Need], test: fn()| suite.add(format!("device_layer::{name}"), needs, test);
    add("queues_transfers_and_wait_lists", &[Need::Device], queues_transfers_and_wait_lists);
    add("the_cache_is_used_and_mended", &[Need::Device], the_cache_is_used_and_mended);
    add("threads_share_a_device", &[Need::Device], threads_share_a_device);
    add("a_failed_call_is_named", &[Need::Device], a_failed_call_is_named);
    add(
        "a_failed_allocation_is_named",
        &[Need::Platform("Language, driver 3.")],
        a_failed_allocation_is_named,
    );
    add("the_self_test_passes", &[Need::Device], the_self_test_passes);
    add("a_driver_that_flushes_denormals_is_blamed", &[POCL], a_driver_that_flushes_denormals_is_blamed);
    add("a_driver_with_a_wrong_scan_is_blamed", &[POCL, Need::NativeSubgroups], a_wrong_scan_is_blamed);
    let compiles = [Need::Platform("Intel"), Need::Program("clang-15"), Need::Program("llvm-spirv-15")];
    add("spirv_stands_in", &compiles, spirv_stands_in);
    add("every_twin_fits_gen9", &[Need::Program("ocloc")], every_twin_fits_gen9);
    add("a_spill_trips_the_gen9_budget", &[Need::Program("ocloc")], a_spill_trips_the_gen9_budget);
}

fn queues_transfers_and_wait_lists() {
    let mut device = OpenCl::open(&adapters()[0], Default::default()).unwrap();
    let [first, second] = [(); 2].map(|()| device.create_queue().unwrap());
    let [a, b] = [1 << 20, 6].map(|words| device.create_buffer("words", words).unwrap());
    device.enqueue(first, Command::Fill { buffer: a, offset: 0, len: 1 << 20, value: 1 }, &[]).unwrap();
    let mut patch = Patch::at(1, vec![2]);
    patch.push(3, &[3, 4]);
    let written = device.enqueue(first, Command::Write { buffer: a, patch }, &[]).unwrap();
    device.enqueue(second, Command::Copy { from: (a, 0), to: (b, 1), len: 5 }, &[written]).unwrap();
    let mut words = [0; 6];
    device.read(second, b, 0, &mut words).unwrap();
    assert_eq!(words, [UNWRITTEN, 1, 2, 1, 3, 4]);
}

fn the_cache_is_used_and_mended() {
    let (cache, trace) = (TempDir::new().unwrap(), &golden_traces()[1]);
    let replay = || {
        finish(command(&[&"replay", trace, &"--device=opencl"]).env("SKC_CACHE", cache.path()))
            .expect(0, "pass");
        let state = |file: &std::path::PathBuf| {
            (fs::read(file).unwrap(), file.metadata().unwrap().modified().unwrap())
        };
        Vec::from_iter(files_in(cache.path()).iter().map(state))
    };
    let built = replay();
    assert!(!built.is_empty() && replay() == built, "a second run builds nothing");

    let mut stood_in = 0;
    for (file, (bytes, _)) in files_in(cache.path()).iter().zip(&built) {
        // An entry is a checksum, a key, a zero and the device's binary.
        let (key, binary) = bytes[4..].split_at(bytes[4..].iter().position(|&byte| byte == 0).unwrap());
        if String::from_utf8_lossy(key).contains("skc_kernel_fills_expand") {
            let folder = TempDir::new().unwrap();
            fs::write(folder.path().join("twin.bin"), &binary[1..]).unwrap();
            let source = format!("fills_expand={}/twin.bin", folder.path().display());
            skc!("replay", trace, "--device=opencl", "--source", source).expect(0, "twin.bin");
            stood_in += 1;
        }
        fs::write(file, &bytes[..bytes.len() - 100]).unwrap();
    }
    assert_eq!(stood_in, 1);
    let mended = replay();
    assert!(mended.iter().zip(&built).all(|(new, old)| new.1 > old.1) && replay() == mended);
}

fn golden_launch() -> LaunchFile {
    LaunchFile::read(include_bytes!("../golden/fills_expand.json")).unwrap()
}

fn threads_share_a_device() {
    let (device, launch) = (OpenCl::open(&adapters()[0], Options::default()).unwrap(), &golden_launch());
    let (expected, _) = &launch.run(&mut skc::device::Model::new(skc::sim::Options::checked())).unwrap();
    std::thread::scope(|scope| {
        for mut own in [(); 4].map(|()| device.fork().unwrap()) {
            scope.spawn(move || {
                (0..10).for_each(|_| {
                    assert_eq!(launch.compare(expected, &launch.run(&mut own).unwrap().0), None)
                })
            });
        }
    });
}

fn a_failed_call_is_named() {
    let mut device = OpenCl::open(&adapters()[0], Options::default()).unwrap();
    let mut failure = |source: &str, group_size: u32| {
        let program = Arc::new(Program::new("mine.cl", source, &[]));
        let mut kernel =
            Descriptor { program: (&program).into(), ..Descriptor::clone(&skc::kernels::PREFIX) };
        kernel.signature.parameters.clear();
        let launch = Launch { kernel: Arc::new(kernel), grid: Grid::linear(1, group_size), args: Vec::new() };
        let queue = device.create_queue().unwrap();
        device.enqueue(queue, Command::Launch(launch), &[]).unwrap_err().to_string()
    };
    let build = failure("kernel void skc_kernel_prefix() { misspelt; }", 8);
    assert!(build.contains("clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE"), "{build}");
    assert!(build.contains("mine.cl:1") && build.contains("misspelt"), "{build}");
    let launch =
        failure("kernel __attribute__((reqd_work_group_size(8, 1, 1))) void skc_kernel_prefix() {}", 16);
    assert_eq!(launch, "clEnqueueNDRangeKernel of prefix failed with CL_INVALID_WORK_GROUP_SIZE");
}

fn a_failed_allocation_is_named() {
    let mut render = command(&[&"render", &"-o", &"never.png", &"--device=opencl", &"--pool-blocks=2097152"]);
    finish(render.env("POCL_MEMORY_LIMIT", "1"))
        .expect(3, "clCreateBuffer failed with CL_INVALID_BUFFER_SIZE");
}

fn the_self_test_passes() {
    let report = skc!("devices", "--json").expect(0, "").json();
    let cases = report["devices"][1]["self_test"]["cases"].as_array().unwrap();
    let (failed, adapter) = (cases.iter().filter(|case| !case["failure"].is_null()), &adapters()[0]);
    assert!(cases.len() >= 30 && failed.clone().all(|case| case["reliance"] == "avoided"));
    if adapter.platform.contains("Portable") && adapter.driver.starts_with("7.1") {
        assert_eq!(failed.count(), 3, "its known faults are found");
    }
}

/// PoCL adds these options to every build, which makes it a faulty driver.
fn replay_with_hidden_options(hidden: &str, option: &str) -> crate::common::Ran {
    let mut replay = command(&[&"replay", &golden_traces()[1], &"--device=opencl", &option]);
    finish(replay.env("SKC_CACHE", "").env("POCL_EXTRA_BUILD_FLAGS", hidden))
}

fn a_driver_that_flushes_denormals_is_blamed() {
    replay_with_hidden_options("-cl-denorms-are-zero", "--profile=exact")
        .expect(1, "not a kernel: denormals");
    replay_with_hidden_options("-cl-denorms-are-zero", "--profile=fast").expect(0, "verdict: pass");
}

fn a_wrong_scan_is_blamed() {
    let wrong = "-D_cl_sub_group_scan_inclusive_add=_cl_sub_group_scan_exclusive_add";
    replay_with_hidden_options(wrong, "--subgroups=native")
        .expect(1, "add scan")
        .expect(1, "--subgroups emulated");
    replay_with_hidden_options(wrong, "--subgroups=emulated").expect(0, "verdict: pass");
}

fn spirv_stands_in() {
    let folder = TempDir::new().unwrap();
    let replay = |from, to| {
        edited_twin(&folder, "fills_expand", from, to);
        for line in [
            "clang-15 -c -target spir64 -emit-llvm -O0 -cl-std=CL2.0 -cl-no-stdinc -include opencl-c.h -DSKC_NATIVE -DSKC_WIDTH=8 -DSKC_PACK=1 edited.cl",
            "llvm-spirv-15 --spirv-ext=+SPV_INTEL_subgroups edited.bc -o twin.spv",
        ] {
            let words = Vec::from_iter(line.split(' '));
            finish(std::process::Command::new(words[0]).args(&words[1..]).current_dir(&folder)).expect(0, "");
        }
        let source = format!("fills_expand={}/twin.spv", folder.path().display());
        skc!("replay", golden_traces()[1], "--device=opencl", "--source", source)
    };
    replay("+ node + row", "+ row + node").expect(0, "twin.spv");
    replay("+ node + row", "+ node").expect(1, "first mismatch");
}

fn every_twin_fits_gen9() {
    let report = skc!("kernels", "--gen9", "--json").expect(0, "").json();
    let kernels = report["kernels"].as_array().unwrap();
    assert_eq!(kernels.len(), skc::kernels::all().len());
    assert!(kernels.iter().all(|kernel| kernel["spill_bytes"] == 0 && kernel["simd"] == kernel["width"]));
}

fn a_spill_trips_the_gen9_budget() {
    // Each value takes a register, and all are live round the loop.
    let each = |text: fn(usize) -> String| String::from_iter((0..200).map(text));
    let greedy = format!(
        "{} for (uint trip = 0; trip < atomics[2]; trip++) {{ {} }} atomics[3] = 0 {}; uint row = PATH_ENTRIES",
        each(|n| format!("uint v{n} = blocks[sg.lane + {n} * 64];")),
        each(|n| format!("v{n} = v{n} * v{} + trip;", (n + 7) % 200)),
        each(|n| format!("^ v{n}")),
    );
    let folder = TempDir::new().unwrap();
    let source = edited_twin(&folder, "fills_expand", "uint row = PATH_ENTRIES", &greedy);
    skc!("kernels", "--gen9", "--source", source).expect(1, "fills_expand breaks Gen9's budget: it spills");
}
