//! `skc trace diff`

use std::path::PathBuf;

use skc::{inspect, traces};

use crate::devices::MODEL;
use crate::failure::Ended;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    first: PathBuf,
    second: PathBuf,
}

pub fn run(args: &Args) -> Ended {
    // Checked one by one, so that damage is blamed on the right file.
    let open = |path| super::read(path, traces::verify).and_then(|_| super::read(path, Ok::<_, skc::Error>));
    let mut referee = skc_spirv::model(skc::sim::Options::checked());
    let mut diff = traces::diff([open(&args.first)?, open(&args.second)?], &mut referee, &skc::catalog())?;
    if let Some(mismatch) = diff.first_mismatch.as_mut().filter(|mismatch| !mismatch.buffer.is_empty()) {
        let word = mismatch.word as u64;
        let view = inspect::View::Buffer(mismatch.buffer.clone(), Some(word..word + 1));
        let query = inspect::Query { launch: mismatch.launch, before: false, view, limit: 1 };
        let arguments =
            inspect::show(open(&args.first)?, &query).into_iter().flat_map(|shown| shown.arguments);
        let field = arguments.flat_map(|argument| argument.words).find_map(|word| word.field);
        mismatch.field = field.unwrap_or(mismatch.field.clone());
    }
    let how = if diff.identical { "are identical" } else { "mean the same" };
    let mut text = format!("{} launches {how}\n", diff.agreeing);
    text.extend(diff.first_mismatch.iter().map(|mismatch| format!("first mismatch: {mismatch}\n")));
    text.extend(diff.doubt.iter().map(|doubt| format!("{doubt}\n")));
    Ok(Outcome::new(diff.verdict(), Some(MODEL)).with_all(&diff).with_text(text).with_verdict_line())
}
