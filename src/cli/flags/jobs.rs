//! Batch jobs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{paths, running};
use crate::arch::{Gpu, Target};
use crate::error::{Error, Result};
use crate::ops::Site;
use crate::process::own_binary;
use crate::schedule::cluster::{JobOptions, System, Volume, kubernetes};
use crate::schedule::{Resources, units};

#[derive(Debug, clap::Args)]
pub struct JobsArgs {
    /// Fetch here, then submit one batch job for each package and target
    #[arg(long)]
    pub job: bool,

    /// Follow the jobs to their end; with no recipes, those that are in the queue now
    #[arg(long)]
    pub job_wait: bool,

    /// List the jobs of this prefix, or those of the named modules or recipes
    #[arg(long)]
    pub job_status: bool,

    /// Cancel the jobs of this prefix, or those of the named modules or recipes
    #[arg(long)]
    pub job_cancel: bool,

    /// The batch system
    #[arg(long, value_name = "NAME", default_value = "Slurm", ignore_case = true)]
    pub job_backend: System,

    /// Cores for each job, unless its recipe says otherwise [default: --build-cores]
    #[arg(long, value_name = "N", value_parser = running::core_count())]
    pub job_cores: Option<usize>,

    /// The hours that a job may take, unless its recipe says otherwise [default: --build-time, or 24]
    #[arg(long, value_name = "HOURS", value_parser = parse_hours)]
    pub job_max_walltime: Option<u64>,

    /// Where the jobs' output goes
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub job_output_dir: PathBuf,

    /// The nodes for a target: a Slurm constraint, an HTCondor requirement or a selector of Kubernetes labels; repeatable
    #[arg(long, value_name = "ARCH:EXPR")]
    pub job_constraint: Vec<String>,

    /// The Slurm partition for a target, or for all; repeatable
    #[arg(long, value_name = "[ARCH:]NAME")]
    pub job_partition: Vec<String>,

    /// One more argument for sbatch, line for HTCondor's submit files, or field of a pod's spec; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub job_option: Vec<String>,

    /// Run jobs in this image: an Apptainer file for HTCondor, or a name in a registry for Kubernetes
    #[arg(long, value_name = "IMAGE")]
    pub job_image: Option<PathBuf>,

    /// A folder that Kubernetes pods share with this machine: a claim mounted there, or the nodes' own; repeatable
    #[arg(long, value_name = "[CLAIM:]DIR", value_delimiter = ',')]
    pub job_volume: Vec<String>,

    /// The longest pause between two looks at the queue
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_pause)]
    pub job_polling_interval: std::time::Duration,

    /// What a batch job runs
    #[arg(long, hide = true)]
    pub job_run: Option<PathBuf>,

    /// What an HTCondor graph runs to wait for another graph's job
    #[arg(long, hide = true)]
    pub job_await: Option<PathBuf>,

    /// What a Kubernetes Job runs to start others in their order
    #[arg(long, hide = true)]
    pub job_steward: Vec<PathBuf>,
}

fn parse_hours(text: &str) -> Result<u64, String> {
    units::parse_time(&format!("{text}h")).or_else(|_| units::parse_time(text))
}

fn parse_pause(text: &str) -> Result<std::time::Duration, String> {
    let seconds = text.parse::<f64>().ok().filter(|seconds| (0.01..=86400.0).contains(seconds));
    seconds.map(std::time::Duration::from_secs_f64).ok_or_else(|| "expected a number of seconds above 0".to_owned())
}

