//! Devices that stand in front of another.

use std::time::Duration;

use crate::{AtomicCall, Buffer, Command, Device, Event, Launch, Observation, Pool, Queue, Result};

macro_rules! forward {
    ($($(#[$attribute:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        /// A [`Device`] that passes on every call which it does not override.
        ///
        /// Name the trait only where you implement it: its methods share their names with the device's.
        pub trait Wrapper {
            /// The device behind it.
            fn inner(&self) -> &dyn Device;

            /// The same, to be called.
            fn inner_mut(&mut self) -> &mut dyn Device;

            /// Serves [`Device::breadth`].
            fn breadth(&self) -> u32 {
                self.inner().breadth()
            }

            /// Serves [`Device::create_untimed_queue`], by default as its own `create_queue`.
            fn create_untimed_queue(&mut self) -> Result<Queue> {
                Wrapper::create_queue(self)
            }

            /// Serves [`Device::upload_with`], by default as a command for its own `enqueue`.
            #[track_caller]
            fn upload_with(
                &mut self,
                queue: Queue,
                buffer: Buffer,
                words: usize,
                write: &mut dyn FnMut(&mut [u32]),
                waits: &[Event],
            ) -> Result<Event> {
                Wrapper::enqueue(self, queue, Command::upload_with(buffer, words, write)?, waits)
            }

            $(
                #[doc = concat!("Serves [`Device::", stringify!($name), "`].")]
                $(#[$attribute])*
                fn $name(&mut self, $($argument: $type),*) -> $result {
                    self.inner_mut().$name($($argument),*)
                }
            )*
        }

        impl<W: Wrapper> Device for W {
            fn name(&self) -> &str {
                self.inner().name()
            }

            fn is_sandbox(&self) -> bool {
                self.inner().is_sandbox()
            }

            fn breadth(&self) -> u32 {
                Wrapper::breadth(self)
            }

            fn create_untimed_queue(&mut self) -> Result<Queue> {
                Wrapper::create_untimed_queue(self)
            }

            fn upload_with(
                &mut self,
                queue: Queue,
                buffer: Buffer,
                words: usize,
                write: &mut dyn FnMut(&mut [u32]),
                waits: &[Event],
            ) -> Result<Event> {
                Wrapper::upload_with(self, queue, buffer, words, write, waits)
            }

            $(fn $name(&mut self, $($argument: $type),*) -> $result {
                Wrapper::$name(self, $($argument),*)
            })*
        }
    };
}

forward! {
    fn create_buffer(name: &str, words: u32) -> Result<Buffer>;
    fn release_buffer(buffer: Buffer) -> Result<()>;
    fn create_queue() -> Result<Queue>;
    fn release_queue(queue: Queue) -> Result<()>;
    #[track_caller]
    fn enqueue(queue: Queue, command: Command, waits: &[Event]) -> Result<Event>;
    fn wait(event: Event) -> Result<Duration>;
    #[track_caller]
    fn read(queue: Queue, buffer: Buffer, offset: u32, into: &mut [u32]) -> Result<()>;
    fn observe(launch: &Launch, pins: Option<&[AtomicCall]>) -> Result<Observation>;
    fn declare_pool(pool: Pool<Buffer>) -> Result<()>;
    fn expect_full_pools() -> Result<()>;
    fn checkpoint(label: &str) -> Result<()>;
}
