//! A SPIR-V module, sorted by id. It is checked only as far as a kernel uses it.

mod instruction;
pub mod types;

use std::sync::Arc;

use foldhash::HashMap;
use spirv::{AddressingModel, Decoration, ExecutionModel, Op, StorageClass, Word as Id};

use crate::Result;
pub use instruction::{Instruction, Line};
use types::{Kind, LONG, Scalar, Type};

#[derive(Debug)]
pub(crate) struct Block {
    pub label: Id,
    /// The last one ends it.
    pub instructions: Vec<Instruction>,
}

#[derive(Debug, Default)]
pub(crate) struct Function {
    /// Each one's type and id.
    pub parameters: Vec<[Id; 2]>,
    pub blocks: Vec<Block>,
}

/// Compiled OpenCL C.
#[derive(Debug, Default)]
pub struct Module {
    /// Each kernel's name and function.
    pub(crate) entries: Vec<(String, Id)>,
    pub(crate) functions: HashMap<Id, Function>,
    /// Constants and variables, with their type first and their id second.
    pub(crate) globals: HashMap<Id, Instruction>,
    pub(crate) strings: HashMap<Id, String>,
    /// The import of OpenCL.std. The others hold debug information.
    pub(crate) library: Option<Id>,
    types: HashMap<Id, Arc<Type>>,
    names: HashMap<Id, String>,
    /// Decorations, and execution modes, each as its operands.
    decorations: HashMap<Id, Vec<Vec<u32>>>,
    modes: HashMap<Id, Vec<Vec<u32>>>,
}

