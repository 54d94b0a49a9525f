//! Targets, and the queries about CPUs.

use std::path::PathBuf;

use crate::arch::Gpu;
use crate::error::{Error, Result};

#[derive(Debug, clap::Args)]
pub struct CpuArgs {
    /// Build once for each of these CPUs, each into its own tree (archspec's names, or `native`)
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    pub arch: Vec<String>,

    /// Build what depends on CUDA once for each of these GPUs, in a tree on top of its CPU's; with --audit, judge by them
    #[arg(long, value_delimiter = ',', value_name = "cc70,cc80")]
    pub accel: Vec<String>,

    /// Take the dependencies that a target's tree lacks from these older CPUs' trees
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    pub fallback_arch: Vec<String>,

    /// Compiler flags that choose the CPU: GENERIC, FLAGS or `GCC:FLAGS;Intel:FLAGS`. Beside --arch, flags to add
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub optarch: Option<String>,

    /// Name this CPU
    #[arg(long)]
    pub print_arch: bool,

    /// Report the instructions that --arch lacks in the ELF files and static libraries below these paths
    #[arg(long, value_name = "PATH", num_args = 0..)]
    pub audit: Option<Vec<PathBuf>>,
}

impl CpuArgs {
    /// Each CPU with each GPU.
    pub fn targets(&self) -> Result<Vec<String>> {
        let gpus = self.accel.iter().filter(|name| !name.trim().is_empty());
        let gpus = gpus.map(|name| Gpu::named(name)).collect::<Result<Vec<_>>>()?;
        let cpus = match &self.arch[..] {
            cpus if gpus.is_empty() => return Ok(cpus.to_vec()),
            [] if self.audit.is_some() => &["native".to_owned()],
            [] => {
                return Err(Error::bad_option("--accel needs --arch, since a GPU's tree lies in a CPU's")
                    .help("add --arch=native; for one tree and several GPUs, use --cuda-compute-capabilities"));
            }
            cpus => cpus,
        };
        Ok(cpus.iter().flat_map(|cpu| gpus.iter().map(move |gpu| format!("{}+{gpu}", cpu.trim()))).collect())
    }
}
