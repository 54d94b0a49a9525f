//! Install trees: their layout, what they hold, and how that is changed safely.

mod changes;
pub mod history;
mod holder;
pub mod init_scripts;
mod inputs;
mod inventory;
mod journal;
mod lease;
mod leftovers;
mod lookup;
mod manifest;
pub mod marks;
mod module_record;
mod permissions;
pub mod previous;
mod publication;
mod receipt;
mod recovery;
pub mod removal;
pub mod shared;
pub mod shortcut;
mod transaction;
mod tree;
mod users;

pub use changes::Change;
pub use holder::{Holder, make_places};
pub use inputs::Inputs;
pub use journal::Placement;
pub use lease::{Claim, Lease};
pub use leftovers::{keeping_place, timestamp};
pub use lookup::{Found, Installed, State};
pub use manifest::{Differences, Manifest};
pub use module_record::ModuleRecord;
pub use permissions::{Permissions, is_mine, make_private};
pub use receipt::{BuiltBy, ComponentRecord, Edge, Need, Receipt, SharedFrom, Usage};
pub use recovery::{moved_aside, recover, settle_leftover};
pub use transaction::{PROGRESS, Transaction};
pub use tree::{
    GPU_TREES, Layer, ModuleSyntax, Tree, USUAL_SUFFIX, folder_of_target, is_in_target_tree, targets_below,
};
