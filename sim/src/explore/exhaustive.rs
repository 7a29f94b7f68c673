//! A depth-first walk through every sequence of choices.

use super::Explored;
use crate::{Machine, Schedule};

pub fn search<F>(
    limit: u64,
    machine: impl Fn(Schedule) -> Machine,
    attempt: impl Fn(&mut Machine) -> Result<(), F>,
) -> Result<Explored, F> {
    let mut number = 0;
    for schedules in 1..=limit {
        let mut machine = machine(Schedule::Numbered(number));
        attempt(&mut machine)?;
        let choices = machine.scheduler().choices();
        if choices
            .iter()
            .try_fold(1u128, |product, &(_, options)| product.checked_mul(options.into()))
            .is_none()
        {
            return Ok(Explored { schedules, complete: false });
        }
        // The last choice that has another option takes it, and all later ones start again from 0.
        let Some(last) = choices.iter().rposition(|&(choice, options)| choice + 1 < options) else {
            return Ok(Explored { schedules, complete: true });
        };
        let digit =
            |rest: u128, &(choice, options): &(u32, u32)| rest * u128::from(options) + u128::from(choice);
        number = choices[..last].iter().rfold(u128::from(choices[last].0 + 1), digit);
    }
    Ok(Explored { schedules: limit, complete: false })
}
