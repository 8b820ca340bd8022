//! Facts about the hardware that follow from a generation, each under a name of its own.

/// Defines a method of [`Target`](crate::Target) for each fact. `$target` is the name that the conditions use for it.
macro_rules! facts {
    ($target:ident; $($(#[$doc:meta])* $name:ident: $condition:expr;)*) => {
        impl crate::Target {
            $($(#[$doc])* pub fn $name(&self) -> bool {
                let $target = self;
                $condition
            })*
        }
    };
}

mod emulation;
mod hazards;
mod lowering;
mod waits;
