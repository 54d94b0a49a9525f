//! Building once what does not depend on the CPU. When in doubt, each target builds its own.

mod key;
mod offers;
mod pieces;
mod traces;
mod verdict;
mod witness;

pub use offers::{choose, expect_alike, offers};
pub use pieces::once;
pub use verdict::judge;
pub use witness::Witness;
