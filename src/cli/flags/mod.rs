//! Every flag, one group in each file, and what the settings among them come to.

mod building;
mod caching;
mod cpu;
mod easystack;
mod fetching;
mod images;
mod jobs;
mod maintaining;
pub mod paths;
mod planning;
mod recipes;
mod running;
mod settings;

use std::sync::Arc;

use clap::{Command, CommandFactory, Parser};

use crate::config::Unsupported;
use crate::easyblock::Library;
use crate::env::Env;
use crate::error::Result;
use crate::event::{Cancel, Reporter};
use crate::load::LoadOptions;
use crate::ops::Site;
use crate::ops::wanted::{Easystack, Wanted};
use crate::ui;

/// What `-h` shows in place of the flags.
const TASKS: &str = include_str!("tasks.txt");
const ABOUT_SETTINGS: &str =
    "Any long option can be set as EBB_NAME or in config.cfg. --disable-NAME turns a switch off.";

/// Build software from source, once for each CPU, and write modules for it.
#[derive(Debug, Parser)]
#[command(name = "ebb", version, args_override_self = true, max_term_width = 120, after_help = TASKS, after_long_help = ABOUT_SETTINGS)]
pub struct Args {
    /// Recipes to build, by path or by name, with or without .lua or .eb
    #[arg(value_name = "RECIPE")]
    pub names: Vec<String>,

    /// Answer a query in JSON
    #[arg(long)]
    pub json: bool,

    #[command(flatten, next_help_heading = "Planning")]
    pub planning: planning::PlanningArgs,
    #[command(flatten, next_help_heading = "Folders and settings")]
    pub settings: settings::SettingsArgs,
    #[command(flatten, next_help_heading = "CPUs")]
    pub cpu: cpu::CpuArgs,
    #[command(flatten, next_help_heading = "Recipes")]
    pub recipes: recipes::RecipesArgs,
    #[command(flatten, next_help_heading = "Sources")]
    pub fetching: fetching::FetchingArgs,
    #[command(flatten, next_help_heading = "Running")]
    pub running: running::RunningArgs,
    #[command(flatten, next_help_heading = "Building")]
    pub building: building::BuildingArgs,
    #[command(flatten, next_help_heading = "Installed software")]
    pub maintaining: maintaining::MaintainingArgs,
    #[command(flatten, next_help_heading = "Clusters")]
    pub jobs: jobs::JobsArgs,
    #[command(flatten, next_help_heading = "Binary cache")]
    pub caching: caching::CachingArgs,
    #[command(flatten, next_help_heading = "Images")]
    pub images: images::ImagesArgs,
}

pub fn command() -> Command {
    Args::command().mut_args(|arg| arg.hide_short_help(true))
}

impl Args {
    pub fn site(&self, env: Env, callers_umask: u32) -> Result<Site> {
        let folders = self.settings.folders(&env)?;
        let robot_paths = self.recipes.robot_folders(&env)?;
        let offline = self.fetching.offline;
        // Downloads may be licensed to the caller alone, so they obey that umask unless the site sets one.
        let download_umask =
            self.building.umask.unwrap_or(callers_umask & (0o057 | self.building.umask(callers_umask)));
        Ok(Site {
            library: Arc::new(Library::new(&folders.easyblocks)?),
            cancel: Cancel::default(),
            reporter: &ui::Plain,
            layout: self.settings.layout(&folders, &env)?,
            arch: self.cpu.arch.clone(),
            fallback_arch: self.cpu.fallback_arch.clone(),
            optarch: self.cpu.optarch.clone(),
            recipe_folders: [self.planning.robot_folders(&env)?, robot_paths.clone()].concat(),
            loading: LoadOptions {
                hooks: paths::optional(&self.settings.hooks, &env)?,
                warn: Some(|text| ui::Plain.warn(text.to_owned())),
                ..LoadOptions::default()
            },
            fetching: self.fetching.options(&folders, robot_paths, &self.building, download_umask, &env),
            building: self.building.options(&folders, offline, self.building.umask(callers_umask), &env)?,
            running: self.running.options(&env)?,
            caching: self.caching.options(&folders, &self.fetching, &self.building, &env)?,
            env,
        })
    }

    /// Whether the command says what to build, by naming recipes or in another way.
    pub fn wants_recipes(&self) -> bool {
        !self.names.is_empty() || self.planning.easystack.is_some() || self.planning.rebuild_stale
    }

    /// `judge` is given the options of the easystack that ebb cannot apply.
    pub fn wanted(&self, env: &Env, judge: impl Fn(Vec<Unsupported>) -> Result<()>) -> Result<Wanted> {
        let read = |file: std::path::PathBuf| {
            let stack = easystack::read(&file, &self.planning)?;
            judge(stack.unsupported)?;
            let entries = stack.entries.into_iter();
            let entries = entries.map(|(name, args)| Ok((name, args.options(env)?))).collect::<Result<_>>()?;
            Result::<_>::Ok(Easystack { file, entries })
        };
        Ok(Wanted {
            names: self.names.clone(),
            options: self.planning.options(env)?,
            easystack: paths::optional(&self.planning.easystack, env)?.map(read).transpose()?,
            rebuild_stale: self.planning.rebuild_stale,
        })
    }
}
