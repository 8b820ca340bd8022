//! The small parts that every bar is made of.

pub use wavefence_web::controls::{Select, Toggle, input_of, prose};

pub use crate::root::Sender;
