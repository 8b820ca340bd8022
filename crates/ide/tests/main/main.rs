//! What an editor asks: incremental answers, the queries at a cursor, and the views across targets.

mod all_targets;
mod caches;
mod editing;
mod lds;
mod pipeline;
mod reference;
mod robust;
mod rules;
mod side_by_side;
mod views;
