//! OpenCL's build options, sorted by what they do.

use std::path::PathBuf;

/// Options of the specification that neither name a file nor load anything into the compiler.
const PLAIN: &str = "-g -w -Werror -cl-opt-disable -cl-mad-enable -cl-no-signed-zeros -cl-denorms-are-zero \
    -cl-finite-math-only -cl-fast-relaxed-math -cl-unsafe-math-optimizations -cl-single-precision-constant \
    -cl-fp32-correctly-rounded-divide-sqrt -cl-strict-aliasing -cl-uniform-work-group-size -cl-kernel-arg-info \
    -cl-std=CL1.0 -cl-std=CL1.1 -cl-std=CL1.2 -cl-std=CL2.0 -cl-std=CL3.0";
/// How options start that only tune one vendor's code, or its warnings.
const TUNING: [&str; 7] = ["-O", "-g", "-Wno-", "-cl-no-subgroup-ifp", "-cl-intel-", "-cl-nv-", "-ze-"];

/// The string that `clBuildProgram` takes, in parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildOptions {
    /// From `-I`.
    pub folders: Vec<PathBuf>,
    /// From `-D` and `-U`, as lines of source.
    pub definitions: String,
    /// The specification's other options.
    pub flags: Vec<String>,
}

impl BuildOptions {
    /// Whether an option is safe to hand to any driver, whoever chose it.
    pub fn is_harmless(option: &str) -> bool {
        let is_word = |text: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_=.".contains(c))
        };
        PLAIN.split(' ').any(|plain| plain == option) || option.strip_prefix("-D").is_some_and(is_word)
    }

    /// Drops a vendor's tuning options, and refuses unknown ones.
    pub fn parse(text: &str) -> Result<Self, String> {
        let words = shlex::split(text).ok_or("the build options have an unclosed quote")?;
        let (mut words, mut options) = (words.into_iter(), Self::default());
        while let Some(word) = words.next() {
            let mut value = || {
                let value =
                    Some(word[2..].to_string()).filter(|joined| !joined.is_empty()).or_else(|| words.next());
                value
                    .filter(|value| !value.contains(['\n', '\r']))
                    .ok_or(format!("{word} needs a value of one line"))
            };
            match word.get(..2) {
                Some("-I") => options.folders.push(value()?.into()),
                Some("-U") => options.definitions += &format!("#undef {}\n", value()?),
                Some("-D") => {
                    let definition = value()?;
                    let (name, body) = definition.split_once('=').unwrap_or((&definition, "1"));
                    options.definitions += &format!("#define {name} {body}\n");
                }
                _ if Self::is_harmless(&word) => options.flags.push(word),
                _ if TUNING.iter().any(|start| word.starts_with(start)) => {}
                _ => return Err(format!("{word} is not one of OpenCL's build options")),
            }
        }
        Ok(options)
    }
}
