//! Oclgrind's `.sim` files.

use std::path::Path;

use half::f16;
use skc_device::{BuildOptions, Element, Grid, Permits};
use skc_spirv::{Declared, Takes};

use super::source::Includes;
use super::user::{Draft, Given, MAX_BYTES};
use super::{Build, Dump, LaunchFile, Settings};
use crate::{Error, Result};

type Parsed<T> = std::result::Result<T, String>;

/// What is left of the file.
struct Tokens<'a> {
    rest: &'a str,
    text: &'a str,
}

impl<'a> Tokens<'a> {
    /// A word, or a whole `<header>`.
    fn next(&mut self) -> Option<&'a str> {
        while let Some(comment) = self.rest.trim_start().strip_prefix('#') {
            self.rest = comment.find('\n').map_or("", |end| &comment[end..]);
        }
        let text = Some(self.rest.trim_start()).filter(|text| !text.is_empty())?;
        let end = match text.starts_with('<') {
            true => text.find(['>', '\n']).map(|end| end + usize::from(text[end..].starts_with('>'))),
            false => text.find(|c: char| c.is_whitespace() || c == '#' || c == '<'),
        };
        let token;
        (token, self.rest) = text.split_at(end.unwrap_or(text.len()));
        Some(token)
    }

    fn expect(&mut self, what: &str) -> Parsed<&'a str> {
        self.next().ok_or_else(|| format!("the file ends before {what}"))
    }

    fn sizes(&mut self, what: &str) -> Parsed<[u32; 3]> {
        let mut size = || {
            self.expect(what)
                .and_then(|word| word.parse().map_err(|_| format!("expected {what}, not {word:?}")))
        };
        Ok([size()?, size()?, size()?])
    }

    fn fault(&self, reason: String) -> Error {
        Error::Invalid(format!(
            "line {}: {reason}",
            self.text[..self.text.len() - self.rest.len()].lines().count().max(1)
        ))
    }
}

#[derive(Default)]
struct Header<'a> {
    size: Option<usize>,
    element: Option<Element>,
    fill: Option<&'a str>,
    range: Option<&'a str>,
    flags: Vec<&'a str>,
}

impl<'a> Header<'a> {
    fn parse(token: &'a str) -> Parsed<Self> {
        let words = token.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        let mut header = Self::default();
        for word in words
            .ok_or_else(|| format!("expected a header such as <size=4>, not {token:?}"))?
            .split_whitespace()
        {
            match word.split_once('=') {
                Some(("size", size)) => {
                    let size = size.parse().ok().filter(|&size| size <= MAX_BYTES);
                    header.size = Some(
                        size.ok_or_else(|| format!("{word} is not a size of at most {MAX_BYTES} bytes"))?,
                    );
                }
                Some(("fill", value)) => header.fill = Some(value),
                Some(("range", range)) => header.range = Some(range),
                _ if ["noinit", "null", "ro", "wo", "hex", "dump"].contains(&word) => header.flags.push(word),
                _ => {
                    header.element = Some(
                        Element::named(word).ok_or_else(|| format!("{word:?} has no meaning in a header"))?,
                    )
                }
            }
        }
        let sources =
            [header.fill.is_some(), header.range.is_some(), header.has("noinit"), header.has("null")];
        match header.size {
            _ if sources.into_iter().filter(|&is_given| is_given).count() > 1 => {
                Err("fill, range, noinit and null exclude each other".into())
            }
            _ if header.has("ro") && header.has("wo") => Err("ro and wo exclude each other".into()),
            None if !header.has("null") => Err("the header has no size".into()),
            _ => Ok(header),
        }
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    fn contents(&self, takes: Takes, element: Option<Element>, tokens: &mut Tokens) -> Parsed<Given> {
        let size = self.size.filter(|_| !self.has("null")).unwrap_or(0);
        let for_buffers = ["null", "noinit", "ro", "wo", "dump"].into_iter().find(|flag| self.has(flag));
        match (takes, for_buffers) {
            (Takes::Local | Takes::Value, Some(flag)) => return Err(format!("{flag} is only for buffers")),
            (Takes::Local, _) => return Ok(Given::Unset(size)),
            _ if self.has("noinit") || size == 0 => return Ok(Given::Unset(size)),
            _ => {}
        }
        let element = element.ok_or("its header needs a type, such as int")?;
        if !size.is_multiple_of(element.bytes()) {
            return Err(format!("{size} bytes are no whole number of its elements"));
        }
        let (count, number) = (size / element.bytes(), |word| self.number(element, word));
        let words = match (self.fill, self.range) {
            (Some(value), _) => pack(element, size, std::iter::repeat(number(value)?)),
            (_, Some(range)) => {
                let [start, step, end] = range
                    .split(':')
                    .collect::<Vec<_>>()
                    .try_into()
                    .map_err(|_| "expected range=START:STEP:END")?;
                let (step, end) = (number(step)?, number(end)?);
                let (start, mask) = (number(start)?, u64::MAX >> (64 - 8 * element.bytes()));
                let (words, last) = if matches!(element, Element::Half | Element::Float | Element::Double) {
                    let (values, mut last) =
                        (std::iter::successors(Some(start), |&value| Some(sum(element, value, step))), start);
                    (pack(element, size, values.take(count).inspect(|&value| last = value)), last)
                } else {
                    let nth = |at: usize| start.wrapping_add(step.wrapping_mul(at as u64)) & mask;
                    (pack(element, size, (0..count).map(nth)), nth(count - 1))
                };
                if !is_last(element, last, step, end) {
                    return Err(format!("range={range} does not give {count} values"));
                }
                words
            }
            _ => {
                let value = |at| {
                    let word = tokens.next().filter(|word| !word.starts_with('<'));
                    number(word.ok_or_else(|| format!("it has {at} values instead of {count}"))?)
                };
                pack(element, size, (0..count).map(value).collect::<Parsed<Vec<_>>>()?.into_iter())
            }
        };
        Ok(Given::Words(size, words))
    }

    /// An integer may be written as signed or unsigned, whichever its type is.
    fn number(&self, element: Element, word: &str) -> Parsed<u64> {
        let bits = match element {
            Element::Half => word.parse().ok().map(|number| f16::from_f64(number).to_bits().into()),
            Element::Float => word.parse().ok().map(|number: f32| number.to_bits().into()),
            Element::Double => word.parse().ok().map(f64::to_bits),
            _ => {
                let (digits, radix) = if self.has("hex") {
                    (word.to_lowercase().replacen("0x", "", 1), 16)
                } else {
                    (word.into(), 10)
                };
                let limit = 1i128 << (8 * element.bytes());
                i128::from_str_radix(&digits, radix)
                    .ok()
                    .filter(|value| (-limit / 2..limit).contains(value))
                    .map(|value| value.rem_euclid(limit) as u64)
            }
        };
        bits.ok_or_else(|| format!("{word:?} is not a number of its type"))
    }
}

/// So many bytes of elements, as words.
fn pack(element: Element, size: usize, elements: impl Iterator<Item = u64>) -> Vec<u32> {
    fn fill<const K: usize>(bytes: &mut [u8], elements: impl Iterator<Item = u64>) {
        for (place, bits) in bytes.as_chunks_mut::<K>().0.iter_mut().zip(elements) {
            place.copy_from_slice(&bits.to_le_bytes()[..K]);
        }
    }
    let mut words = vec![0; size.div_ceil(4)];
    let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..size];
    match element.bytes() {
        1 => fill::<1>(bytes, elements),
        2 => fill::<2>(bytes, elements),
        4 => fill::<4>(bytes, elements),
        _ => fill::<8>(bytes, elements),
    }
    words
}

