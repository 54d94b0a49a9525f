//! The builder: enters the sandbox, sets up what all steps share, and runs those that the goal calls for.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::cores::Cores;
use super::dependencies::{self, Dependencies};
use super::log::Log;
use super::module::Description;
use super::part::Part;
use super::relay::Upstream;
use super::resume::Progress;
use super::sandbox::Isolation;
use super::workspace::{Workspace, empty};
use super::{Goal, Step, Task, checks, environment, extensions, postproc};
use crate::easyblock::Library;
use crate::env::Env;
use crate::error::{Error, Exit, OnPath, Result};
use crate::event::{Event, Reporter};
use crate::files::list;
use crate::recipe::Value;
use crate::store::{ComponentRecord, PROGRESS, Receipt};
use crate::wrapper::{WrapperOptions, Wrappers};

pub const ROLE: &str = "--internal-builder";

#[derive(Serialize, Deserialize)]
pub struct Request<T> {
    pub task: T,
    pub workspace: Workspace,
    pub isolation: Option<Isolation>,
    pub binary: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// The kernel refused, for this reason. Nothing was done.
    NoSandbox(String),
    /// There is nothing to publish.
    Finished,
    Built(Box<Product>),
}

#[derive(Serialize, Deserialize)]
pub struct Product {
    pub receipt: Receipt,
    pub module: String,
}

/// What all steps of one job share.
pub struct Build {
    pub task: Task,
    pub workspace: Workspace,
    /// The environment that the user started ebb in.
    pub caller: Env,
    pub library: Library,
    pub log: Arc<Log>,
    pub dependencies: Dependencies,
    pub wrappers: Wrappers,
    pub cores: Cores,
    /// The most cores for one command. It drops when memory runs out.
    pub parallel: AtomicUsize,
    /// What programs have answered to `ctx:probe`.
    pub answers: Mutex<HashMap<String, Option<String>>>,
}

pub fn work(request: Request<Task>) -> Result<Answer> {
    let Request { task, workspace, isolation, binary } = request;
    crate::process::set_own_binary(&binary);
    if let Some(Err(reason)) = isolation.as_ref().map(Isolation::enter) {
        return Ok(Answer::NoSandbox(reason));
    }
    let network = isolation.and_then(|isolation| isolation.confinement).map(|confinement| confinement.network);
    let log = workspace.log.clone();
    let answer = Build::new(task, workspace, network.unwrap_or(true)).and_then(|(build, progress)| {
        let sandbox = serde_json::json!({ "writes_confined": network.is_some(), "network": network.unwrap_or(true) });
        build.reach_goal(progress, sandbox).inspect_err(|error| build.log.line(format_args!("error: {error}")))
    });
    answer.map_err(|error| if log.is_file() { error.detail(format!("log: {}", log.display())) } else { error })
}

impl Build {
    fn new(task: Task, workspace: Workspace, network: bool) -> Result<(Arc<Self>, Progress)> {
        let (caller, library) = (Env::current(), Library::new(&task.options.easyblock_paths)?);
        let base = environment::base(&task, &workspace, &caller, network);
        let dependencies = dependencies::load(&task, &base, &caller)?;
        let mut progress = Progress::new(&task, &library, &dependencies)?;
        if task.goal == Goal::Install
            && workspace.installdir.join(PROGRESS).exists()
            && !progress.take_up(&task, &workspace)
        {
            empty(&workspace.installdir)?;
        }
        if !progress.is_resumed() {
            workspace.clear()?;
        }
        fs::create_dir_all(workspace.home()).on("create", workspace.home())?;
        let log = Log::open(&workspace.log)?;
        log.line(format_args!(
            "== ebb {}: {} for {}",
            env!("CARGO_PKG_VERSION"),
            task.job.module,
            task.job.target.name
        ));
        Upstream.report(Event::Log(workspace.log.clone()));
        let options = wrapper_options(&task, &workspace, &dependencies)?;
        let wrappers = Wrappers::install(&workspace.root.join("wrappers"), &options, &dependencies.for_building)?;
        let (cores, parallel) = (Cores::new(&task.allotment), task.allotment.cores.max(1).into());
        let answers = Mutex::default();
        let build = Self { task, workspace, caller, library, log, dependencies, wrappers, cores, parallel, answers };
        Ok((Arc::new(build), progress))
    }

    pub fn is_rehearsal(&self) -> bool {
        self.task.goal == Goal::Rehearse
    }

