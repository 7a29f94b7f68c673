//! Known answers for collectives, atomics and floats, so that a verdict can blame a driver and not a kernel.

use std::sync::Arc;

use serde::Serialize;

use crate::opencl::Subgroups;
use crate::{
    Command, Descriptor, Device, Error, Grid, Launch, OpenCl, Parameter, ParameterKind, Program, Result,
    Shaper, Signature,
};

/// A multiple of no warp, so that packed subgroups need their second launch.
const SUBGROUPS: usize = 37;
const CASE_WORDS: usize = 16;

/// What depends on a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reliance {
    /// Every kernel.
    Kernels,
    /// Results that are the model's, bit for bit.
    ExactFloats,
    /// Nothing of skc's: its kernels avoid this shape.
    Avoided,
}

/// The result of one case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Case {
    /// What it tries.
    pub name: String,
    /// What depends on it.
    pub reliance: Reliance,
    /// The first wrong answer, if there is one.
    pub failure: Option<String>,
}

/// The answer for a lane, from its subgroup's number, its own number and the subgroup's values.
type Answer = fn(usize, usize, &[u32]) -> u32;

fn sum(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, &value| sum.wrapping_add(value))
}

fn max(values: &[u32]) -> u32 {
    values.iter().fold(0, |max, &value| max.max(value))
}

fn sum_over_trips(last_trip: usize, lane: usize) -> u32 {
    ((0..=last_trip).sum::<usize>() * (lane + 1)) as u32
}

fn float(value: u32, compute: fn(f32, f32, f32) -> f32) -> u32 {
    let [a, b, denormal] =
        [value >> 9 | 0x3F80_0000, value.wrapping_mul(3) >> 9 | 0x4100_0000, value >> 10].map(f32::from_bits);
    compute(a, b, denormal).to_bits()
}

const RELIED_ON: [(&str, Answer); 14] = [
    ("broadcast", |subgroup, _, all| all[subgroup % all.len()]),
    ("shuffle", |_, lane, all| all[all[lane] as usize % all.len()]),
    ("add scan", |_, lane, all| sum(&all[..=lane])),
    ("max scan", |_, lane, all| max(&all[..=lane])),
    ("ballot", |_, _, all| all.iter().rfold(0, |bits, value| bits << 1 | value & 1)),
    ("any", |_, _, all| all.iter().any(|value| value % 16 == 0).into()),
    ("local atomics between barriers", |_, lane, all| {
        all.iter().filter(|&&value| value as usize % 4 == lane % 4).count() as u32
    }),
    ("global atomics", |_, _, _| 5),
    ("loops left early", |subgroup, lane, _| sum_over_trips(subgroup % 5, lane)),
    ("groups that skip a collective", |subgroup, lane, all| all[if subgroup % 3 == 0 { 1 } else { lane }]),
    ("division", |_, lane, all| float(all[lane], |a, b, _| a / b)),
    ("square root", |_, lane, all| float(all[lane], |_, b, _| b.sqrt())),
    ("no contraction", |_, lane, all| float(all[lane], |a, b, _| a * b - b)),
    ("denormals", |_, lane, all| float(all[lane], |a, _, denormal| denormal * a)),
];
const FIRST_FLOAT_CASE: usize = 10;

/// Each with its kernel and its work-group size.
const AVOIDED: [(&str, &str, usize, Answer); 6] = [
    ("64-bit broadcast", "broadcast_64", 8, |_, _, all| all[3]),
    ("shuffled 16-bit value in a branch", "shuffle_16", 8, |_, lane, all| 1 + (all[7 - lane] >> 15 & 1)),
    ("shuffle_up into its other operand", "shuffle_up", 8, |_, lane, all| {
        if lane < 2 { !all[lane + 6] } else { all[lane - 2] }
    }),
    ("group narrower than the subgroup", "narrow_group", 4, |_, _, all| sum(all)),
    ("subgroups with different trip counts", "uneven_loops", 32, |subgroup, lane, _| {
        sum_over_trips(subgroup % 4, lane)
    }),
    ("subgroups at different collectives", "different_collectives", 32, |subgroup, _, all| {
        if subgroup % 2 == 0 { all[1] } else { max(all) }
    }),
];

fn inputs(count: usize) -> Vec<u32> {
    (1..=count as u32)
        .map(|item| item.wrapping_mul(0x9E37_79B9).rotate_left(13).wrapping_mul(0x85EB_CA6B))
        .collect()
}

