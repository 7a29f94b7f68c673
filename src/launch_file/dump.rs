//! A launch's results as Oclgrind prints them, and as JSON.

use core::fmt::NumBuffer;
use std::fmt::Write;

use serde_json::{Value as Json, json};
use skc_device::{Array, Element, ParameterKind};

use super::{Argument, LaunchFile};

/// An argument that a `.sim` file asks to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dump {
    /// Its position.
    pub argument: usize,
    /// Whether its integers are in base 16.
    pub in_hex: bool,
}

impl LaunchFile {
    /// An argument's type, and its bytes in these results. SKC's own buffers hold words.
    pub fn contents<'a>(&self, results: &'a [Argument], argument: usize) -> (Element, &'a [u8]) {
        let all = bytemuck::cast_slice(results[argument].words());
        match self.kernel.signature.parameters[argument].kind {
            ParameterKind::Array(Array { element, bytes, .. }) => (element, &all[..bytes as usize]),
            _ => (Element::Uint, all),
        }
    }

    /// What `oclgrind-kernel` would print of these results.
    pub fn dump(&self, results: &[Argument]) -> String {
        let mut text = String::new();
        for &Dump { argument, in_hex } in &self.dumps {
            let ((element, bytes), name) = (self.contents(results, argument), &self.names[argument]);
            text += &format!("\nArgument '{name}': {} bytes\n", bytes.len());
            for (index, bits) in element.bits_in(bytes).enumerate() {
                text.extend(["  ", name, "[", index.format_into(&mut NumBuffer::new()), "] = "]);
                // Writing to a string cannot fail. A char is printed as the int that it widens to.
                match element {
                    _ if element.is_float() => text += &skc_spirv::general(element.number(bits)),
                    Element::Char if in_hex => _ = write!(text, "{:#04x}", element.integer(bits) as i32),
                    _ if in_hex => _ = write!(text, "{bits:#0width$x}", width = 2 + 2 * element.bytes()),
                    _ if element.is_signed() => {
                        text += (element.integer(bits) as i64).format_into(&mut NumBuffer::new())
                    }
                    _ => text += bits.format_into(&mut NumBuffer::new()),
                }
                text.push('\n');
            }
            text.push('\n');
        }
        text
    }

    /// An argument's elements in these results. JSON has only `null` for infinities and NaN.
    pub fn numbers(&self, results: &[Argument], argument: usize) -> Json {
        let (element, bytes) = self.contents(results, argument);
        let number = |bits| match element {
            _ if element.is_float() => json!(element.number(bits)),
            _ if element.is_signed() => json!(element.integer(bits) as i64),
            _ => json!(bits),
        };
        element.bits_in(bytes).map(number).collect()
    }
}