    pub fn warn(&self, text: String) {
        self.log.line(format_args!("warning: {text}"));
        Upstream.warn(text);
    }

    /// Under `-x`, shows what would be done and gives true, so that the caller does not do it.
    pub fn rehearses(&self, action: impl FnOnce() -> String) -> bool {
        if self.is_rehearsal() {
            Upstream.report(Event::Output(format!("  {}", crate::source::redact(&action()))));
        }
        self.is_rehearsal()
    }

    fn reach_goal(self: &Arc<Self>, progress: Progress, sandbox: serde_json::Value) -> Result<Answer> {
        if self.task.goal == Goal::Install {
            // The prepare step will want the usual compiler's flags, and it is slow to tell its version.
            let build = self.clone();
            let _ = std::thread::Builder::new()
                .spawn(move || build.wrappers.flags("gcc", &build.dependencies.for_building));
        }
        let main = Part::new(self, 0, self.log.clone())?;
        let mut description = Description::new(&main)?;
        let mut restored = None;
        match &self.task.goal {
            Goal::Prefetch => return self.prefetch().map(|()| Answer::Finished),
            Goal::Restore { archive } => restored = Some(self.restore(archive)?),
            Goal::ModuleOnly | Goal::SanityCheckOnly => {}
            Goal::Install | Goal::Trial { .. } | Goal::Rehearse => self.install(&main, &mut description, progress)?,
        }
        if !main.reaches(Step::Sanitycheck) {
            return Ok(self.stopped());
        }
        let mut receipt = self.receipt();
        match restored {
            Some(old) => {
                let Receipt { environment, alias_of, components, checks, installed_at, .. } = old;
                receipt = Receipt {
                    environment,
                    alias_of,
                    components,
                    checks,
                    installed_at,
                    from_binary_cache: true,
                    ..receipt
                };
            }
            None => {
                (receipt.environment, receipt.alias_of) =
                    main.tolerate(description.environment()).map_err(|error| error.or_exit(Exit::ModuleStep))?;
                receipt.checks.insert("sandbox".to_owned(), sandbox);
            }
        }
        let module = super::module::text(&main, &receipt).map_err(|error| error.or_exit(Exit::ModuleStep))?;
        let results = checks::run(&main, &receipt, &module)?;
        receipt.checks.extend(results);
        if self.task.goal == Goal::SanityCheckOnly || !main.reaches(Step::Module) {
            return Ok(self.stopped());
        }
        let mut module = module;
        main.step(Step::Module, || {
            let path = self.task.job.tree.module_file(&receipt.module, self.task.options.module_syntax);
            module = main.module_write_hook(&path, &module)?;
            self.rehearses(|| format!("write {}:\n{module}", path.display()));
            Ok(())
        })?;
        Ok(if self.is_rehearsal() { Answer::Finished } else { Answer::Built(Box::new(Product { receipt, module })) })
    }

    fn stopped(&self) -> Answer {
        if let Some(step) = self.task.options.stop {
            Upstream.note(format!(
                "stopped after the {} step; the build is in {}",
                step.name(),
                self.workspace.root.display()
            ));
        }
        Answer::Finished
    }

    fn install(self: &Arc<Self>, main: &Part, description: &mut Description, mut progress: Progress) -> Result<()> {
        let (recipe, installdir) = (&self.task.job.recipe, &self.workspace.installdir);
        let adding = self.task.options.only_missing_extensions && !list(installdir).is_empty();
        if recipe.param("deprecated").is_true() {
            let reason = recipe.param("deprecated").as_str().unwrap_or("it gives no reason");
            self.warn(format!("{} is deprecated: {reason}", recipe.origin));
        }
        main.step(Step::Ready, || {
            main.texts("build_info_msg")?.into_iter().for_each(|text| Upstream.note(text.trim().to_owned()));
            Ok(())
        })?;
        if progress.return_to_folders(main)? {
            main.prepare(&[])?;
        } else if adding {
            main.unpack_and_prepare(&[])?;
        } else {
            if recipe.param("dontcreateinstalldir").is_true() && !self.is_rehearsal() {
                let _ = fs::remove_dir(installdir);
            }
            main.build(&[])?;
            for index in 1..=recipe.components.len() {
                let component = Part::new(self, index, self.log.clone())?;
                component.build(&main.tolerate(description.environment())?.0)?;
                if component.reaches(Step::Install) {
                    main.tolerate(
                        postproc::finish_part(&component).map_err(|error| error.or_exit(Exit::PostprocStep)),
                    )?;
                }
            }
        }
        if !recipe.extensions.is_empty() {
            main.step(Step::Extensions, || extensions::install(main, description, &mut progress, adding))?;
        }
        main.step(Step::Postproc, || postproc::run(main, adding))
    }

