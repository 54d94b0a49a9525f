//! The entries of a receipt's `shortcuts` that an option of the build causes.
//!
//! Receipts and the keys of cache entries hold these very words, so they must stay as they are.

pub const TESTS_SKIPPED: &str = "--skip-test-step skipped its tests";
pub const TESTS_FORGIVEN: &str = "--ignore-test-failure forgave its failed tests";
pub const EMULATION_SKIPPED: &str = "--disable-emulation skipped its checks on the emulated target";

pub const BY_OPTION: [&str; 3] = [TESTS_SKIPPED, TESTS_FORGIVEN, EMULATION_SKIPPED];
pub const SANITY_SKIPPED: &str = "its sanity check was skipped";
