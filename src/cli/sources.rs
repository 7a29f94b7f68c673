//! Users' programs that stand in for kernels.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use skc::device::{Compiled, Program};
use skc::traces::Catalog;

use crate::files;
use crate::outcome::{Ended, Failure, Status};

#[derive(clap::Args)]
pub struct SourceOptions {
    /// Run FILE in place of a kernel: OpenCL C, SPIR-V (.spv) or a device binary (.bin)
    #[arg(long = "source", value_name = "KERNEL=FILE", value_parser = parse_source)]
    sources: Vec<(String, PathBuf)>,
    /// Build options for each --source
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, requires = "sources")]
    build_options: Option<String>,
}

fn parse_source(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.split_once('=').map(|(kernel, file)| (kernel.into(), file.into())).ok_or("expected KERNEL=FILE")
}

impl SourceOptions {
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn catalog(&self) -> Ended<Catalog> {
        let mut catalog = skc::catalog();
        for (kernel, path) in &self.sources {
            if catalog.stand_ins.iter().any(|(known, _)| known == kernel) {
                return Err(Failure::new(Status::NoVerdict, format!("--source names {kernel} twice")));
            }
            let (bytes, name) = (
                files::read(path, |bytes| Ok(bytes.to_vec()))?,
                Path::new(".").join(path).display().to_string(),
            );
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
            let beside =
                |header: &str| std::fs::read(path.with_file_name(header)).ok().map(|bytes| text(&bytes));
            let program = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
                Some("spv") => Program::compiled(&name, Compiled::Spirv(bytes)),
                Some("bin") => Program::compiled(&name, Compiled::Binary(bytes)),
                _ => skc::kernels::stand_in(&name, &text(&bytes), beside),
            };
            catalog.stand_ins.push((
                kernel.clone(),
                Arc::new(program.with_options(self.build_options.as_deref().unwrap_or(""))),
            ));
        }
        Ok(catalog)
    }
}
