//! What the builds of a run may use.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;

use super::paths;
use crate::env::Env;
use crate::error::Result;
use crate::ops::RunOptions;
use crate::schedule::units::{parse_memory, parse_time};
use crate::schedule::{MOST_CORES, Resources};

#[derive(Debug, clap::Args)]
pub struct RunningArgs {
    /// Download and verify the sources, and build nothing
    #[arg(long, alias = "fetch-all")]
    pub fetch: bool,

    /// The cores that all builds share [default: what affinity, cgroups and Slurm allow]
    #[arg(long, value_name = "N", value_parser = core_count())]
    pub parallel: Option<usize>,

    /// The most cores that any one build uses
    #[arg(long, value_name = "N", value_parser = core_count())]
    pub max_parallel: Option<usize>,

    /// The memory that all builds share, such as 64G [default: what cgroups and Slurm allow]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    pub memory: Option<u64>,

    /// The GPUs that builds may ask for, such as 0,1 [default: CUDA_VISIBLE_DEVICES, or all]
    #[arg(long, value_name = "DEVICES", value_delimiter = ',')]
    pub gpu_devices: Vec<String>,

    /// Cores of its own for each build, unless its recipe says otherwise [default: builds share]
    #[arg(long, value_name = "N", value_parser = core_count())]
    pub build_cores: Option<usize>,

    /// Memory for each build, unless its recipe says otherwise [default: by its last build]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    pub build_memory: Option<u64>,

    /// GPUs for each build, unless its recipe says otherwise
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub build_gpus: usize,

    /// The time that a build may take, such as 2h, unless its recipe says otherwise
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub build_time: Option<u64>,

    /// After a failure, build all that does not depend on it (on; --disable-keep-going starts nothing more)
    #[arg(long, default_value_t = true)]
    pub keep_going: bool,

    /// Draw what ran when, as SVG
    #[arg(long, value_name = "FILE")]
    pub timeline: Option<PathBuf>,
}

pub fn core_count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MOST_CORES as u64)
}

impl RunningArgs {
    pub fn options(&self, env: &Env) -> Result<RunOptions> {
        Ok(RunOptions {
            cores: self.parallel,
            memory: self.memory,
            gpus: self.gpu_devices.clone(),
            defaults: Resources {
                cores: self.build_cores,
                max_cores: self.max_parallel,
                memory: self.build_memory,
                gpus: self.build_gpus,
                test_gpus: 0,
                seconds: self.build_time,
            },
            keep_going: self.keep_going,
            timeline: paths::optional(&self.timeline, env)?,
        })
    }
}
