//! Types, and how they lie in memory.

use std::sync::Arc;

use smallvec::SmallVec;
use spirv::{StorageClass, Word as Id};

use crate::Result;

const MAX_DEPTH: u32 = 64;
/// The most numbers in a value. Larger arrays are fine as long as they stay in memory.
const MAX_SCALARS: u64 = 1 << 14;

/// The type of one number, with its bits. Pointers, events and queues are 64-bit integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Int(u8),
    Float(u8),
}

pub const INT: Scalar = Scalar::Int(32);
pub const LONG: Scalar = Scalar::Int(64);
pub const HALF: Scalar = Scalar::Float(16);
pub const FLOAT: Scalar = Scalar::Float(32);
pub const DOUBLE: Scalar = Scalar::Float(64);

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 32,
            Self::Int(bits) | Self::Float(bits) => bits.into(),
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// All its bits set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }
}

type Layout = SmallVec<(u32, Scalar), 4>;

#[derive(Debug)]
pub enum Kind {
    Void,
    Scalar(Scalar),
    Pointer(StorageClass, Id),
    Vector(Arc<Type>, u64),
    Array(Arc<Type>, u64),
    /// Each member's offset.
    Struct(Vec<(u64, Arc<Type>)>),
    /// Something that the model does not have, by name.
    Opaque(String),
}

#[derive(Debug)]
pub struct Type {
    pub kind: Kind,
    pub bytes: u64,
    pub alignment: u64,
    /// The size of its largest number.
    pub widest: u32,
    /// How many numbers it holds.
    pub scalars: u64,
    depth: u32,
}

impl Type {
    pub fn new(kind: Kind) -> Result<Self> {
        let leaf = |bytes: u32| (bytes.into(), bytes.into(), bytes, 1, 0);
        let (bytes, alignment, widest, scalars, depth) = match &kind {
            Kind::Void => (0, 1, 1, 0, 0),
            Kind::Scalar(scalar) => leaf(scalar.bytes()),
            Kind::Pointer(..) | Kind::Opaque(_) => leaf(8),
            Kind::Vector(element, count) => {
                let bytes = element.bytes * count.next_power_of_two();
                (bytes, bytes, element.widest, *count, 1)
            }
            Kind::Array(element, count) => {
                let times = |each: u64| each.saturating_mul(*count);
                (
                    times(element.bytes),
                    element.alignment,
                    element.widest,
                    times(element.scalars),
                    element.depth + 1,
                )
            }
            Kind::Struct(members) => members.iter().fold((0, 1, 1, 0u64, 1), |so_far, (offset, member)| {
                let (alignment, widest) = (so_far.1.max(member.alignment), so_far.2.max(member.widest));
                (
                    offset + member.bytes,
                    alignment,
                    widest,
                    so_far.3.saturating_add(member.scalars),
                    so_far.4.max(member.depth + 1),
                )
            }),
        };
        if bytes > u32::MAX.into() || depth > MAX_DEPTH {
            return Err(unsupported!("types of over 4 GiB, or nested over {MAX_DEPTH} deep"));
        }
        Ok(Self { kind, bytes, alignment, widest, scalars, depth })
    }

    pub fn of_members(members: Vec<Arc<Self>>, is_packed: bool) -> Result<Self> {
        let mut end = 0u64;
        let place = |member: Arc<Self>| {
            let offset = if is_packed { end } else { end.next_multiple_of(member.alignment) };
            end = offset + member.bytes;
            (offset, member)
        };
        let unpadded = Self::new(Kind::Struct(members.into_iter().map(place).collect()))?;
        let alignment = if is_packed { 1 } else { unpadded.alignment };
        Ok(Self { bytes: unpadded.bytes.next_multiple_of(alignment), alignment, ..unpadded })
    }

    /// A member or element: its offset, the numbers before it, and its type.
    pub fn member(&self, index: u32) -> Result<(u64, u64, Arc<Self>)> {
        let at = u64::from(index);
        match &self.kind {
            Kind::Vector(element, count) | Kind::Array(element, count) if at < *count => {
                Ok((at * element.bytes, at.saturating_mul(element.scalars), element.clone()))
            }
            Kind::Struct(members) if at < members.len() as u64 => {
                let (before, (offset, member)) = (&members[..at as usize], &members[at as usize]);
                Ok((
                    *offset,
                    before.iter().fold(0, |sum, (_, it)| it.scalars.saturating_add(sum)),
                    member.clone(),
                ))
            }
            _ => Err(invalid!("a value has no member {index}")),
        }
    }

    /// Each of a value's numbers, with its offset.
    pub fn layout(&self) -> Result<Layout> {
        if self.scalars > MAX_SCALARS {
            return Err(unsupported!("values of over {MAX_SCALARS} numbers"));
        }
        let mut layout = Layout::new();
        self.lay_out(0, &mut layout).map(|()| layout)
    }

    fn lay_out(&self, start: u64, layout: &mut Layout) -> Result<()> {
        match &self.kind {
            _ if self.scalars == 0 => {}
            Kind::Void => {}
            Kind::Scalar(scalar) => layout.push((start as u32, *scalar)),
            Kind::Pointer(..) => layout.push((start as u32, LONG)),
            Kind::Vector(element, count) | Kind::Array(element, count) => {
                (0..*count).try_for_each(|at| element.lay_out(start + at * element.bytes, layout))?;
            }
            Kind::Struct(members) => {
                members.iter().try_for_each(|(offset, member)| member.lay_out(start + offset, layout))?
            }
            Kind::Opaque(name) => return Err(unsupported!("{name}")),
        }
        Ok(())
    }

    /// What an array of arrays is made of; otherwise the type itself.
    pub fn innermost(&self) -> &Self {
        if let Kind::Array(element, _) = &self.kind { element.innermost() } else { self }
    }

    /// The type of all its numbers, if they are alike.
    pub fn sole_scalar(&self) -> Option<Scalar> {
        match &self.kind {
            Kind::Scalar(scalar) => Some(*scalar),
            Kind::Vector(element, _) | Kind::Array(element, _) => element.sole_scalar(),
            Kind::Struct(members) => {
                let mut kinds = members.iter().map(|(_, member)| member.sole_scalar());
                kinds
                    .next()?
                    .filter(|first| self.scalars <= MAX_SCALARS && kinds.all(|other| other == Some(*first)))
            }
            _ => None,
        }
    }
}
