//! Comparing two results of a user's launch.

use std::cell::LazyCell;

use skc_device::{Agreement, Array, Descriptor, Difference, Element, Outcome, ParameterKind, Value};

use crate::leeway::Trials;
use crate::{Port, general};

/// What the last rounding or two of an inexact result can do.
const LAST_BITS: u64 = 4;

/// Where two results come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origins {
    /// Both from the model, or from one device: nothing excuses a difference but the buffers' own rules.
    Same,
    /// From different devices.
    Different,
}

/// How two results relate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Accord {
    /// By each buffer's rule they agree.
    Agree,
    /// They differ, but both may be right, and the buffer has no rule to tell.
    Unsure(Difference),
    /// One is wrong.
    Differ(Difference),
}

/// Compares each [`Array`] by its [`Agreement`], given the arguments before the launch.
pub fn compare(
    kernel: &Descriptor,
    before: &Outcome,
    [expected, actual]: [&Outcome; 2],
    origins: Origins,
) -> Accord {
    let port = LazyCell::new(|| {
        Port::of(kernel).ok().filter(|port| port.loaded.is_inexact || port.loaded.sees_order)
    });
    let trials = LazyCell::new(|| port.as_ref().map(|port| (Trials::run(port, before), port.loaded)));
    let mut accord = Accord::Agree;
    for (at, parameter) in kernel.signature.parameters.iter().enumerate() {
        let (ParameterKind::Array(array), Value::Words(ours), Value::Words(theirs)) =
            (parameter.kind, expected.values[at], actual.values[at])
        else {
            continue;
        };
        if ours == theirs {
            continue;
        }
        // Bytes that do not make a whole element are compared as bytes.
        let element = if (array.bytes as usize).is_multiple_of(array.element.bytes()) {
            array.element
        } else {
            Element::Uchar
        };
        let [ours, theirs] = [ours, theirs].map(|words| {
            Vec::from_iter(element.bits_in(&bytemuck::cast_slice(words)[..array.bytes as usize]))
        });
        let first_beyond = |is_near: &dyn Fn(usize) -> bool| {
            (0..ours.len()).find(|&index| ours[index] != theirs[index] && !is_near(index))
        };
        let is_within =
            |index: usize, limit: u64| distance(element, ours[index], theirs[index]) <= limit.into();
        let mut is_sure = true;
        let wrong = match array.agreement {
            Agreement::Ignored => None,
            Agreement::Exact => first_beyond(&|_| false),
            Agreement::Ulp(limit) => first_beyond(&|index| is_within(index, limit.into())),
            Agreement::Unordered => first_unmatched(&ours, &theirs, 1),
            Agreement::UnorderedRecords(len) => first_unmatched(&ours, &theirs, len.max(1) as usize),
            Agreement::Portable => first_beyond(&|index| is_within(index, 0)).and_then(|first| {
                let Some((trials, loaded)) =
                    (origins == Origins::Different).then(|| trials.as_ref()).flatten()
                else {
                    return Some(first);
                };
                let leeway = trials.leeway(at, Array { element, ..array });
                is_sure = !leeway.is_chaotic;
                // Anything may come of another order, so being near is no sign of being right.
                if leeway.is_chaotic && loaded.sees_order {
                    return Some(first);
                }
                first_beyond(&|index| {
                    let gap = (element.number(ours[index]) - element.number(theirs[index])).abs();
                    let is_rounding = element.is_float()
                        && loaded.is_inexact
                        && (is_within(index, LAST_BITS) || gap < f32::MIN_POSITIVE.into());
                    is_within(index, 0) || is_rounding || (leeway.at(index) > 0.0 && gap <= leeway.at(index))
                })
            }),
        };
        let Some(index) = wrong else { continue };
        let [ours, theirs] = [ours[index], theirs[index]].map(|bits| show(element, bits));
        let detail = match array.agreement {
            Agreement::Unordered | Agreement::UnorderedRecords(_) => {
                format!("no expected entry is left for element {index}, which is {theirs}")
            }
            _ => format!("element {index} should be {ours}, but is {theirs}"),
        };
        let difference = Difference::new(&parameter.name, index * element.bytes() / 4, detail);
        if is_sure {
            return Accord::Differ(difference);
        }
        accord = if accord == Accord::Agree { Accord::Unsure(difference) } else { accord };
    }
    accord
}

fn show(element: Element, bits: u64) -> String {
    match element {
        _ if element.is_float() => format!("{} ({bits:#x})", general(element.number(bits))),
        _ => element.integer(bits).to_string(),
    }
}

/// How many representable numbers apart two are. All NaNs are alike, and so are both zeros.
fn distance(element: Element, a: u64, b: u64) -> u128 {
    let sign = 1 << (8 * element.bytes() - 1);
    let rank = |bits: u64| match bits & sign {
        _ if !element.is_float() => element.integer(bits),
        _ if element.number(bits).is_nan() => i128::MAX,
        0 => bits.into(),
        _ => -i128::from(bits - sign),
    };
    rank(a).abs_diff(rank(b))
}

/// The first element of a record of `theirs` that no record of `ours` is left for.
fn first_unmatched(ours: &[u64], theirs: &[u64], len: usize) -> Option<usize> {
    let [ours, theirs] =
        [ours, theirs].map(|elements| Vec::from_iter(elements.chunks(len).zip((0..).step_by(len))));
    skc_device::Comparison::unmatched(ours, theirs).map(|(.., first)| first)
}
