//! The rules of a well-formed module, beyond its syntax. The reader applies them as it goes.

mod function;
mod intrinsics;
mod metadata;
mod typing;

pub(crate) use function::{check_attributes, check_body, check_signature};
pub use intrinsics::intrinsic_name;
pub(crate) use intrinsics::{Intrinsic, check_literals, is_overload};
pub(crate) use metadata::check_attachments;
pub(crate) use typing::{check_flags, result_type};

/// Fails with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
use require;
