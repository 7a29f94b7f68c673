//! Runs unmodified OpenCL C on skc's model of Gen9.
//!
//! The [`Compiler`] turns source into a SPIR-V [`Module`], and [`Module::load`] turns one of its kernels into a
//! [`skc_sim::Kernel`], which is launched and checked like any other. On the way:
//!
//! | Step | Does |
//! |---|---|
//! | `module` | reads the words |
//! | `lower` | inlines every call, and takes every value apart into 32-bit registers |
//! | `optimize`, `allocate` | remove copies, and share out the registers |
//! | `run` | interprets the result, a whole subgroup at each step |

#[macro_use]
mod alu;
#[macro_use]
mod error;

mod agreement;
mod allocate;
mod code;
mod compiler;
mod format;
mod interface;
mod leeway;
mod load;
mod lower;
mod module;
mod optimize;
mod port;
mod run;
mod scalar;
mod writes;

pub use agreement::{Accord, Origins, compare};
pub use compiler::{Compiler, module_of};
pub use error::{Error, Result};
pub use format::general;
pub use interface::{Declared, Interface, Takes};
pub use load::Loaded;
pub use module::Module;
pub use port::{Port, compile_for, model, port_or_source, source};
