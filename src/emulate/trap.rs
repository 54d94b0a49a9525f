//! The instruction behind a SIGILL, and whose fault it is.

use std::path::PathBuf;

use iced_x86::{Decoder, DecoderOptions, Instruction};
use serde::{Deserialize, Serialize};

use crate::arch::Target;
use crate::audit::{needed_features, spelled};

#[derive(Debug, Serialize, Deserialize)]
pub struct Trap {
    pub program: PathBuf,
    /// The memory at the address that trapped.
    pub bytes: Vec<u8>,
}

impl Trap {
    fn instruction(&self) -> Instruction {
        Decoder::new(64, &self.bytes, DecoderOptions::NONE).decode()
    }

    /// Says what the instruction needs, if the real `target` lacks that too.
    pub fn beyond(&self, target: &Target) -> Option<String> {
        let feature = needed_features(self.instruction().code()).find(|feature| !target.has(feature))?;
        Some(format!("`{}` needs {feature}", spelled(&self.instruction())))
    }

    /// The one of qemu's `gaps` that the instruction needs.
    pub fn gap(&self, gaps: &[String]) -> Option<&'static str> {
        needed_features(self.instruction().code()).find(|feature| gaps.iter().any(|gap| gap == feature))
    }
}
