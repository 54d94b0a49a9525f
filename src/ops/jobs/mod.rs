//! Batch jobs: submitting them, running one on its node, and following them from any shell.

pub mod node;
pub mod queue;
pub mod submit;
