//! Users' programs that stand in for kernels.

use std::borrow::BorrowMut;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skc::device::{BuildOptions, Model};
use skc::launch_file::LaunchFile;
use skc::launch_file::source::{self, Includes};
use skc::sim::Machine;
use skc::traces::Catalog;

use crate::devices::Opened;
use crate::failure::{Ended, Failure};
use crate::launch::LaunchOptions;

#[derive(clap::Args)]
pub struct SourceOptions {
    /// Run FILE in place of a kernel: OpenCL C, SPIR-V (.spv) or a device binary (.bin)
    #[arg(long = "source", value_name = "KERNEL=FILE", value_parser = parse_source)]
    sources: Vec<(String, PathBuf)>,
    /// Build options for each --source, or for a launch's own source
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    pub build_options: Option<String>,
    /// On the model, run our kernels' OpenCL C instead of their Rust ports
    #[arg(long)]
    twins: bool,
}

fn parse_source(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.split_once('=').map(|(kernel, file)| (kernel.into(), file.into())).ok_or("expected KERNEL=FILE")
}

impl SourceOptions {
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().map(|(_, path)| path.as_path())
    }

    /// A model that runs the OpenCL C that these options ask for.
    pub fn model<M: BorrowMut<Machine>>(&self, machine: M) -> Model<M> {
        let mut model = Model::on(machine);
        self.set_up(&mut model);
        model
    }

    fn set_up<M: BorrowMut<Machine>>(&self, model: &mut Model<M>) {
        model.set_porter(if self.twins { skc_spirv::source } else { skc_spirv::port_or_source });
    }

    /// The same for a device that may be the model. Any other runs OpenCL C anyway.
    pub fn apply(&self, opened: &mut Opened) {
        if let Opened::Model(model) = opened {
            self.set_up(model);
        }
    }

    pub fn catalog(&self) -> Ended<Catalog> {
        let (mut catalog, options) = (skc::catalog(), self.build_options.as_deref().unwrap_or(""));
        if self.sources.is_empty() && self.build_options.is_some() {
            return Err(Failure::refusal("--build-options needs a --source, or a launch with its own"));
        }
        // Options that we do not know are for the device to judge, and then so are the includes.
        let parsed = BuildOptions::parse(options).unwrap_or_default();
        for (kernel, path) in &self.sources {
            if catalog.stand_ins.iter().any(|(known, _)| known == kernel) {
                return Err(Failure::refusal(format!("--source names {kernel} twice")));
            }
            let program = source::read(&Path::new(".").join(path), &parsed, Includes::Anywhere)?;
            catalog.stand_ins.push((kernel.clone(), Arc::new(program.with_options(options))));
        }
        Ok(catalog)
    }

    /// Reads a launch. A stand-in takes the place of its kernel's program.
    pub fn launch(&self, path: &Path, options: &LaunchOptions) -> Ended<LaunchFile> {
        let mut launch = options.open(path, self.build_options.as_deref().filter(|_| self.is_empty()))?;
        if !self.is_empty() {
            let catalog = self.catalog()?;
            catalog.refuse_unused("launch", |name| name == launch.kernel.name())?;
            launch.kernel = catalog.with_stand_in(&launch.kernel).map_or(launch.kernel, Arc::new);
        }
        Ok(launch)
    }
}