fn first_wrong(input: &[u32], width: usize, answer: Answer, found: impl Fn(usize) -> u32) -> Option<String> {
    let expected = |item: usize| answer(item / width, item % width, &input[item / width * width..][..width]);
    let item = (0..input.len()).find(|&item| found(item) != expected(item))?;
    Some(format!("work-item {item} got {:#x} instead of {:#x}", found(item), expected(item)))
}

/// Runs a kernel whose arguments are all buffers, and returns them afterwards.
fn run<const N: usize>(
    device: &mut OpenCl,
    program: &Arc<Program>,
    (entry, width): (&str, u32),
    grid: Grid,
    mut buffers: [Vec<u32>; N],
) -> Result<[Vec<u32>; N]> {
    let parameters = vec![Parameter { name: "data".into(), kind: ParameterKind::Output }; N];
    let signature = Signature {
        name: "the self-test".into(),
        entry: entry.into(),
        width,
        waits: false,
        parameters,
        status: None,
    };
    let kernel = Arc::new(Descriptor {
        signature,
        port: None,
        program: program.into(),
        shaper: Shaper::PerSubgroup,
        meaning: None,
    });
    let (queue, mut handles) = (device.create_queue()?, Vec::new());
    for words in &buffers {
        handles.push(device.create_buffer("data", words.len() as u32)?);
        device.enqueue(queue, Command::upload(handles[handles.len() - 1], words.clone()), &[])?;
    }
    device.run_packed(&Launch {
        kernel,
        grid,
        args: handles.iter().map(|&buffer| buffer.into()).collect(),
    })?;
    for (buffer, words) in handles.into_iter().zip(&mut buffers) {
        device.read(queue, buffer, 0, words)?;
        device.release_buffer(buffer)?;
    }
    device.release_queue(queue).map(|()| buffers)
}

/// Tries what skc's kernels rely on, at widths 8 and 16, with subgroups as the device was opened.
pub fn relied_on(device: &mut OpenCl) -> Result<Vec<Case>> {
    let program = Arc::new(Program::new("relied_on.cl", include_str!("relied_on.cl"), &[]));
    let mut cases = Vec::new();
    for width in [8, 16] {
        let (items, grid) = (SUBGROUPS * width, Grid::linear(SUBGROUPS as u32, width as u32));
        let buffers = [inputs(items), vec![0; items * CASE_WORDS], vec![5; 1 + items]];
        let [input, out, counters] =
            match run(device, &program, ("skc_kernel_self_test", width as u32), grid, buffers) {
                Err(Error::Build { log, .. }) => {
                    let name = format!("building the collectives, width {width}");
                    return Ok(vec![Case {
                        name,
                        reliance: Reliance::Kernels,
                        failure: Some(log.trim().into()),
                    }]);
                }
                result => result?,
            };
        for (at, (name, answer)) in RELIED_ON.into_iter().enumerate() {
            let reliance = if at < FIRST_FLOAT_CASE { Reliance::Kernels } else { Reliance::ExactFloats };
            let failure = first_wrong(&input, width, answer, |item| out[item * CASE_WORDS + at]);
            cases.push(Case { name: format!("{name}, width {width}"), reliance, failure });
        }
        let failure = (counters[0] != 5 + items as u32)
            .then(|| format!("{items} adds came to {}", counters[0].wrapping_sub(5)));
        cases.push(Case {
            name: format!("contended atomics, width {width}"),
            reliance: Reliance::Kernels,
            failure,
        });
    }
    Ok(cases)
}

/// Tries shapes of native subgroups that drivers have got wrong, and that users' kernels may have.
pub fn avoided(device: &mut OpenCl) -> Result<Vec<Case>> {
    if device.subgroups() != Subgroups::Native {
        return Ok(Vec::new());
    }
    let program = Program::new("avoided.cl", include_str!("avoided.cl"), &[]);
    let case = |(name, entry, group, answer): (&str, &str, usize, Answer)| {
        let program = Arc::new(program.clone().with_options(&format!("-D{}", entry.to_uppercase())));
        let (grid, buffers) = (Grid::linear(5, group as u32), [inputs(5 * group), vec![0; 5 * group]]);
        let failure = match run(device, &program, (entry, 8), grid, buffers) {
            Ok([input, out]) => first_wrong(&input, group.min(8), answer, |item| out[item]),
            Err(Error::Build { .. }) => Some("it does not build".into()),
            Err(error) => return Err(error),
        };
        Ok(Case { name: name.into(), reliance: Reliance::Avoided, failure })
    };
    AVOIDED.into_iter().map(case).collect()
}