impl JobsArgs {
    pub fn options(&self, site: &Site) -> Result<JobOptions> {
        let system = self.job_backend;
        let image = match system {
            System::Kubernetes => self.job_image.clone(),
            _ => paths::optional(&self.job_image, &site.env)?,
        };
        match (system, &image) {
            (System::Slurm, Some(_)) => {
                return Err(Error::bad_option("--job-image needs --job-backend=HTCondor or Kubernetes"));
            }
            (System::HtCondor | System::Kubernetes, _) if !self.job_partition.is_empty() => {
                return Err(Error::bad_option("only Slurm has partitions").help("use --job-constraint"));
            }
            (System::Slurm | System::HtCondor, _) if !self.job_volume.is_empty() => {
                return Err(Error::bad_option("--job-volume needs --job-backend=Kubernetes"));
            }
            (System::HtCondor, Some(image)) if !image.exists() => {
                return Err(Error::bad_option(format!("--job-image: {} does not exist", image.display())));
            }
            _ => {}
        }
        let constraints = by_target("--job-constraint", &self.job_constraint)?;
        if let Some(constraint) = constraints.get("") {
            return Err(Error::bad_option(format!("--job-constraint={constraint} names no target"))
                .help(format!("write it as ARCH:EXPR, such as haswell:{constraint}")));
        }
        let mut partitions = by_target("--job-partition", &self.job_partition)?;
        let (defaults, parallel) = (site.running.defaults, site.running.cores);
        let options = JobOptions {
            system,
            defaults: Resources {
                cores: self.job_cores.or(defaults.cores).or(parallel),
                seconds: self.job_max_walltime.or(defaults.seconds),
                max_cores: [defaults.max_cores, parallel].into_iter().flatten().min(),
                ..defaults
            },
            constraints,
            partition: partitions.remove(""),
            partitions,
            output_dir: site.absolute(&self.job_output_dir)?,
            image,
            volumes: self.job_volume.iter().map(|text| volume(text.trim())).collect::<Result<_>>()?,
            passed_on: self.job_option.clone(),
            passed_variables: site.building.pass_env_vars.clone(),
            cache: site.caching.clone(),
            modes: site.building.permissions.modes(),
            binary: own_binary()?.to_string_lossy().into_owned(),
        };
        if system == System::Kubernetes {
            kubernetes::check_options(&options)?;
        }
        Ok(options)
    }
}

fn volume(text: &str) -> Result<Volume> {
    let (claim, path) = text.split_once(':').map_or((None, text), |(claim, path)| (Some(claim.to_owned()), path));
    if !path.starts_with('/') || claim.as_ref().is_some_and(|claim| claim.is_empty() || claim.contains('/')) {
        return Err(Error::bad_option(format!("--job-volume={text} is neither CLAIM:DIR nor DIR"))
            .help("give the folder's whole path, which is the same here and in the pods, as in apps:/apps"));
    }
    Ok(Volume { claim, path: path.into() })
}

/// Reads `ARCH:VALUE` settings; one without a target has the empty name. A variable or a config file can hold only one
/// value, so several may be joined by commas.
fn by_target(flag: &str, values: &[String]) -> Result<BTreeMap<String, String>> {
    let named = |name: &str| {
        Gpu::named(name).map(|gpu| gpu.to_string()).or_else(|_| Target::named(name.trim()).map(|it| it.name))
    };
    let starts_entry = |part: &str| part.split_once(':').is_some_and(|(name, _)| named(name).is_ok());
    let mut entries: Vec<String> = Vec::new();
    for (index, part) in values.iter().flat_map(|value| value.split([',', '\n']).enumerate()) {
        match entries.last_mut() {
            Some(last) if index > 0 && !starts_entry(part) => *last = format!("{last},{part}"),
            _ => entries.push(part.to_owned()),
        }
    }
    let mut settings = BTreeMap::new();
    for entry in entries.iter().filter(|entry| !entry.trim().is_empty()) {
        let (target, value) = match entry.split_once(':') {
            Some((name, value)) => (named(name).map_err(|error| error.within(flag))?, value),
            None => (String::new(), entry.as_str()),
        };
        let value = value.trim().trim_matches(',');
        if value.is_empty() {
            return Err(Error::bad_option(format!("{flag}={entry} has nothing after its colon")));
        }
        settings.insert(target, value.to_owned());
    }
    Ok(settings)
}
