//! A launch that was cut out of a trace, in forms that other tools read.

use std::fmt::Write as _;
use std::io::Write;

use skc_device::opencl::{Profile, Subgroups, Target};
use skc_device::{Arg, Array, Element, Grid, ParameterKind, UNWRITTEN};
use skc_traces::Excerpt;

use crate::launch_file::{Argument, Stored};
use crate::{Error, Result};

/// Each argument before the launch, under its parameter's name.
fn arguments(excerpt: &Excerpt, form: &str) -> Result<Vec<(String, Argument)>> {
    let (launch, parameters) = (&excerpt.launch, &excerpt.kernel.signature.parameters);
    if launch.buffers().count() < launch.args.iter().filter_map(|arg| arg.buffer()).count() {
        return Error::invalid(format!(
            "{form} cannot bind one buffer to two arguments; extract a .skct instead"
        ));
    }
    let mut contents = excerpt.buffers.iter().map(|(buffer, _, patch)| {
        let mut words = vec![UNWRITTEN; buffer.words as usize];
        patch.apply(&mut words);
        words
    });
    let argument = |arg: &Arg| match *arg {
        Arg::Buffer(_) => Argument::Buffer(contents.next().unwrap_or_default()),
        Arg::Scalar(value) => Argument::Scalar(value),
    };
    Ok(parameters
        .iter()
        .map(|parameter| parameter.name.clone())
        .zip(launch.args.iter().map(argument))
        .collect())
}

/// Writes a [launch file](crate::launch_file), with the recorded results as the expected ones.
pub fn launch_json(excerpt: &Excerpt, out: impl Write) -> Result<()> {
    let (kernel, launch) = (excerpt.kernel.name(), &excerpt.launch);
    let is_linear = launch.grid == Grid::linear(launch.grid.group_count(), excerpt.kernel.signature.width);
    if crate::catalog().fitting(&excerpt.kernel, excerpt.preamble.layout_version).is_none() || !is_linear {
        return Error::invalid(format!(
            "a JSON launch runs one of today's built-in kernels, and this {kernel} is none; extract a .sim or a .skct instead"
        ));
    }
    let args = arguments(excerpt, "a JSON launch")?;
    let written = args.iter().zip(launch.patches()).filter(|(_, patch)| !patch.is_empty());
    let after = written.map(|((name, before), patch)| {
        let mut words = before.words().to_vec();
        patch.apply(&mut words);
        (name.clone(), Argument::Buffer(words))
    });
    // What an overflow leaves depends on the schedule.
    let after = (!launch.abandoned).then(|| after.collect());
    let stored = Stored {
        kernel: kernel.into(),
        work_size: launch.grid.group_count(),
        args: args.into_iter().collect(),
        after,
    };
    Ok(serde_json::to_writer(out, &stored).map_err(std::io::Error::from)?)
}

/// A launch for `oclgrind-kernel`.
#[derive(Clone, Debug)]
pub struct Sim {
    /// The `.sim` file, which dumps the buffers that the kernel may write.
    pub launch: String,
    /// The recorded source, set up for emulated subgroups.
    pub source: String,
}

/// `source_name` is the file that the source will be saved as. It can hold no space or `#`.
pub fn launch_sim(excerpt: &Excerpt, source_name: &str) -> Result<Sim> {
    let (kernel, grid) = (&excerpt.kernel, excerpt.launch.grid);
    if grid.offset != [0; 3] || kernel.program.compiled.is_some() {
        return Error::invalid("a .sim file has no global offset, and needs source; extract a .skct instead");
    }
    let is_token = |text: &str| !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c == '#');
    if let Some(text) = [source_name, &kernel.signature.entry].into_iter().find(|text| !is_token(text)) {
        return Error::invalid(format!("a .sim file cannot name {text:?}"));
    }
    let target = Target { subgroups: Subgroups::Emulated, profile: Profile::Exact, exact_floats: false };
    let (mut source, mut others) = (String::new(), Vec::new());
    for option in target.build_options(kernel, false).split_whitespace() {
        match option.strip_prefix("-D").map(|define| define.split_once('=').unwrap_or((define, "1"))) {
            Some((name, value)) => source += &format!("#define {name} {value}\n"),
            None => others.extend((option != "-cl-std=CL1.2").then(|| option.to_string())),
        }
    }
    let mut launch = if others.is_empty() {
        String::new()
    } else {
        format!("# ARGS: --build-options {}\n", others.join(" "))
    };
    let ([x, y, z], [width, height, depth]) = (grid.global_size(), grid.group_size);
    launch += &format!("{source_name}\n{}\n{x} {y} {z}\n{width} {height} {depth}\n", kernel.signature.entry);
    for ((_, argument), parameter) in
        arguments(excerpt, "a .sim file")?.iter().zip(&kernel.signature.parameters)
    {
        let words = if let Argument::Scalar(value) = argument {
            std::slice::from_ref(value)
        } else {
            argument.words()
        };
        let bytes = match parameter.kind {
            ParameterKind::Local { bytes } | ParameterKind::Array(Array { bytes: bytes @ 0, .. }) => {
                launch += &format!("\n<size={bytes}>\n");
                continue;
            }
            ParameterKind::Value { bytes } | ParameterKind::Array(Array { bytes, .. }) => {
                &bytemuck::cast_slice(words)[..bytes as usize]
            }
            _ => bytemuck::cast_slice(words),
        };
        // As integers, floats keep every bit.
        let (element, name) =
            if bytes.len() % 4 == 0 { (Element::Uint, "uint") } else { (Element::Uchar, "uchar") };
        let numbers = Vec::from_iter(element.bits_in(bytes));
        launch += &format!(
            "\n<size={} {name}{}",
            bytes.len(),
            if parameter.kind.is_writable() { " dump" } else { "" }
        );
        if let [first, rest @ ..] = &numbers[..]
            && rest.iter().all(|number| number == first)
        {
            launch += &format!(" fill={first}>\n");
            continue;
        }
        launch += ">\n";
        for (at, number) in numbers.iter().enumerate() {
            _ = write!(launch, "{number}{}", if at % 8 == 7 || at + 1 == numbers.len() { '\n' } else { ' ' });
        }
    }
    Ok(Sim { launch, source: source + &kernel.program.source })
}
