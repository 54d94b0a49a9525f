//! Every flag, one group in each file, and what the settings among them come to.

mod building;
mod caching;
mod cpu;
mod easybuild;
pub mod easystack;
mod fetching;
mod images;
mod jobs;
mod maintaining;
mod modules;
pub mod paths;
mod planning;
mod recipes;
mod recording;
mod running;
mod settings;
mod writing;

use std::sync::Arc;

use clap::{Command, CommandFactory, Parser};

use crate::config::Settings;
use crate::easyblock::Library;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::event::{Cancel, Reporter};
use crate::load::{Externals, LoadOptions, recipes_below};
use crate::ops::wanted::{Easystack, Wanted};
use crate::ops::{ModuleOptions, Site};
use crate::source::Contributions;
use crate::ui;
use easybuild::Included;

/// What `-h` shows in place of the flags.
const TASKS: &str = include_str!("tasks.txt");
const ABOUT_SETTINGS: &str =
    "Any long option can be set as EBB_NAME or in config.cfg. --disable-NAME turns a switch off.";

/// Build software from source, once for each CPU, and write modules for it.
#[derive(Debug, Parser)]
#[command(name = "ebb", version, args_override_self = true, max_term_width = 120)]
#[command(override_usage = "ebb [OPTIONS] [RECIPE]...", after_help = TASKS, after_long_help = ABOUT_SETTINGS)]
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
    #[command(flatten, next_help_heading = "Writing recipes")]
    pub writing: writing::WritingArgs,
    #[command(flatten, next_help_heading = "Sources")]
    pub fetching: fetching::FetchingArgs,
    #[command(flatten, next_help_heading = "Running")]
    pub running: running::RunningArgs,
    #[command(flatten, next_help_heading = "Building")]
    pub building: building::BuildingArgs,
    #[command(flatten, next_help_heading = "Modules")]
    pub modules: modules::ModulesArgs,
    #[command(flatten, next_help_heading = "Logs and records")]
    pub recording: recording::RecordingArgs,
    #[command(flatten, next_help_heading = "EasyBuild")]
    pub easybuild: easybuild::EasyBuildArgs,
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
    /// With `reads_recipes`, the commits and pull requests that the settings name are fetched.
    pub fn site(&self, settings: &Settings, env: Env, callers_umask: u32, reads_recipes: bool) -> Result<Site> {
        let folders = self.settings.folders(&env)?;
        let robot_paths = self.recipes.robot_folders(&env)?;
        let (offline, umask) = (self.fetching.offline, self.building.umask(callers_umask));
        // Downloads may be licensed to the caller alone, so they obey that umask unless the site sets one.
        let download_umask = self.building.umask.unwrap_or(callers_umask & (0o057 | umask));
        let mut building = self.building.options(&folders, offline, umask, &env)?;
        // Each target's second build is compared with its own first.
        building.site.builds_apart |= self.caching.check_reproducible;
        let (modes, folder) = (building.permissions.modes(), folders.sources[0].join(".ebb/contributions-1"));
        let store = reads_recipes.then(|| Contributions { folder, offline, modes, env: env.clone() });

        let hooks = Included::of(&self.settings.hooks, &env)?;
        let toolchains = Included::of(&self.easybuild.include_toolchains, &env)?;
        let schemes = Included::of(&self.modules.include_module_naming_schemes, &env)?;
        if let Some(path) = toolchains.lua.iter().find(|path| !path.is_dir()) {
            return Err(Error::bad_option(format!("--include-toolchains: {} is not Python", path.display()))
                .help("families in Lua go into a toolchains/site_families.lua, given with --include-easyblocks"));
        }
        let python = [hooks.python, folders.easyblocks.python.clone(), toolchains.python, schemes.python];
        let easybuild = self.easybuild.easybuild(python, store.as_ref(), settings, &env)?;
        let contributed = store.map(|store| self.easybuild.recipe_folders(&store)).transpose()?.unwrap_or_default();

        let (own, recording) = (&mut building.site, &self.recording);
        own.easybuild = easybuild.as_ref().map(|easybuild| easybuild.launch.clone());
        (own.module_style, own.python_search_path) =
            (self.modules.style(&env)?, self.modules.prefer_python_search_path);
        (own.logs_environments, own.streams_output) = (recording.debug, recording.trace || recording.logtostdout);
        (own.zip_logs, own.repository) = (recording.zip_logs.clone(), recording.repository(&env)?);
        own.sets_default_module = self.maintaining.set_default_module;
        let warn: fn(&str) = |text| ui::Plain.warn(text.to_owned());
        Site {
            library: Arc::new(Library::new(&folders.easyblocks.lua)?),
            cancel: Cancel::default(),
            reporter: &ui::Plain,
            layout: self.settings.layout(&folders, &self.modules.suffix_modules_path, &env)?,
            arch: self.cpu.targets()?,
            fallback_arch: self.cpu.fallback_arch.clone(),
            optarch: self.cpu.optarch.clone(),
            recipe_folders: [contributed.clone(), self.planning.robot_folders(&env)?, robot_paths.clone()].concat(),
            contributed,
            hooks_for: self.easybuild.hooks_for.clone(),
            modules: ModuleOptions {
                schemes: schemes.lua,
                more_classes: self.modules.moduleclasses.clone(),
                updates_cache: self.modules.update_modules_tool_cache,
            },
            loading: LoadOptions {
                hooks: hooks.lua.into_iter().next(),
                easybuild,
                externals: Externals::read(&paths::expanded(&self.modules.external_modules_metadata, &env)?)?,
                sysroot: building.site.sysroot.clone(),
                filter_env_vars: building.filter_env_vars.clone(),
                ignore_checksums: self.fetching.ignore_checksums,
                warn: Some(warn).filter(|_| !self.easybuild.check_site),
                toolchains: None,
            },
            fetching: self.fetching.options(&folders, robot_paths, &self.building, download_umask, &env),
            building,
            running: self.running.options(&env)?,
            caching: self.caching.options(&folders, &self.fetching, &self.building, &env)?,
            env,
        }
        .introduced_to_easybuild()
    }

    /// Whether the command says what to build, by naming recipes or in another way.
    pub fn wants_recipes(&self) -> bool {
        let by_flag =
            self.planning.easystack.is_some() || self.planning.rebuild_stale || self.easybuild.names_recipes();
        !self.names.is_empty() || by_flag
    }

    /// `entries` are those of the easystack that this part of the command is about.
    pub fn wanted(&self, site: &Site, entries: &[easystack::Entry]) -> Result<Wanted> {
        let (env, mut names) = (&site.env, self.names.clone());
        let with_entries = |file| {
            let entries =
                entries.iter().map(|entry| Ok((entry.name.clone(), entry.planning(&self.planning)?.options(env)?)));
            Result::<_>::Ok(Easystack { file, entries: entries.collect::<Result<_>>()? })
        };
        let easystack = paths::optional(&self.planning.easystack, env)?.map(with_entries).transpose()?;
        for folder in site.contributed.iter().filter(|_| self.names.is_empty() && easystack.is_none()) {
            names.extend(recipes_below(folder)?.iter().map(ToString::to_string));
        }
        let mut options = self.planning.options(env)?;
        options.robot |= self.maintaining.export.is_some();
        // A script is for the recipe that was named, installed or not.
        (options.robot, options.rebuild) =
            if self.recording.dump_env_script { (false, true) } else { (options.robot, options.rebuild) };
        Ok(Wanted {
            names,
            options,
            easystack,
            rebuild_stale: self.planning.rebuild_stale,
            only_checks: self.building.sanity_check_only,
        })
    }
}
