//! Small kernels with one set of arguments.

use skc_sim::{Error, Finding, Global, Grid, Input, Kernel, Level, Local, Machine, Options, arguments};

arguments! {
    pub struct Args {
        input: Input<u32>,
        out: Global<u32>,
        shared: Local<u32, 64>,
    }
}

/// A kernel of this width with a closure's syntax.
macro_rules! test_kernel {
    ($width:literal, |$sg:ident, $args:ident| $body:block) => {{
        use $crate::harness::Args;
        #[inline(always)]
        fn body<M: skc_sim::Mode>($sg: skc_sim::Subgroup<M, $width>, $args: Args) $body
        skc_sim::kernel!(body, Args, width = $width)
    }};
}

/// Both modes, at the host's best and at its lowest vector level.
pub fn modes() -> impl Iterator<Item = Options> {
    let levels = |options| [Level::new(), Level::baseline()].map(|vectors| Options { vectors, ..options });
    [Options::fast(), Options::checked()].into_iter().flat_map(levels)
}

/// Runs a kernel with `out` starting as zeros, and returns `out`.
pub fn try_run(
    options: Options,
    kernel: &Kernel,
    grid: Grid,
    input: &[u32],
    out: usize,
) -> Result<Vec<u32>, Error> {
    let mut machine = Machine::new(options);
    let (input, out) = (machine.upload(input), machine.upload(&vec![0u32; out]));
    machine.launch(kernel, grid, &[input.into(), out.into()])?;
    Ok(machine.read(out).to_vec())
}

/// Runs a kernel that must be clean, and give the same in every mode.
#[track_caller]
pub fn run(kernel: &Kernel, grid: Grid, input: &[u32], out: usize) -> Vec<u32> {
    let mut results: Vec<_> =
        modes().map(|options| try_run(options, kernel, grid, input, out).unwrap()).collect();
    results.dedup();
    assert_eq!(results.len(), 1, "the modes disagree: {results:?}");
    results.remove(0)
}

/// The single finding of a kernel over 64 words of input, each its own index, and 64 of output.
#[track_caller]
pub fn finding(options: Options, kernel: &Kernel, grid: Grid) -> Finding {
    match try_run(options, kernel, grid, &Vec::from_iter(0..64), 64) {
        Err(Error::Findings(mut findings)) if findings.len() == 1 => findings.remove(0),
        other => panic!("expected one finding: {other:#?}"),
    }
}

#[track_caller]
pub fn assert_clean(kernel: &Kernel, grid: Grid) {
    for options in [Options::checked(), Options::checked().seeded(3)] {
        try_run(options, kernel, grid, &Vec::from_iter(0..64), 64).unwrap();
    }
}

/// Asserts a finding's kind and lane, and that its line is the one marked with `// marker` in `source`.
#[track_caller]
pub fn assert_at(finding: &Finding, kind: skc_sim::Kind, lane: u32, source: &str, marker: &str) {
    let line = source.lines().position(|line| line.ends_with(&format!("// {marker}"))).unwrap() as u32 + 1;
    assert_eq!(
        (finding.kind, finding.at.lane, finding.at.site.map(|site| site.line)),
        (kind, lane, Some(line)),
        "{finding}"
    );
}
