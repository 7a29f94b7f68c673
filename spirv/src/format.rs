//! The formats of OpenCL's `printf`, which are C's with vectors.

use crate::module::types::Scalar;
use crate::scalar::decode;

/// The most characters that a width or a precision can ask for.
const MAX_WIDTH: usize = 1024;

pub(crate) struct Argument {
    pub scalar: Scalar,
    pub elements: Vec<u64>,
}

/// One `%...`.
#[derive(Default)]
struct Spec<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    length: &'a [u8],
    conversion: u8,
}

/// A number as C's `%g` prints it.
pub fn general(number: f64) -> String {
    let digits = Spec::default().float(number.abs(), b'g');
    if number.is_sign_negative() { format!("-{digits}") } else { digits }
}

/// So many digits of a number, and the first one's power of ten.
fn leading_digits(size: f64, count: usize) -> (String, i32) {
    // Dumps have many numbers. Scaling by an exact power of ten is quick, and decides all but those near a tie.
    let exponent = libm::log10(size).floor().clamp(-99.0, 99.0) as i32;
    let (shift, power) = (count as i32 - 1 - exponent, |exponent: u32| 10u64.pow(exponent) as f64);
    if count < 10 && shift.abs() < 20 {
        let scaled = if shift < 0 { size / power(shift.unsigned_abs()) } else { size * power(shift as u32) };
        let is_inside = (power(count as u32 - 1)..power(count as u32) - 1.0).contains(&scaled);
        if is_inside && (scaled - (scaled as u32) as f64 - 0.5).abs() > 1e-6 {
            return (((scaled + 0.5) as u32).to_string(), exponent);
        }
    }
    let text = format!("{size:.0$e}", count - 1);
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.replace('.', ""), exponent.parse().unwrap_or(0))
}

/// A conversion that has no argument, or that makes no sense, prints as it is written.
pub(crate) fn format(
    mut template: &[u8],
    arguments: &[Argument],
    string_at: impl Fn(u64) -> Vec<u8>,
) -> Vec<u8> {
    let (mut text, mut arguments) = (Vec::new(), arguments.iter());
    while !template.is_empty() {
        text.extend(take(&mut template, |byte| byte != b'%'));
        let start = template;
        let Some(spec) = template.split_off_first().map(|_| Spec::parse(&mut template)) else { break };
        match (
            spec.conversion,
            b"diouxXfFeEgGaAcsp".contains(&spec.conversion).then(|| arguments.next()).flatten(),
        ) {
            (b'%', _) => text.push(b'%'),
            (_, None) => text.extend(&start[..start.len() - template.len()]),
            (conversion, Some(Argument { scalar, elements })) => {
                let element = |&bits: &u64| match conversion {
                    b's' => spec.padded(
                        string_at(bits).into_iter().take(spec.precision.unwrap_or(usize::MAX)).collect(),
                    ),
                    b'c' => spec.padded(vec![bits as u8]),
                    _ => spec.padded(spec.number(*scalar, bits).into()),
                };
                text.extend(Vec::from_iter(elements.iter().map(element)).join(&b','));
            }
        }
    }
    text
}

fn take<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let len = text.iter().take_while(|&&byte| wanted(byte)).count();
    text.split_off(..len).unwrap_or_default()
}

