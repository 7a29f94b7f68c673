//! What launches of users' own kernels have in common.

use std::path::Path;
use std::sync::Arc;

use skc_device::{
    Array, BuildOptions, Descriptor, Element, Grid, MAX_BUFFER_WORDS, Parameter, ParameterKind, Permits,
    Program, Shaper, Signature, UNWRITTEN,
};
use skc_spirv::{Declared, Interface, Module, Takes};

use super::source::{self, Includes};
use super::{Argument, LaunchFile, Settings, Start};
use crate::{Error, Result};

/// What Intel's compiler picks for most kernels.
const DEFAULT_WIDTH: u32 = 16;
pub const MAX_BYTES: usize = 4 * MAX_BUFFER_WORDS;

/// A compiled kernel that is being given its arguments.
pub struct Draft {
    pub interface: Interface,
    name: String,
    program: Program,
    settings: Settings,
    parameters: Vec<Parameter>,
    before: Vec<Argument>,
    starts: Vec<Start>,
}

/// What a file gives for one parameter.
pub enum Given {
    /// So many bytes, in words.
    Words(usize, Vec<u32>),
    /// So many bytes that nothing has written.
    Unset(usize),
    /// The buffer of this earlier argument.
    Same(usize),
}

impl Given {
    pub fn bytes(bytes: &[u8]) -> Self {
        Self::Words(bytes.len(), words_of(bytes))
    }
}

/// The last word is filled up as a new buffer's is.
pub fn words_of(bytes: &[u8]) -> Vec<u32> {
    let mut words = vec![UNWRITTEN; bytes.len().div_ceil(4)];
    bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
    words
}

impl Draft {
    /// The program that results stands alone: its includes and definitions are in its text.
    pub fn new(
        file: &Path,
        kernel: &str,
        options: &BuildOptions,
        includes: Includes,
        settings: Settings,
    ) -> Result<Self> {
        let mut program = source::read(file, options, includes)?.with_options(&options.flags.join(" "));
        let width = settings.subgroup_size.unwrap_or(DEFAULT_WIDTH);
        if program.compiled.is_none() {
            program.source.insert_str(0, &options.definitions);
            program.module =
                Some(skc_spirv::compile_for(&program, kernel, width).map_err(skc_device::Error::from)?);
        }
        let module =
            skc_spirv::module_of(&program, "").and_then(|module| Module::parse(&module)?.interface(kernel));
        let interface = module.map_err(skc_device::Error::from)?;
        let is_parameter =
            |name: &&String| interface.parameters.iter().any(|declared| declared.name == **name);
        if let Some(name) =
            settings.compare.keys().chain(settings.types.keys()).find(|name| !is_parameter(name))
        {
            return Error::invalid(format!("the TOML file names {name}, which is no parameter of {kernel}"));
        }
        Ok(Self {
            interface,
            name: kernel.into(),
            program,
            settings,
            parameters: Vec::new(),
            before: Vec::new(),
            starts: Vec::new(),
        })
    }

    /// The type of a parameter's numbers, if the TOML file or the kernel says.
    pub fn element_of(&self, declared: &Declared) -> Option<Element> {
        self.settings.types.get(&declared.name).copied().or(declared.element)
    }

    /// Supplies the next parameter.
    pub fn give(&mut self, given: Given, element: Element, permits: Permits) -> Result<()> {
        let Declared { name, takes, .. } = &self.interface.parameters[self.parameters.len()];
        let (len, words, start) = match given {
            Given::Same(first) => {
                let (parameter, argument) =
                    (Parameter { name: name.clone(), ..self.parameters[first] }, self.before[first].clone());
                self.push(parameter, argument, Start::Same(first));
                return Ok(());
            }
            Given::Words(len, words) => (len, words, Start::Given),
            Given::Unset(len) if *takes == Takes::Local => (len, Vec::new(), Start::Marked),
            Given::Unset(len) => (len, vec![UNWRITTEN; len.div_ceil(4)], Start::Marked),
        };
        let bytes = u32::try_from(len)
            .map_err(|_| Error::Invalid(format!("{name} is larger than {MAX_BYTES} bytes")))?;
        let agreement = self.settings.compare.get(name).copied().unwrap_or_default();
        let (kind, argument) = match takes {
            Takes::Local => (ParameterKind::Local { bytes }, Argument::Scalar(0)),
            Takes::Value if bytes == 4 => (ParameterKind::Scalar, Argument::Scalar(words[0])),
            Takes::Value => (ParameterKind::Value { bytes }, Argument::Buffer(words)),
            Takes::Global | Takes::Constant => {
                let argument = if bytes == 0 { Argument::Scalar(0) } else { Argument::Buffer(words) };
                (ParameterKind::Array(Array { element, bytes, permits, agreement }), argument)
            }
        };
        self.push(Parameter { name: name.clone(), kind }, argument, start);
        Ok(())
    }

    fn push(&mut self, parameter: Parameter, argument: Argument, start: Start) {
        self.parameters.push(parameter);
        self.before.push(argument);
        self.starts.push(start);
    }

    pub fn finish(self, grid: Grid) -> Result<LaunchFile> {
        let Self { interface, name, program, settings, parameters, before, starts } = self;
        let (global, local) = (grid.global_size(), grid.group_size);
        let allows_ragged = program.compiled.is_some()
            || ["CL2.0", "CL3.0"].iter().any(|version| program.options.contains(version));
        match interface.group_size {
            _ if global.contains(&0) || local.contains(&0) => {
                return Error::invalid("a global or local size is 0");
            }
            _ if grid.missing != [0; 3] && !allows_ragged => {
                return Error::invalid(format!(
                    "the local size {local:?} does not divide the global size {global:?}, which needs -cl-std=CL2.0"
                ));
            }
            Some(required) if required != local => {
                return Error::invalid(format!("{name} requires the local size {required:?}, not {local:?}"));
            }
            _ => {}
        }
        let width = settings.subgroup_size.or(interface.width).unwrap_or(DEFAULT_WIDTH);
        let names = parameters.iter().map(|parameter| parameter.name.clone()).collect();
        let signature =
            Signature { entry: name.clone(), name, width, waits: false, parameters, status: None };
        let kernel = Descriptor {
            signature,
            port: None,
            program: program.into(),
            shaper: Shaper::PerSubgroup,
            meaning: None,
        };
        Ok(LaunchFile {
            kernel: Arc::new(kernel),
            grid,
            names,
            before,
            expected: None,
            dumps: Vec::new(),
            settings,
            starts,
        })
    }
}
