//! What a kernel declares: its parameters, and the sizes that it requires.

use skc_device::{Element, ParameterKind, Signature};
use spirv::{ExecutionMode, FunctionParameterAttribute, StorageClass, Word as Id};

use crate::module::types::{Kind, Scalar, Type};
use crate::{Error, Module, Result};

/// A kernel's declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    /// Its parameters.
    pub parameters: Vec<Declared>,
    /// From `intel_reqd_sub_group_size`.
    pub width: Option<u32>,
    /// From `reqd_work_group_size`.
    pub group_size: Option<[u32; 3]>,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    /// Its name.
    pub name: String,
    /// What it takes.
    pub takes: Takes,
    /// The type of its numbers, if they are all alike.
    pub element: Option<Element>,
    /// The size of a value, or of what a pointer points to.
    pub bytes: u32,
}

/// What a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "named as in OpenCL")]
pub enum Takes {
    Global,
    Constant,
    Local,
    Value,
}

impl Module {
    pub(crate) fn entry(&self, kernel: &str) -> Result<Id> {
        self.entries.iter().find(|(name, _)| name == kernel).map(|(_, id)| *id).ok_or_else(|| {
            let names = Vec::from_iter(self.entries.iter().map(|(name, _)| name.as_str())).join(", ");
            Error::Unfit(format!(
                "there is no kernel {kernel}; the program has {}",
                if names.is_empty() { "none" } else { &names }
            ))
        })
    }

    /// What a kernel declares.
    pub fn interface(&self, kernel: &str) -> Result<Interface> {
        let (entry, prefix) = (self.entry(kernel)?, format!("kernel_arg_type.{kernel}."));
        // SPIR-V's integers have no sign. This string has the types as they were written.
        let mut spelled =
            self.strings.values().find_map(|string| string.strip_prefix(&prefix)).unwrap_or("").split(',');
        let declare = |(at, &[type_id, id]): (usize, &[Id; 2])| {
            let declared = self.type_of(type_id)?;
            let (takes, of) = match declared.kind {
                Kind::Pointer(class, pointee) => (self.takes(id, class)?, self.type_of(pointee)?),
                _ => declared.layout().map(|_| (Takes::Value, declared))?,
            };
            let name = self.name_of(id).map_or_else(|| format!("arg{at}"), String::from);
            Ok(Declared {
                name,
                takes,
                element: element(spelled.next().unwrap_or(""), &of),
                bytes: of.bytes as u32,
            })
        };
        Ok(Interface {
            parameters: self.functions[&entry]
                .parameters
                .iter()
                .enumerate()
                .map(declare)
                .collect::<Result<_>>()?,
            width: self.mode(entry, ExecutionMode::SubgroupSize).and_then(|words| words.first().copied()),
            group_size: self.mode(entry, ExecutionMode::LocalSize).and_then(|words| words.try_into().ok()),
        })
    }

    fn takes(&self, pointer: Id, class: StorageClass) -> Result<Takes> {
        match class {
            _ if self.has_attribute(pointer, FunctionParameterAttribute::ByVal) => Ok(Takes::Value),
            StorageClass::CrossWorkgroup => Ok(Takes::Global),
            StorageClass::UniformConstant => Ok(Takes::Constant),
            StorageClass::Workgroup => Ok(Takes::Local),
            _ => Err(invalid!("a kernel takes a pointer to {class:?} memory")),
        }
    }
}

fn element(spelled: &str, of: &Type) -> Option<Element> {
    let by_layout = || match of.sole_scalar()? {
        Scalar::Float(bits) => {
            [Element::Half, Element::Float, Element::Double].get(usize::from(bits / 32)).copied()
        }
        Scalar::Int(bits) => [Element::Uchar, Element::Ushort, Element::Uint, Element::Ulong]
            .get(bits.ilog2() as usize - 3)
            .copied(),
        Scalar::Bool => None,
    };
    Element::named(spelled.trim_end_matches(|c: char| c == '*' || c.is_ascii_digit())).or_else(by_layout)
}

impl Interface {
    /// Refuses a signature that is not this kernel's.
    pub(crate) fn check(&self, signature: &Signature) -> Result<()> {
        let unfit =
            |reason: String| Err(Error::Unfit(format!("cannot launch {}: {reason}", signature.entry)));
        if self.parameters.len() != signature.parameters.len() {
            return unfit(format!(
                "it takes {} arguments instead of {}",
                self.parameters.len(),
                signature.parameters.len()
            ));
        }
        match (self.width, signature.width) {
            (_, width) if !matches!(width, 8 | 16 | 32) => {
                return unfit(format!("Gen9 has no subgroups of {width}"));
            }
            (Some(required), width) if required != width => {
                return unfit(format!("it requires subgroups of {required}, not {width}"));
            }
            _ => {}
        }
        for (Declared { name, takes, bytes, .. }, given) in self.parameters.iter().zip(&signature.parameters)
        {
            let given = match given.kind {
                ParameterKind::Scalar => (Takes::Value, 4),
                ParameterKind::Value { bytes } => (Takes::Value, bytes),
                ParameterKind::Local { .. } => (Takes::Local, 0),
                _ => (Takes::Global, 0),
            };
            match (takes, given) {
                (Takes::Global | Takes::Constant, (Takes::Global, _)) | (Takes::Local, (Takes::Local, _)) => {
                }
                (Takes::Value, (Takes::Value, given)) if given == *bytes => {}
                (Takes::Value, (Takes::Value, given)) => {
                    return unfit(format!("{name} takes {bytes} bytes, not {given}"));
                }
                (Takes::Value, _) => return unfit(format!("{name} takes a value")),
                (Takes::Local, _) => return unfit(format!("{name} takes local memory")),
                _ => return unfit(format!("{name} takes a buffer")),
            }
        }
        Ok(())
    }
}