impl Module {
    /// Reads the bytes of a `.spv` file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (mut module, mut instructions) = (Self::default(), instruction::decode(bytes)?.into_iter());
        while let Some(instruction) = instructions.next() {
            if instruction.op == Op::Function {
                let function = module.read_function(&mut instructions)?;
                module.functions.insert(instruction.word(1)?, function);
            } else {
                module.declare(instruction)?;
            }
        }
        if module.types.is_empty() {
            return Err(invalid!("it is cut short, or holds nothing"));
        }
        match module.entries.iter().find(|(_, id)| !module.functions.contains_key(id)) {
            Some((name, _)) => Err(invalid!("it is cut short before the kernel {name}")),
            None => Ok(module),
        }
    }

    fn read_function(&self, instructions: &mut impl Iterator<Item = Instruction>) -> Result<Function> {
        let mut function = Function::default();
        for instruction in instructions {
            match instruction.op {
                Op::FunctionEnd => return Ok(function),
                Op::FunctionParameter => {
                    function.parameters.push([instruction.word(0)?, instruction.word(1)?])
                }
                Op::Label => {
                    function.blocks.push(Block { label: instruction.word(0)?, instructions: Vec::new() })
                }
                Op::ExtInst if Some(instruction.word(2)?) != self.library => {}
                op => {
                    let block =
                        function.blocks.last_mut().ok_or_else(|| invalid!("Op{op:?} is in no block"))?;
                    block.instructions.push(instruction);
                }
            }
        }
        Err(invalid!("it is cut short in a function"))
    }

    fn declare(&mut self, instruction: Instruction) -> Result<()> {
        let first = instruction.word(0)?;
        match instruction.op {
            Op::MemoryModel if first != AddressingModel::Physical64 as u32 => {
                return Err(unsupported!(
                    "modules other than OpenCL's with 64-bit addresses: compile for spir64"
                ));
            }
            Op::EntryPoint if first == ExecutionModel::Kernel as u32 => {
                self.entries.push((instruction.string(2), instruction.word(1)?));
            }
            Op::ExtInstImport if instruction.string(1) == "OpenCL.std" => self.library = Some(first),
            Op::String => _ = self.strings.insert(first, instruction.string(1)),
            Op::Name => _ = self.names.insert(first, instruction.string(1)),
            Op::Decorate => self.decorations.entry(first).or_default().push(instruction.rest(1).into()),
            Op::ExecutionMode => self.modes.entry(first).or_default().push(instruction.rest(1).into()),
            Op::GroupDecorate => {
                let group = self
                    .decorations
                    .get(&first)
                    .map_or(&[][..], |group| &group[..group.len().min(16)])
                    .to_vec();
                instruction
                    .rest(1)
                    .iter()
                    .for_each(|&id| self.decorations.entry(id).or_default().extend(group.clone()));
            }
            Op::Constant
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::ConstantComposite
            | Op::ConstantNull
            | Op::SpecConstant
            | Op::SpecConstantTrue
            | Op::SpecConstantFalse
            | Op::SpecConstantComposite
            | Op::SpecConstantOp
            | Op::ConstantSampler
            | Op::Undef
            | Op::Variable => {
                self.globals.insert(instruction.word(1)?, instruction);
            }
            _ => {
                if let Some(declared) = self.read_type(&instruction)? {
                    self.types.insert(first, Arc::new(declared));
                }
            }
        }
        Ok(())
    }

    fn read_type(&self, instruction: &Instruction) -> Result<Option<Type>> {
        let word = |at| instruction.word(at);
        let class = || StorageClass::from_u32(word(1)?).ok_or_else(|| invalid!("an unknown storage class"));
        let kind = match instruction.op {
            Op::TypeVoid => Kind::Void,
            Op::TypeBool => Kind::Scalar(Scalar::Bool),
            Op::TypeInt if matches!(word(1)?, 8 | 16 | 32 | 64) => Kind::Scalar(Scalar::Int(word(1)? as u8)),
            Op::TypeFloat if matches!(word(1)?, 16 | 32 | 64) => Kind::Scalar(Scalar::Float(word(1)? as u8)),
            Op::TypeInt | Op::TypeFloat => Kind::Opaque(format!("numbers of {} bits", word(1)?)),
            Op::TypeEvent | Op::TypeQueue | Op::TypeDeviceEvent => Kind::Scalar(LONG),
            Op::TypePointer => Kind::Pointer(class()?, word(2)?),
            Op::TypeForwardPointer => Kind::Pointer(class()?, 0),
            Op::TypeVector => match self.type_of(word(1)?)? {
                element if matches!(element.kind, Kind::Scalar(_)) && (2..=16).contains(&word(2)?) => {
                    Kind::Vector(element, word(2)?.into())
                }
                _ => Kind::Opaque("vectors other than OpenCL's".into()),
            },
            Op::TypeArray => Kind::Array(self.type_of(word(1)?)?, self.literal(word(2)?)?),
            Op::TypeStruct => {
                let members =
                    instruction.rest(1).iter().map(|&id| self.type_of(id)).collect::<Result<_>>()?;
                return Type::of_members(members, self.decoration(word(0)?, Decoration::CPacked).is_some())
                    .map(Some);
            }
            Op::TypeImage | Op::TypeSampledImage => Kind::Opaque("images".into()),
            Op::TypeSampler => Kind::Opaque("samplers and images".into()),
            Op::TypePipe | Op::TypeReserveId => Kind::Opaque("pipes".into()),
            Op::TypeOpaque | Op::TypeFunction => Kind::Opaque("values of incomplete types".into()),
            _ => return Ok(None),
        };
        Type::new(kind).map(Some)
    }

    pub(crate) fn type_of(&self, id: Id) -> Result<Arc<Type>> {
        self.types.get(&id).cloned().ok_or_else(|| invalid!("%{id} is not a type"))
    }

    /// The bits of a plain constant.
    pub(crate) fn literal(&self, id: Id) -> Result<u64> {
        match self.globals.get(&id) {
            Some(constant) if matches!(constant.op, Op::Constant | Op::SpecConstant | Op::ConstantNull) => {
                Ok(constant.rest(2).iter().take(2).rfold(0, |bits, &word| bits << 32 | u64::from(word)))
            }
            _ => Err(invalid!("%{id} is not a constant")),
        }
    }

    pub(crate) fn name_of(&self, id: Id) -> Option<&str> {
        self.names.get(&id).map(String::as_str).filter(|name| !name.is_empty())
    }

    /// The operands of each such decoration.
    pub(crate) fn decorations(&self, id: Id, decoration: Decoration) -> impl Iterator<Item = &[u32]> {
        self.decorations
            .get(&id)
            .into_iter()
            .flatten()
            .filter_map(move |words| words.strip_prefix(&[decoration as u32]))
    }

    pub(crate) fn decoration(&self, id: Id, decoration: Decoration) -> Option<&[u32]> {
        self.decorations(id, decoration).next()
    }

    pub(crate) fn has_attribute(&self, parameter: Id, attribute: spirv::FunctionParameterAttribute) -> bool {
        self.decorations(parameter, Decoration::FuncParamAttr).any(|words| words == [attribute as u32])
    }

    pub(crate) fn mode(&self, entry: Id, mode: spirv::ExecutionMode) -> Option<&[u32]> {
        self.modes.get(&entry)?.iter().find_map(|words| words.strip_prefix(&[mode as u32]))
    }
}
