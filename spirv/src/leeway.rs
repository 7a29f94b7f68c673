//! How far a launch's results may vary from device to device, found by trying.
//!
//! No fixed tolerance would do: a difference of two near numbers is all rounding error, and a copied float has
//! none. So the launch is run again with its floats off by what OpenCL allows, and its atomics in other orders.

use skc_device::{Array, Outcome, Value};
use skc_sim::{Arg, Machine, Options};

use crate::Port;

/// A device may be this many times further off than any of the few trials was.
const MARGIN: f64 = 8.0;
/// Results that vary by this share of the largest one depend on more than rounding.
const CHAOS: f64 = 1e-2;

/// By trial and argument: the words that it left. The first is the model's plain run.
pub struct Trials(Vec<Vec<Vec<u32>>>);

impl Trials {
    /// A trial that fails is left out.
    pub fn run(port: &Port, before: &Outcome) -> Self {
        let trial = |(seed, kernel)| {
            let mut machine = Machine::new(if port.loaded.sees_order {
                Options::fast().seeded(seed)
            } else {
                Options::fast()
            });
            let mut args = Vec::new();
            for (at, value) in before.values.iter().enumerate() {
                args.push(match *value {
                    Value::Scalar(bits) => Arg::Scalar(bits),
                    Value::Words(words) => {
                        let is_same = |other: &Value| matches!(other, Value::Words(other) if std::ptr::eq(*other, words));
                        before.values[..at].iter().position(is_same).map_or_else(|| machine.upload(words).into(), |first| args[first])
                    }
                });
            }
            machine.launch(kernel, before.grid, &args).ok()?;
            Some(
                args.iter()
                    .map(|arg| {
                        if let Arg::Buffer(buffer) = *arg {
                            machine.read(buffer).to_vec()
                        } else {
                            Vec::new()
                        }
                    })
                    .collect(),
            )
        };
        Self(
            (0..)
                .zip([&port.loaded.kernel].into_iter().chain(port.rough_kernels()))
                .filter_map(trial)
                .collect(),
        )
    }

    pub fn leeway(&self, argument: usize, array: Array) -> Leeway {
        let (number, len) = (|bits| array.element.number(bits), array.bytes as usize / array.element.bytes());
        let plain = self.0.first().map_or(&[][..], |first| bytemuck::cast_slice(&first[argument]));
        let (expected, mut spreads) =
            (&Vec::from_iter(array.element.bits_in(plain).take(len)), vec![0.0; len]);
        for trial in &self.0 {
            let results = array.element.bits_in(bytemuck::cast_slice(&trial[argument]));
            for ((spread, &expected), result) in
                spreads.iter_mut().zip(expected).zip(results).filter(|((_, a), b)| *a != b)
            {
                let gap = (number(expected) - number(result)).abs();
                *spread = if number(expected).is_nan() == number(result).is_nan() {
                    gap.max(*spread)
                } else {
                    f64::INFINITY
                };
            }
        }
        let largest = expected
            .iter()
            .map(|&bits| number(bits).abs())
            .filter(|size| size.is_finite())
            .fold(0.0, f64::max);
        let mut varying = Vec::from_iter(spreads.iter().copied().filter(|&spread| spread > 0.0));
        varying.sort_unstable_by(f64::total_cmp);
        let is_chaotic =
            varying.last().is_some_and(|&widest| !array.element.is_float() || widest > CHAOS * largest);
        let usual =
            if array.element.is_float() && !varying.is_empty() { varying[varying.len() / 2] } else { 0.0 };
        Leeway { spreads, usual, is_chaotic, margin: if array.element.is_float() { MARGIN } else { 1.0 } }
    }
}

/// How one buffer varied.
pub struct Leeway {
    spreads: Vec<f64>,
    /// What an element that happened not to vary might have.
    usual: f64,
    margin: f64,
    /// Whether the trials cannot bound it: a branch or an integer depends on what varies.
    pub is_chaotic: bool,
}

impl Leeway {
    /// How far an element may be from the model's.
    pub fn at(&self, element: usize) -> f64 {
        self.margin * self.spreads[element].max(self.usual)
    }
}
