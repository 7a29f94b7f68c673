//! A SPIR-V module, whose kernel `k` is loaded and run.
#![no_main]

use std::sync::Arc;

use skc::device::{
    Arg, Command, Compiled, Descriptor, Device, Grid, Launch, Parameter, ParameterKind, Program, Result,
    Shaper, Signature,
};
use skc_spirv::{Declared, Module, Takes};

const WORDS: u32 = 64;

fn run(bytes: &[u8]) -> Result<()> {
    let module = Module::parse(bytes)?;
    let interface = module.interface("k")?;
    let parameter = |Declared { name, takes, bytes, .. }: Declared| {
        let kind = match takes {
            Takes::Global | Takes::Constant => ParameterKind::Output,
            Takes::Local => ParameterKind::Local { bytes: 4 * WORDS },
            Takes::Value if bytes == 4 => ParameterKind::Scalar,
            Takes::Value => ParameterKind::Value { bytes },
        };
        Parameter { name, kind }
    };
    let signature = Signature {
        name: "k".into(),
        entry: "k".into(),
        width: interface.width.unwrap_or(8),
        waits: false,
        parameters: interface.parameters.into_iter().map(parameter).collect(),
        status: None,
    };
    let program = Arc::new(Program::compiled("k.spv", Compiled::Spirv(bytes.into())));
    let port = Some(module.load(&signature, &program)?.kernel);

    let (mut model, mut args) = (skc_fuzz::model(), Vec::new());
    let queue = model.create_queue()?;
    for Parameter { name, kind } in &signature.parameters {
        args.push(if kind.takes_buffer() {
            let buffer = model.create_buffer(name, WORDS)?;
            model.enqueue(queue, Command::upload(buffer, (0..WORDS).collect()), &[])?;
            buffer.into()
        } else {
            Arg::Scalar(3)
        });
    }
    let kernel = Arc::new(Descriptor {
        signature,
        port,
        program: (&program).into(),
        shaper: Shaper::PerSubgroup,
        meaning: None,
    });
    let size = interface.group_size.unwrap_or([12, 1, 1]);
    model.observe(&Launch { kernel, grid: Grid::new(size, size), args }, None).map(drop)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(run(bytes).map_err(|error| error.to_string())));
