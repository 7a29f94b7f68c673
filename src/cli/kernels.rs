//! `skc kernels`

use serde_json::{Value, json};
use skc::device::{Descriptor, Shaper};

use crate::devices::{DeviceOptions, MODEL, Opened};
use crate::failure::{Ended, Failure};
use crate::outcome::Status;
use crate::sources::SourceOptions;
use crate::{progress, table};

#[derive(clap::Args)]
pub struct Args {
    /// Compile each twin for Skylake with ocloc, and fail on a spill or a broken limit
    #[arg(long)]
    gen9: bool,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    sources: SourceOptions,
}

pub fn run(args: &Args) -> Ended {
    args.device.isolating("building the kernels", || list(args))
}

fn list(args: &Args) -> Ended {
    let (catalog, mut opened) =
        (args.sources.catalog()?, args.device.open(MODEL, skc::sim::Options::checked())?);
    if let Some((name, _)) = catalog.stand_ins.iter().find(|(name, _)| skc::kernels::find(name).is_none()) {
        return Err(Failure::refusal(format!("there is no kernel named {name}")));
    }
    if !args.sources.is_empty() && !args.gen9 {
        opened.require_opencl("--source")?;
    }
    let (mut kernels, mut broken) = (Vec::new(), String::new());
    for own in &catalog.kernels {
        progress::count(kernels.len() as u64, catalog.kernels.len() as u64);
        let kernel = catalog.with_stand_in(own).unwrap_or_else(|| Descriptor::clone(own));
        let figures = match &mut opened {
            _ if args.gen9 => {
                let budget = skc::gen9::budget(&kernel)?;
                broken.extend(
                    budget
                        .broken
                        .iter()
                        .map(|limit| format!("{} breaks Gen9's budget: {limit}\n", kernel.name())),
                );
                json!(budget)
            }
            Opened::OpenCl(device) => json!(device.resources(&kernel)?),
            Opened::Model(_) => json!({ "local_bytes": own.port.map(|port| port.local_bytes()) }),
        };
        let grid = match kernel.shaper {
            Shaper::PerSubgroup => "a subgroup a unit".into(),
            Shaper::PerLane => "a lane a unit".into(),
            Shaper::Chunks(units) => format!("a subgroup for {units} units"),
        };
        let mut row = json!({ "kernel": kernel.name(), "program": kernel.program.name, "width": kernel.signature.width, "grid": grid });
        figures.as_object().into_iter().flatten().for_each(|(name, value)| row[name] = value.clone());
        kernels.push(row);
    }
    let cells = |row: &Value, cell: fn((&String, &Value)) -> String| {
        row.as_object().into_iter().flatten().filter(|(_, value)| !value.is_array()).map(cell).collect()
    };
    let mut rows = vec![cells(&kernels[0], |(name, _)| name.replace('_', " "))];
    rows.extend(kernels.iter().map(|row| {
        cells(row, |(_, value)| {
            value.as_str().map_or_else(|| value.to_string().replace("null", "-"), String::from)
        })
    }));
    let outcome = opened.outcome(if broken.is_empty() { Status::Passed } else { Status::Failed });
    Ok(outcome.with("kernels", kernels).with_text(table::aligned(&rows) + &broken))
}