impl<'a> Spec<'a> {
    fn parse(text: &mut &'a [u8]) -> Self {
        let count = |text: &mut &[u8]| {
            take(text, |byte| byte.is_ascii_digit())
                .iter()
                .fold(0, |count, digit| (10 * count + usize::from(digit - b'0')).min(MAX_WIDTH))
        };
        let count_after =
            |text: &mut &[u8], mark| (!take(text, |byte| byte == mark).is_empty()).then(|| count(text));
        let (flags, width, precision) =
            (take(text, |byte| b"-+ #0".contains(&byte)), count(text), count_after(text, b'.'));
        // The argument knows its own number of elements.
        count_after(text, b'v');
        let length = take(text, |byte| b"hlz".contains(&byte));
        Self { flags, width, precision, length, conversion: text.split_off_first().copied().unwrap_or(0) }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn padded(&self, text: Vec<u8>) -> Vec<u8> {
        let padding = vec![b' '; self.width.saturating_sub(text.len())];
        if self.has(b'-') { [text, padding].concat() } else { [padding, text].concat() }
    }

    fn number(&self, scalar: Scalar, bits: u64) -> String {
        let conversion = self.conversion.to_ascii_lowercase();
        let (sign, prefix, digits, takes_zeros) = if b"fega".contains(&conversion) {
            let number = decode(scalar, bits);
            let prefix = if conversion == b'a' && number.is_finite() { "0x" } else { "" };
            (
                Some(number.is_sign_negative()),
                prefix,
                self.float(number.abs(), conversion),
                number.is_finite(),
            )
        } else {
            let (sign, prefix, digits) = self.integer(scalar, bits, conversion);
            (sign, prefix, digits, self.precision.is_none())
        };
        let sign = match sign {
            Some(true) => "-",
            Some(false) if self.has(b'+') => "+",
            Some(false) if self.has(b' ') => " ",
            _ => "",
        };
        let width = if takes_zeros && self.has(b'0') && !self.has(b'-') {
            self.width.saturating_sub(sign.len() + prefix.len())
        } else {
            0
        };
        let text = format!("{sign}{prefix}{digits:0>width$}");
        if self.conversion.is_ascii_uppercase() { text.to_uppercase() } else { text }
    }

    /// Whether it is negative, if it is signed; its prefix; and its digits.
    fn integer(&self, scalar: Scalar, bits: u64, conversion: u8) -> (Option<bool>, &'static str, String) {
        let spare = 64
            - scalar.bits().min(match self.length {
                b"hh" => 8,
                b"h" => 16,
                b"" | b"hl" if conversion != b'p' => 32,
                _ => 64,
            });
        let (value, signed) = (bits << spare >> spare, (bits << spare) as i64 >> spare);
        let marked = |prefix| if self.has(b'#') && value != 0 { prefix } else { "" };
        let (sign, prefix, digits) = match conversion {
            b'd' | b'i' => (Some(signed < 0), "", signed.unsigned_abs().to_string()),
            b'o' => (None, "", format!("{}{value:o}", marked("0"))),
            b'x' => (None, marked("0x"), format!("{value:x}")),
            b'p' => (None, "0x", format!("{value:x}")),
            _ => (None, "", value.to_string()),
        };
        (sign, prefix, format!("{:0>1$}", if value == 0 { "" } else { &digits }, self.precision.unwrap_or(1)))
    }

    fn float(&self, size: f64, conversion: u8) -> String {
        let precision = self.precision.unwrap_or(6);
        let (mut digits, exponent) = match conversion {
            _ if size.is_nan() => return "nan".into(),
            _ if size.is_infinite() => return "inf".into(),
            b'a' => return self.hexadecimal(size),
            b'f' => (format!("{size:.precision$}"), None),
            _ => {
                let count = if conversion == b'e' { precision + 1 } else { precision.max(1) };
                let (mut digits, exponent) = leading_digits(size, count);
                let is_fixed = conversion == b'g' && (-4..count as i32).contains(&exponent);
                let whole = if is_fixed { exponent + 1 } else { 1 };
                if whole <= 0 {
                    digits.insert_str(0, &"0.000"[..(2 - whole) as usize]);
                } else if (whole as usize) < count {
                    digits.insert(whole as usize, '.');
                }
                (digits, (!is_fixed).then_some(exponent))
            }
        };
        match (self.has(b'#'), digits.contains('.')) {
            (true, false) => digits.push('.'),
            (false, true) if conversion == b'g' => {
                digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len())
            }
            _ => {}
        }
        digits + &exponent.map_or(String::new(), |exponent| format!("e{exponent:+03}"))
    }

    fn hexadecimal(&self, size: f64) -> String {
        const DIGITS: usize = 13;
        let exponent = if size == 0.0 { 0 } else { libm::ilogb(size).max(f64::MIN_EXP - 1) };
        let kept = self.precision.unwrap_or(DIGITS).min(DIGITS);
        let all = format!(
            "{:01$x}",
            libm::ldexp(size, 4 * kept as i32 - exponent).round_ties_even() as u64,
            kept + 1
        );
        let (whole, fraction) = all.split_at(1);
        let fraction = self
            .precision
            .map_or(fraction.trim_end_matches('0').into(), |precision| format!("{fraction:0<precision$}"));
        format!(
            "{whole}{}{fraction}p{exponent:+}",
            if fraction.is_empty() && !self.has(b'#') { "" } else { "." }
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::module::types::{DOUBLE, INT, LONG};

    #[test]
    fn numbers_print_as_in_c() {
        let (int, double) =
            (|value: i32| (INT, u64::from(value as u32)), |value: f64| (DOUBLE, value.to_bits()));
        let cases = [
            ("%d%%", int(-7), "-7%"),
            ("%+05d", int(42), "+0042"),
            ("%-6.3u|", int(5), "005   |"),
            ("%#06X", int(255), "0X00FF"),
            ("%#o", int(8), "010"),
            ("%hhd", int(200), "-56"),
            ("%c", int(65), "A"),
            ("%ld", (LONG, 1 << 63), "-9223372036854775808"),
            ("%8.2f", double(-1.005), "   -1.00"),
            ("%E", double(12345.678), "1.234568E+04"),
            ("%g", double(100000.0), "100000"),
            ("%g", double(999999.5), "1e+06"),
            ("%g", double(0.00001234), "1.234e-05"),
            ("%g", double(0.0001234), "0.0001234"),
            ("%g", double(0.0), "0"),
            ("%.0e", double(2.5), "2e+00"),
            ("%#g", double(1.0), "1.00000"),
            ("%05f", double(f64::NEG_INFINITY), " -inf"),
            ("%a", double(0.75), "0x1.8p-1"),
            ("%.2a", double(1.0), "0x1.00p+0"),
            ("%d %d %y", int(1), "1 %d %y"),
        ];
        for (template, (scalar, bits), expected) in cases {
            let text =
                format(template.as_bytes(), &[Argument { scalar, elements: vec![bits] }], |_| Vec::new());
            assert_eq!(String::from_utf8_lossy(&text), expected);
        }
    }

    #[test]
    fn the_quick_digits_are_the_exact_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let (size, count) = (
                f64::from(random.u32(..) >> random.u32(..32)) / 2f64.powi(random.i32(-30..60)),
                random.usize(1..12),
            );
            let (digits, exponent) = leading_digits(size, count);
            assert_eq!(format!("{digits}e{exponent}"), format!("{size:.0$e}", count - 1).replace('.', ""));
        }
    }
}
