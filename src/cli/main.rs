//! The `skc` command.

mod batch;
mod crosscheck;
mod device_list;
mod devices;
mod drawing;
mod explore;
mod failure;
mod files;
mod findings;
mod kernels;
mod launch;
mod memory;
mod options;
mod outcome;
mod page;
mod progress;
mod record;
mod render;
mod replay;
mod run;
mod scratch;
mod self_test;
mod sources;
mod stats;
mod table;
mod trace;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Runs Skia Compute's kernels on a model of Intel's Gen9 GPU, and checks real OpenCL devices against it.
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  skc crosscheck                                  Try the best device on the built-in drawing
  skc crosscheck drawings/ --junit junit.xml      Check a GPU in CI
  skc record tiger.svg -o tiger.skct              Record here ...
  skc replay tiger.skct --report report.html      ... and replay where the GPU is
  skc trace show tiger.skct --launch 17           Look at a launch
  skc run launch.sim                              Check your own OpenCL C on the model

Exit status: 0 passed; 1 a finding or mismatch; 2 bad input or no verdict; 3 no such device, or it failed."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object instead of text
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Draw on the checked model while recording, replay on a device, and let the device draw alone
    Crosscheck(crosscheck::Args),
    /// Draw a picture
    Render(render::Args),
    /// Write a trace of a drawing or a launch
    Record(record::Args),
    /// Replay a trace on a device, and compare every launch
    Replay(replay::Args),
    /// Run one launch: a JSON file, an Oclgrind .sim file or an Intercept Layer capture
    Run(run::Args),
    /// Run a drawing or launch under many schedules, and print the command that repeats a failure
    Explore(explore::Args),
    /// Look into a trace
    #[command(subcommand)]
    Trace(trace::Command),
    /// List the devices that --device can name, and test their drivers
    Devices(devices::DeviceOptions),
    /// List the kernels, with what they take on a device or on Gen9
    Kernels(kernels::Args),
    /// Print a script that completes commands and options in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    std::sync::LazyLock::force(&worker::ENVIRONMENT);
    let Cli { command, json } = Cli::parse();
    scratch::remove_on_signals();
    progress::doing("working");
    let result = match command {
        Command::Crosscheck(args) => crosscheck::run(&args),
        Command::Render(args) => render::run(&args),
        Command::Record(args) => record::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Explore(args) => explore::run(&args),
        Command::Trace(command) => trace::run(&command),
        Command::Devices(options) => device_list::run(&options),
        Command::Kernels(args) => kernels::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "skc", &mut script);
            Ok(outcome::Outcome::without_verdict().with_text(String::from_utf8_lossy_owned(script)))
        }
    };
    result.unwrap_or_else(outcome::Outcome::from).print(json)
}
