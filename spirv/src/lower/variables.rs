//! Where pointers come from: arguments, and the variables of the program and of functions.

use std::num::NonZero;
use std::sync::Arc;

use skc_device::{Array, ParameterKind, Permits, Signature};
use skc_sim::{MAX_LOCAL_BYTES, Parameter};
use spirv::{BuiltIn, Decoration, FunctionParameterAttribute, Op as Spv, StorageClass, Word as Id};

use super::{Lowering, Num, Value};
use crate::Result;
use crate::code::{Op, Query, REGION_SHIFT, Region, Variable, ZERO};
use crate::module::Instruction;
use crate::module::types::{Kind, LONG, Type};

const MAX_REGIONS: usize = 1 << (64 - REGION_SHIFT);
/// For one work-item.
const MAX_PRIVATE_BYTES: u64 = 256 << 10;
const MAX_STATIC_BYTES: u64 = 64 << 20;

impl Lowering<'_> {
    /// A pointer to a new region.
    fn region(&mut self, region: Region) -> Result<Num> {
        let number = self.code.regions.len();
        if number == MAX_REGIONS {
            return Err(unsupported!("kernels of over {MAX_REGIONS} variables with every call inlined"));
        }
        let high = self.register();
        self.code.constants[high as usize] = Some((number as u32) << (REGION_SHIFT - 32));
        self.code.addresses.insert(high, number);
        self.code.regions.push(region);
        Ok(Num { scalar: LONG, low: ZERO, high })
    }

    /// A pointer to memory that the machine supplies. It learns its position later.
    fn supply(
        &mut self,
        name: &str,
        element: &Type,
        kind: skc_sim::ParameterKind,
        bytes: u32,
    ) -> Result<Num> {
        let may_write = !matches!(kind, skc_sim::ParameterKind::Static { writable: false, .. });
        let element_bytes = NonZero::new(element.innermost().bytes as u32);
        self.supplied
            .push((self.code.regions.len(), Parameter { name: skc_sim::intern(name), kind, element_bytes }));
        self.region(Region::Machine {
            parameter: 0,
            limit: bytes,
            may_read: true,
            may_write,
            is_local: kind.is_local(),
        })
    }

    pub(super) fn scratch(&mut self, bytes: u32) -> Result<Num> {
        let (kind, element) =
            (skc_sim::ParameterKind::Local { bytes: bytes as usize }, Type::new(Kind::Scalar(LONG))?);
        let pointer = self
            .scratch
            .map_or_else(|| self.supply("a work-group collective's result", &element, kind, bytes), Ok)?;
        Ok(*self.scratch.insert(pointer))
    }

    /// A pointer to a local buffer that an enqueue gives its size.
    pub(super) fn unsized_local(&mut self) -> Result<Num> {
        self.region(Region::Machine {
            parameter: 0,
            limit: u32::MAX,
            may_read: true,
            may_write: true,
            is_local: true,
        })
    }

    pub(super) fn pointee(&self, pointer_type: Id) -> Result<Arc<Type>> {
        match self.module.type_of(pointer_type)?.kind {
            Kind::Pointer(_, pointee) => self.module.type_of(pointee),
            _ => Err(invalid!("%{pointer_type} is not a pointer type")),
        }
    }

    /// The values of the kernel's parameters. Argument `i` gets region `i + 1`, whether it needs one or not.
    pub(super) fn arguments(&mut self, entry: Id, signature: &Signature) -> Result<Vec<Value>> {
        let mut pointers = Vec::new();
        for (parameter, kind) in signature.parameters.iter().map(|parameter| parameter.kind).enumerate() {
            let (limit, may_read) = match kind {
                ParameterKind::Array(Array { bytes, permits, .. }) => (bytes, permits != Permits::Writing),
                ParameterKind::Value { bytes } => (bytes, true),
                _ => (u32::MAX, true),
            };
            let region = Region::Machine {
                parameter,
                limit,
                may_read,
                may_write: kind.is_writable(),
                is_local: false,
            };
            pointers.push(self.region(if kind.takes_buffer() { region } else { Region::Null })?);
        }
        let (declared, mut values) = (&self.module.functions[&entry].parameters, Vec::new());
        for (at, (&[type_id, id], parameter)) in declared.iter().zip(&signature.parameters).enumerate() {
            let is_struct = self.module.has_attribute(id, FunctionParameterAttribute::ByVal);
            let numbers = match parameter.kind {
                ParameterKind::Local { bytes: 0 } => {
                    return Err(crate::Error::Unfit(format!("{} has no local memory", parameter.name)));
                }
                ParameterKind::Local { bytes } => {
                    let kind = skc_sim::ParameterKind::Local { bytes: bytes as usize };
                    vec![self.supply(&parameter.name, &*self.pointee(type_id)?, kind, bytes)?]
                }
                ParameterKind::Scalar if is_struct => {
                    let (word, pointer) =
                        (self.query(Query::Argument(at)), self.private(id, self.pointee(type_id)?)?);
                    self.store_numbers(pointer, &[word], 4);
                    vec![pointer]
                }
                ParameterKind::Scalar => {
                    let (word, layout) =
                        (self.query(Query::Argument(at)), self.module.type_of(type_id)?.layout()?);
                    layout.first().map_or(Vec::new(), |&(_, scalar)| {
                        self.recut(&[word], scalar).into_iter().take(layout.len()).collect()
                    })
                }
                // The call copies a struct.
                ParameterKind::Value { .. } if !is_struct => {
                    self.load(pointers[at], &*self.module.type_of(type_id)?, None)?
                }
                kind if kind.takes_buffer() => vec![pointers[at]],
                _ => vec![Num::word(LONG, ZERO)],
            };
            values.push(self.typed(type_id, numbers)?);
        }
        Ok(values)
    }

    /// A new variable of the current function, all undefined.
    pub(super) fn private(&mut self, id: Id, of: Arc<Type>) -> Result<Num> {
        self.private_bytes += of.bytes;
        if self.private_bytes > MAX_PRIVATE_BYTES {
            return Err(unsupported!(
                "kernels with over {} KiB of private memory for a work-item",
                MAX_PRIVATE_BYTES >> 10
            ));
        }
        let name =
            self.module.name_of(id).map_or("(unnamed)", |name| name.strip_suffix(".addr").unwrap_or(name));
        let (bytes, cell_bytes, region) = (of.bytes as u32, of.widest.min(4), self.code.regions.len());
        let cells = Vec::from_iter((0..bytes.div_ceil(cell_bytes)).map(|_| self.register()));
        self.emit(Op::Declare(region), cells.iter().copied(), []);
        self.frame.variables.push(region);
        self.variable_types.insert(region, of.clone());
        let (name, element_bytes) = (skc_sim::intern(name), (of.innermost().bytes as u32).max(1));
        self.region(Region::Private(Variable {
            name,
            bytes,
            element_bytes,
            cell_bytes,
            cells,
            is_built_in: false,
        }))
    }

    pub(super) fn function_variable(&mut self, variable: &Instruction) -> Result<Num> {
        let (id, of) = (variable.word(1)?, self.pointee(variable.word(0)?)?);
        if self.frame.aliases.contains_key(&id) {
            return Ok(Num::word(LONG, ZERO));
        }
        let pointer = self.private(id, of.clone())?;
        if let Some(&initial) = variable.words.get(3) {
            let initial = self.value(initial)?;
            self.store(pointer, &of, &initial.numbers, None)?;
        }
        Ok(pointer)
    }

    /// For a struct that is passed by value.
    pub(super) fn private_copy(&mut self, parameter: Id, original: &Value) -> Result<Value> {
        let of = self.pointee(original.type_id)?;
        let (copy, bytes) = (self.private(parameter, of.clone())?, self.number(LONG, of.bytes));
        self.copy_memory(copy, original.numbers[0], bytes, of.alignment as u32);
        self.typed(original.type_id, vec![copy])
    }

    pub(super) fn program_variable(&mut self, variable: &Instruction) -> Result<Num> {
        let (id, of) = (variable.word(1)?, self.pointee(variable.word(0)?)?);
        let name = self.module.name_of(id).unwrap_or("(unnamed)");
        match StorageClass::from_u32(variable.word(2)?) {
            Some(StorageClass::Input) => self.builtin(id, &of),
            Some(StorageClass::Workgroup) if of.bytes > MAX_LOCAL_BYTES as u64 => {
                Err(unsupported!("{name}, whose {} bytes of local memory exceed {MAX_LOCAL_BYTES}", of.bytes))
            }
            // The compiler puts the kernel's name before a local variable's.
            Some(StorageClass::Workgroup) => {
                let (name, bytes) = (name.split('.').nth(1).unwrap_or(name), of.bytes.max(1) as usize);
                self.supply(name, &of, skc_sim::ParameterKind::Local { bytes }, bytes as u32)
            }
            Some(
                class @ (StorageClass::UniformConstant
                | StorageClass::CrossWorkgroup
                | StorageClass::Function),
            ) if of.bytes <= MAX_STATIC_BYTES => {
                self.spend(of.bytes as usize / 8)?;
                let mut bytes = vec![0; of.bytes as usize];
                variable.rest(3).iter().try_for_each(|&initial| self.write_constant(initial, &mut bytes))?;
                let writable = class == StorageClass::CrossWorkgroup
                    && self.module.decoration(id, Decoration::Constant).is_none();
                self.supply(
                    name,
                    &of,
                    skc_sim::ParameterKind::Static { bytes: bytes.leak(), writable },
                    of.bytes as u32,
                )
            }
            _ => Err(unsupported!("the variable {name}, for its size or its address space")),
        }
    }

    /// Lays a constant out in memory, part by part: a table may be too large to be a value.
    fn write_constant(&mut self, id: Id, bytes: &mut [u8]) -> Result<()> {
        let (definition, misfit) =
            (self.module.globals.get(&id), || invalid!("%{id} does not fit the variable that it sets"));
        let definition = definition.ok_or_else(misfit)?;
        let of = self.result_type(definition)?;
        self.spend(1)?;
        match definition.op {
            Spv::ConstantNull | Spv::Undef => Ok(()),
            Spv::ConstantComposite | Spv::SpecConstantComposite => self.nested(id, |lowering| {
                (0..).zip(definition.rest(2)).try_for_each(|(index, &part)| {
                    lowering.write_constant(
                        part,
                        bytes.get_mut(of.member(index)?.0 as usize..).ok_or_else(misfit)?,
                    )
                })
            }),
            _ => {
                for (number, (offset, scalar)) in self.value(id)?.numbers.iter().zip(of.layout()?) {
                    let [low, high] =
                        [number.low, number.high].map(|register| self.code.constants[register as usize]);
                    let (low, high) = low
                        .zip(high)
                        .ok_or_else(|| unsupported!("variables that start as computed addresses"))?;
                    let place = bytes
                        .get_mut(offset as usize..(offset + scalar.bytes()) as usize)
                        .ok_or_else(misfit)?;
                    place.copy_from_slice(
                        &(u64::from(high) << 32 | u64::from(low)).to_le_bytes()[..place.len()],
                    );
                }
                Ok(())
            }
        }
    }

    /// A variable whose cells are what the work-item asked on entry.
    fn builtin(&mut self, id: Id, of: &Type) -> Result<Num> {
        use BuiltIn::*;
        let builtin = self
            .module
            .decoration(id, Decoration::BuiltIn)
            .and_then(|words| BuiltIn::from_u32(*words.first()?));
        let builtin = builtin.ok_or_else(|| invalid!("%{id} is an input, but no built-in"))?;
        let is_mask = matches!(
            builtin,
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask
        );
        if !is_mask
            && !matches!(
                builtin,
                GlobalInvocationId
                    | LocalInvocationId
                    | WorkgroupId
                    | GlobalSize
                    | WorkgroupSize
                    | EnqueuedWorkgroupSize
                    | NumWorkgroups
                    | GlobalOffset
                    | WorkDim
                    | GlobalLinearId
                    | LocalInvocationIndex
                    | SubgroupSize
                    | SubgroupMaxSize
                    | NumSubgroups
                    | NumEnqueuedSubgroups
                    | SubgroupId
                    | SubgroupLocalInvocationId
            )
            || of.scalars > 3 + u64::from(is_mask)
        {
            return Err(unsupported!("the built-in {builtin:?}"));
        }
        let mut cells = vec![ZERO; of.bytes.div_ceil(4).min(8) as usize];
        for (dimension, (offset, _)) in of.layout()?.into_iter().enumerate().take(if is_mask { 1 } else { 3 })
        {
            if let Some(cell) = cells.get_mut(offset as usize / 4) {
                *cell = self.query(Query::Builtin(builtin, dimension)).low;
            }
        }
        let variable = Variable {
            name: "a built-in",
            bytes: 4 * cells.len() as u32,
            element_bytes: 4,
            cell_bytes: 4,
            cells,
            is_built_in: true,
        };
        self.region(Region::Private(variable))
    }
}
