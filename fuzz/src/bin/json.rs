//! A JSON launch, read and run.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    skc::launch_file::LaunchFile::read(bytes).iter().for_each(skc_fuzz::run);
});
