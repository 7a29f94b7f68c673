//! A model of Intel's Gen9 GPU for kernels written in Rust.
//!
//! A kernel is a plain function that runs one subgroup, with explicit [`Lanes`], [`Mask`]s,
//! collectives and atomics. It compiles in two modes: *fast* uses the host's vector instructions and
//! every core, and *checked* tracks undefined values and feeds [`Observer`]s. Both check bounds.
//!
//! ```
//! use skc_sim::{Global, Grid, Input, Machine, Mode, Options, Subgroup, arguments, kernel};
//!
//! arguments! {
//!     struct Args {
//!         values: Input<u32>,
//!         total: Global<u32>,
//!     }
//! }
//!
//! #[inline(always)]
//! fn sum<M: Mode>(sg: Subgroup<M>, args: Args) {
//!     let values = sg.load(args.values, sg.global_id(0));
//!     sg.leader().atomic_add(args.total, 0, sg.reduce_add(values));
//! }
//!
//! let mut machine = Machine::new(Options::checked().seeded(7));
//! let (values, total) = (machine.upload(&[3u32; 64]), machine.upload(&[0u32]));
//! machine.launch(&kernel!(sum, Args, width = 8), Grid::linear(4, 16), &[values.into(), total.into()])?;
//! assert_eq!(machine.read(total), [192]);
//! # Ok::<(), skc_sim::Error>(())
//! ```

#[macro_use]
mod mode;

mod checkers;
mod debugger;
pub mod enqueue;
mod error;
mod explore;
mod finding;
mod grid;
mod kernel;
mod lanes;
mod machine;
mod memory;
mod observer;
mod options;
mod pool;
mod run;
mod scheduler;
mod site;
mod snippet;
mod stats;
mod subgroup;
mod workers;

pub use error::Error;
pub use explore::{Explored, Explorer, Failure, Search};
pub use fearless_simd::Level;
pub use finding::{Actor, Allow, Finding, Findings, Kind, Place, Related};
pub use grid::{Grid, HARDWARE_THREADS, MAX_GROUP_ITEMS, MAX_LOCAL_BYTES};
pub use kernel::{Arguments, Bind, Binder, Body, Entry, Kernel, Parameter, ParameterKind, enter};
pub use lanes::element::{Element, Integer, Word};
pub use lanes::mask::Mask;
pub use lanes::{F32, I32, Lanes, Operand, U32, U64, lanes_of};
pub use machine::{Arg, Buffer, MAX_BUFFER_WORDS, Machine};
pub use memory::UNWRITTEN;
pub use memory::array::{Array, Global, Input, Local, Space, Writable};
pub use mode::Mode;
pub use observer::{
    Access, AccessKind, At, Cause, Event, Fences, Indices, LaunchView, Observer, Origin, Stray, Watch,
};
pub use options::Options;
pub use pool::{Allocator, Owner, Pool};
pub use scheduler::{Schedule, Scheduler, Strategy};
pub use site::{Caller, Site, intern};
pub use stats::{Counts, KernelStats, Stats};
pub use subgroup::atomics::AtomicOp;
pub use subgroup::{Subgroup, interpreted};
pub use workers::Workers;
