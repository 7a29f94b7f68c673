//! Ctrl-C, closed pipes, full disks and outputs that are inputs lose nothing, and print no panic.

use crate::common::{Folder, Ran, golden};

fn folder() -> Folder {
    let copy = |name| std::fs::read(golden(name)).unwrap();
    Folder::new()
        .with("a.skct", copy("built-in.skct"))
        .with("a.json", copy("fills_expand.json"))
        .with("old", "precious")
}

#[track_caller]
fn assert_untouched(folder: &Folder, ran: &Ran) {
    assert_eq!(folder.names(), ["a.json", "a.skct", "old"], "{}", ran.err);
    assert!(folder.read("old") == b"precious" && !ran.err.contains("panic"), "{}", ran.err);
}

#[test]
fn a_signal_leaves_no_temporary_file_and_blames_no_driver() {
    for (signal, status) in [("INT", "130"), ("TERM", "143")] {
        let folder = folder();
        // With job control the signal reaches the whole group, as a terminal's does.
        let ran = folder.sh(&format!(
            "set -m; TMPDIR=$PWD skc crosscheck --device model --random 100000 --junit old &
            until compgen -G 'skc*/*.skct'; do kill -0 $! || exit 9; sleep .01; done
            kill -{signal} -- -$!; set +m; wait $!; echo status $?"
        ));
        assert!(
            ran.out.contains(&format!("status {status}")) && !ran.err.contains("driver"),
            "{}{}",
            ran.out,
            ran.err
        );
        assert_untouched(&folder, &ran);
    }
}

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    let folder = folder();
    for line in [
        "trace list a.skct",
        "run a.json --json",
        "replay a.skct --device model",
        "completions zsh",
        "--help",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.shell(&format!("skc {line}"));
        let status = command.stderr(writer.try_clone().unwrap()).stdout(writer).status().unwrap();
        assert!(status.success(), "{line}: {status}");
    }
}

#[test]
fn a_full_disk_keeps_the_earlier_file() {
    let folder = folder();
    for line in [
        "render -o old",
        "record -o old",
        "record -o new",
        "trace report a.skct -o old",
        "trace extract a.skct --launch 3 -o new.skct",
        "trace extract a.skct --launch 3 -o new.sim",
        "replay a.skct --device model --junit old",
        "replay a.skct --device model --chrome-trace old",
        "crosscheck --device model",
    ] {
        let ran = folder.sh(&format!("ulimit -f 1; TMPDIR=. skc {line}")).expect(2, "File too large");
        assert_untouched(&folder, &ran);
    }
    folder.sh("skc trace list a.skct >/dev/full").expect(2, "cannot write the result");
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = folder();
    for line in [
        "render old -o ./old",
        "record a.json -o a.json",
        "record --source prefix=old -o old",
        "trace report a.skct -o a.skct",
        "trace extract a.skct --launch 0 -o a.skct",
        "trace shrink a.skct --source prefix=old -o old",
        "replay . --report a.skct",
        "crosscheck --source prefix=old --junit old",
        "crosscheck --report new --junit ./new",
    ] {
        assert_untouched(&folder, &folder.sh(&format!("skc {line}")).expect(2, "would overwrite"));
    }
    folder.sh("ln -s a.json link; skc record a.json -o link").expect(2, "would overwrite");
}
