//! Targets, and the queries about CPUs.

use std::path::PathBuf;

#[derive(Debug, clap::Args)]
pub struct CpuArgs {
    /// Build once for each of these CPUs, each into its own tree (archspec's names, or `native`)
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    pub arch: Vec<String>,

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