/// Of two floats, which round at each step.
fn sum(element: Element, a: u64, b: u64) -> u64 {
    match element {
        Element::Half => (f16::from_bits(a as u16) + f16::from_bits(b as u16)).to_bits().into(),
        Element::Float => (f32::from_bits(a as u32) + f32::from_bits(b as u32)).to_bits().into(),
        _ => (f64::from_bits(a) + f64::from_bits(b)).to_bits(),
    }
}

/// Whether a range's end is this value, or lies between it and the next.
fn is_last(element: Element, value: u64, step: u64, end: u64) -> bool {
    let [value, step, end] = [value, step, end].map(|bits| element.number(bits));
    value == end || (0.0..1.0).contains(&((end - value) / step))
}

pub fn read(path: &Path, build: &Build) -> Result<LaunchFile> {
    let settings = Settings::at(Some(path.with_extension("toml")).filter(|path| path.is_file()), build)?;
    let text = crate::text::read(path)?;
    let mut tokens = Tokens { rest: &text, text: &text };
    let mut head = || -> Parsed<_> {
        let (file, kernel) = (tokens.expect("the source file's name")?, tokens.expect("the kernel's name")?);
        Ok((file, kernel, Grid::new(tokens.sizes("a global size")?, tokens.sizes("a local size")?)))
    };
    let (file, kernel, grid) = head().map_err(|reason| tokens.fault(reason))?;

    // Oclgrind looks only in the current folder.
    let source = if Path::new(file).exists() { file.into() } else { path.with_file_name(file) };
    let mut options = BuildOptions::parse(&settings.build_options).map_err(Error::Invalid)?;
    if !settings.has_own_options {
        options.folders.iter_mut().for_each(|folder| *folder = path.with_file_name(&folder));
    }
    let (mut draft, mut dumps) =
        (Draft::new(&source, kernel, &options, Includes::Anywhere, settings)?, Vec::new());
    for (argument, declared) in draft.interface.parameters.clone().iter().enumerate() {
        let Declared { name, takes, .. } = declared;
        let mut parse = || -> Parsed<_> {
            let header = Header::parse(tokens.expect("its header")?)?;
            let element = header.element.or(draft.element_of(declared));
            Ok((header.contents(*takes, element, &mut tokens)?, element.unwrap_or(Element::Uchar), header))
        };
        let (given, element, header) =
            parse().map_err(|reason| tokens.fault(format!("argument {name} of {kernel}: {reason}")))?;
        let permits = [("ro", Permits::Reading), ("wo", Permits::Writing)]
            .into_iter()
            .find(|(flag, _)| header.has(flag));
        draft.give(given, element, permits.map_or(Permits::Both, |(_, permits)| permits))?;
        dumps.extend(header.has("dump").then(|| Dump { argument, in_hex: header.has("hex") }));
    }
    if let Some(extra) = tokens.next() {
        let count = draft.interface.parameters.len();
        return Err(
            tokens.fault(format!("{kernel} takes {count} arguments, but the file goes on with {extra:?}"))
        );
    }
    Ok(LaunchFile { dumps, ..draft.finish(grid)? })
}