    fn restore(&self, archive: &std::path::Path) -> Result<Receipt> {
        Upstream.report(Event::Step { step: "restore".to_owned(), detail: None });
        let installdir = &self.workspace.installdir;
        crate::archive::unpack_install(archive, installdir)?;
        let receipt = Receipt::read(installdir)?.filter(|receipt| receipt.hash == self.task.job.inputs.digest());
        receipt.ok_or_else(|| Error::new("the cached install was not made from these inputs"))
    }

    fn prefetch(self: &Arc<Self>) -> Result<()> {
        let cache = &self.workspace.download_cache;
        fs::create_dir_all(cache).on("create", cache)?;
        let main = Part::new(self, 0, self.log.clone())?;
        main.unpack_and_prepare(&[])?;
        main.prefetch()?;
        for (index, component) in self.task.job.recipe.parts().enumerate().skip(1) {
            if self.library.require(&component.easyblock)?.has_prefetch {
                let part = main.sibling(index, self.log.clone())?;
                part.unpack_and_prepare(&[])?;
                part.prefetch()?;
            }
        }
        let marker = self.workspace.prefetch_marker(&self.task);
        fs::write(&marker, "").on("write", &marker)
    }

    /// The receipt, still without the module's environment and the checks.
    fn receipt(&self) -> Receipt {
        let (job, recipe) = (&self.task.job, &self.task.job.recipe);
        let record = |(index, part): (usize, &crate::recipe::Component)| ComponentRecord {
            name: part.name.clone(),
            version: part.version.clone(),
            easyblock: part.easyblock.clone(),
            extension: index > recipe.components.len(),
            files: self.task.files.get(index).cloned().unwrap_or_default(),
        };
        let footer = recipe.param(super::module::footer_parameter(self.task.options.module_syntax));
        let rewritten = self.task.options.hooks.as_ref().is_some_and(|hooks| hooks.text.contains("module_write_hook"));
        Receipt {
            format: Receipt::FORMAT,
            ebb_version: env!("CARGO_PKG_VERSION").to_owned(),
            name: recipe.main.name.clone(),
            version: recipe.main.version.clone(),
            module: job.module.clone(),
            moduleclass: recipe.param("moduleclass").as_str().unwrap_or("base").to_owned(),
            installdir: self.workspace.installdir.clone(),
            target: job.target.name.clone(),
            recipe: recipe.origin.clone(),
            planned_with: job.planned_with.clone(),
            hash: job.inputs.digest(),
            inputs: job.inputs.clone(),
            dependencies: job.dependencies.clone(),
            environment: Vec::new(),
            module_has_footer: footer.is_true() || rewritten,
            alias_of: None,
            components: recipe.parts().enumerate().map(record).collect(),
            checks: BTreeMap::new(),
            installed_at: humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string(),
            from_binary_cache: false,
        }
    }
}

pub fn uses_rpath(task: &Task) -> bool {
    task.options.rpath && toolchain_option(task, "rpath") != Some(&Value::Bool(false))
}

fn toolchain_option<'a>(task: &'a Task, name: &str) -> Option<&'a Value> {
    task.job.recipe.param("toolchainopts").as_dict()?.get(name)
}

fn wrapper_options(task: &Task, workspace: &Workspace, dependencies: &Dependencies) -> Result<WrapperOptions> {
    let target = match toolchain_option(task, "optarch") {
        Some(Value::Bool(false)) => task.job.target.with_flags("")?,
        Some(Value::Str(flags)) => task.job.target.with_flags(flags)?,
        _ => (*task.job.target).clone(),
    };
    let own = ["lib", "lib64"].map(|folder| workspace.installdir.join(folder));
    let others = dependencies.for_building.paths("LIBRARY_PATH").map(PathBuf::from);
    Ok(WrapperOptions {
        target,
        rpath: uses_rpath(task).then(|| own.into_iter().chain(others).collect()),
        ccache: task.options.ccache.clone(),
        log: workspace.log.clone(),
        prefix_maps: vec![
            (workspace.root.clone(), "/build".to_owned()),
            (workspace.tmp.clone(), "/build/tmp".to_owned()),
        ],
    })
}
