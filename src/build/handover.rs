//! The producer that has the site's EasyBuild make the files, behind ebb's compiler wrappers.
//!
//! `src/easybuild/driver` is the other side of this.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::Deserialize;
use serde_json::json;

use super::builder::{Build, uses_rpath};
use super::product::Made;
use super::relay::Parent;
use super::{Step, dependencies, describe, environment, postproc, tail};
use crate::checksum::{concealed, sha256_file};
use crate::description::{CheckCommand, Description, Import, Sanity};
use crate::env::{Env, EnvOp};
use crate::error::{Error, Exit, OnPath, Result};
use crate::event::{Event, Reporter};
use crate::files::{self, list, remove_all, write_atomically};
use crate::modulefile::Tool;
use crate::plan::{Job, Provenance};
use crate::process::{Cmd, CommandLine, quote};
use crate::recipe::{Handover, Origin};
use crate::store::{ModuleSyntax, shortcut};

#[derive(Default, Deserialize)]
struct Report {
    /// The last that began.
    step: Option<String>,
    error: Option<String>,
    /// Under `--skip`, those that were built.
    extensions: Option<Vec<String>>,
    sanity: Checked,
    module: Option<Written>,
}

#[derive(Default, Deserialize)]
struct Checked {
    files: Vec<Vec<String>>,
    dirs: Vec<Vec<String>>,
    commands: Vec<String>,
    imports: Vec<Imported>,
}

#[derive(Deserialize)]
struct Imported {
    name: String,
    command: String,
    stdin: Option<String>,
}

/// EasyBuild's module.
#[derive(Deserialize)]
struct Written {
    statements: Vec<Statement>,
    /// All else.
    code: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Statement {
    Description { help: Vec<(String, String)>, whatis: Vec<String> },
    Environment(Vec<EnvOp>),
    Load(String),
    Alias(String, String),
    LoadMessage(String),
    UnloadMessage(String),
}

/// Gives `None` if there is to be no module.
pub fn run(build: &Build) -> Result<Option<(Description, Made)>> {
    let (task, folder) = (&build.task, build.workspace.root.join("easybuild"));
    if build.rehearses(|| format!("have EasyBuild build {}; `eb -x` shows how", task.job.recipe.origin)) {
        return Ok(None);
    }
    let builds = task.goal.needs_sources();
    let adds = builds && task.options.only_missing_extensions && !list(&build.workspace.installdir).is_empty();
    Parent.report(Event::Step { step: "EasyBuild".to_owned(), detail: None });
    build.verifier.check_in_place(&task.files)?;
    let cmd = command(build, &folder, builds, adds)?;
    let finished = build.execute(&cmd, None, &build.log)?;
    let report = read_report(build, &folder);
    // Here the logs lose what must stay secret.
    let records = build.workspace.installdir.join("easybuild");
    let own_logs = list(&records).into_iter().filter(|file| builds && is_of_this_run(file, &folder));
    for file in list(&folder.join("logs")).into_iter().chain(own_logs) {
        if file.extension().is_some_and(|ending| ending == "log") {
            build.log.write(&std::fs::read(&file).on("read", &file)?);
        }
        remove_all(&file)?;
    }
    if !finished.status.success() {
        let step = report.step.unwrap_or("first".to_owned());
        let mut error = build.failure(&Cmd { line: CommandLine::Args(vec!["eb".into()]), ..cmd }, &finished);
        error.message = report.error.map_or("see its output".to_owned(), |text| text.trim().to_owned());
        error.help.retain(|help| !help.contains("shell.sh"));
        let exit = Step::from_str(&step, true).map_or(Exit::Other, Step::exit);
        return Err(error.within(format!("EasyBuild failed in its {step} step")).exit(exit));
    }
    let written =
        walkdir::WalkDir::new(folder.join("modules")).into_iter().flatten().filter(|it| it.file_type().is_file());
    for file in written.filter(|file| !file.path().to_string_lossy().contains(&task.job.module.short)) {
        build.warn(format!(
            "the site's code wrote {} beside the module, and ebb does not publish that",
            file.file_name().display()
        ));
    }
    if !build.reaches(Step::Module) {
        return Ok(None);
    }
    if builds {
        build.verifier.check_in_place(&task.files)?;
        postproc::tidy(build)?;
    }
    let made = match report.extensions.as_ref().filter(|_| adds) {
        _ if !builds => Made::Nothing,
        Some(built) => {
            let places = task.job.recipe.extensions.iter().enumerate().filter(|(_, one)| built.contains(&one.name));
            Made::Extensions(places.map(|(at, _)| at).collect())
        }
        None if adds => Made::Extensions(Vec::new()),
        None => Made::Everything,
    };
    Ok(Some((described(build, report)?, made)))
}

/// EasyBuild's logs, its test report and its copies of what it read tell of this run and its environment.
fn is_of_this_run(file: &Path, folder: &Path) -> bool {
    let changed = |path: &Path| path.symlink_metadata().and_then(|meta| meta.modified()).ok();
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    (name.starts_with("easybuild-") || name == "reprod") && changed(file) >= changed(&folder.join("request.json"))
}

fn read_report(build: &Build, folder: &Path) -> Report {
    let text = std::fs::read_to_string(folder.join("report.json")).unwrap_or_default();
    // The site's hooks may name the folder that EasyBuild wrote its module in.
    let inner = |path: &Path| json!(path).to_string().trim_matches('"').to_owned();
    let text = text.replace(&inner(&folder.join("modules")), &inner(&build.task.job.tree.modules));
    serde_json::from_str(&text).unwrap_or_default()
}

fn command(build: &Build, folder: &Path, builds: bool, adds: bool) -> Result<Cmd> {
    let (job, options) = (&build.task.job, &build.task.options);
    let unplanned = || Error::new("the job was not planned with --easybuild");
    let (launch, handover) = options.site.easybuild.as_ref().zip(job.recipe.handover.as_ref()).ok_or_else(unplanned)?;
    let recipe = lay_out_files(build, &folder.join("sources"))?;

    let mut env = environment::base(&build.task, &build.workspace, &build.caller, build.sandbox.network);
    build.wrappers.put_first(&mut build.dependencies.for_building.clone())?;
    env.prepend("PATH", &build.workspace.wrappers());
    dependencies::module_folders(job).iter().rev().for_each(|modules| env.prepend("MODULEPATH", modules));
    let needs = || job.dependencies.iter();
    let dependencies = needs().filter_map(|need| {
        let install = need.install.as_ref()?;
        Some(json!({ "name": need.name, "version": need.version, "install": install, "module": need.module.short }))
    });
    let modules = |wanted: fn(&crate::store::Need) -> bool| {
        Vec::from_iter(needs().filter(|it| wanted(it)).map(|it| &it.module.short))
    };
    let request = json!({
        "variables": variables(build, handover)?,
        "build": {
            "name": job.recipe.main.name,
            "module": job.module.short,
            "recipe": recipe,
            "dependencies": dependencies.collect::<Vec<_>>(),
            "externals": modules(|need| need.install.is_none()),
            "loaded": modules(|need| need.is_loaded_at_run_time()),
            "wrappers": build.workspace.wrappers(),
            "lacking_features": Vec::from_iter(crate::arch::host().features.difference(&job.target.features)),
            "report": folder.join("report.json"),
        },
    });
    let tool = Tool::find(options.modules_tool.as_deref(), &build.caller);
    let mut cmd = launch.command(folder, request, &env, tool)?;
    if let CommandLine::Args(words) = &mut cmd.line {
        words.extend(folder_flags(build, folder));
        words.extend(flags(build, builds, adds)?);
        words.push(recipe.display().to_string());
    }
    Ok(cmd)
}

/// The caller's variables that the recipe and the site's Python read. Both are as they were for the plan.
fn variables(build: &Build, handover: &Handover) -> Result<Env> {
    let recipe = &build.task.job.recipe;
    let files = handover.files.iter().filter(|(file, hash)| sha256_file(file).ok().as_ref() != Some(hash));
    let values = recipe.variables.iter().filter(|(name, hash)| build.caller.get(name).map(concealed) != **hash);
    let changed = files.map(|(file, _)| file.display().to_string()).chain(values.map(|(name, _)| format!("${name}")));
    let changed: Vec<String> = changed.collect();
    if !changed.is_empty() {
        return Err(Error::new("what EasyBuild reads has changed since the job was planned")
            .details(changed)
            .help("run the command again"));
    }
    let mut env = build.caller.clone();
    env.0.retain(|name, _| handover.variables.contains(name) || recipe.variables.contains_key(name));
    Ok(env)
}

/// Puts the recipe, with its sources and patches beside it, into `folder`. Gives the recipe's path.
fn lay_out_files(build: &Build, folder: &Path) -> Result<PathBuf> {
    let Job { recipe, local_files, .. } = &build.task.job;
    for part in &build.task.files {
        for source in part.sources.iter().filter(|source| !files::is_present(&folder.join(&source.filename))) {
            let link = folder.join(&source.filename);
            files::make_parent(&link)?;
            std::os::unix::fs::symlink(&source.path, &link).on("create", link)?;
        }
        for patch in &part.patches {
            let content = local_files.patch(patch)?;
            write_atomically(&folder.join(&patch.filename), &content.bytes, content.mode)?;
        }
    }
    for (name, content) in recipe.files_to_keep().into_iter().skip(1) {
        write_atomically(&folder.join(name), &content, 0o644)?;
    }
    let file = folder.join(format!("{}-{}.eb", recipe.main.name, recipe.full_version()));
    write_atomically(&file, recipe.file.for_easybuild.as_deref().unwrap_or_default().as_bytes(), 0o600).map(|()| file)
}

fn folder_flags(build: &Build, folder: &Path) -> Vec<String> {
    let (job, site) = (&build.task.job, &build.task.options.site);
    let joined = |folders: Vec<PathBuf>| Vec::from_iter(folders.iter().map(|one| one.display().to_string())).join(":");
    let beside = if let Origin::File(file) = &job.recipe.origin { file.parent().map(Path::to_owned) } else { None };
    let recipes = beside.into_iter().chain(Provenance::deserialize(&job.planned_with).unwrap_or_default().folders);
    vec![
        format!("--prefix={}", folder.display()),
        format!("--installpath={}", job.tree.software.parent().unwrap_or(folder).display()),
        format!("--installpath-software={}", job.tree.software.display()),
        format!("--installpath-modules={}", folder.join("modules").display()),
        format!("--tmp-logdir={}", folder.join("logs").display()),
        format!("--sourcepath={}", joined([vec![folder.join("sources")], site.sourcepaths.clone()].concat())),
        format!("--robot-paths={}:", joined([folder.join("sources")].into_iter().chain(recipes).collect())),
    ]
}

fn flags(build: &Build, builds: bool, adds: bool) -> Result<Vec<String>> {
    let (job, options) = (&build.task.job, &build.task.options);
    let always = "--rebuild --ignore-locks --ignore-index --disable-cleanup-builddir --disable-generate-devel-module";
    let mut flags: Vec<String> = always.split(' ').map(String::from).collect();
    flags.push(format!("--parallel={}", build.task.allotment.cores.max(1)));
    flags.push(format!("--max-parallel={}", build.task.allotment.cores.max(1)));
    flags.push(format!("--module-syntax={:?}", options.module_syntax));
    // EasyBuild passes over a parameter that it lacks, which only a Lua recipe can mean as one.
    flags.push(format!("--local-var-naming-check={}", if job.recipe.origin.is_lua() { "error" } else { "log" }));
    let has_own = options.site.easybuild.iter().flat_map(|it| &it.flags).any(|flag| flag.starts_with("--optarch="));
    if !has_own && job.target.cpu() == job.target.family {
        flags.push("--optarch=GENERIC".to_owned());
    } else if !has_own && job.tree.cpu.is_some() && !job.recipe.toolchain.is_system() {
        let own = build.wrappers.flags("gcc", &build.dependencies.for_building).ok();
        flags.extend(own.map(|own| format!("--optarch=GCC:{}", own.join(" "))));
    }
    flags.extend(job.target.gpu().map(|gpu| format!("--cuda-compute-capabilities={}", gpu.capability())));
    let switches = [
        (!uses_rpath(&build.task), "--disable-rpath", None),
        (adds, "--skip", None),
        (!builds, "--module-only", None),
        (builds && options.skip_tests, "--skip-test-step", Some(shortcut::TESTS_SKIPPED)),
        (builds && options.ignore_test_failure, "--ignore-test-failure", Some(shortcut::TESTS_FORGIVEN)),
        (options.site.skip_sanity_check, "--skip-sanity-check", Some(shortcut::SANITY_SKIPPED)),
    ];
    for (_, flag, shortcut) in switches.into_iter().filter(|(is_on, ..)| *is_on) {
        flags.push(flag.to_owned());
        shortcut.into_iter().for_each(|text| build.note_shortcut(text.to_owned()));
    }
    // After its last step EasyBuild writes into the install.
    let stop = if builds { options.stop.filter(|step| *step < Step::Module) } else { Some(Step::Module) };
    flags.extend(stop.map(|step| format!("--stop={}", step.name())));
    Ok(flags)
}

fn described(build: &Build, report: Report) -> Result<Description> {
    let (job, mut description) = (&build.task.job, Description::default());
    let no_module = || Error::new("EasyBuild wrote no module").exit(Exit::ModuleStep).help("see the log");
    let (Written { statements, code }, details) = (report.module.ok_or_else(no_module)?, &mut description.module);
    let loaded = job.dependencies.iter().filter(|need| need.is_loaded_at_run_time() && need.fingerprint.is_some());
    details.not_loaded = loaded.map(|need| need.module.short.clone()).collect();
    details.extensions = job.recipe.extensions.iter().map(|one| (one.name.clone(), one.version.clone())).collect();
    for statement in statements {
        match statement {
            Statement::Description { help, whatis } => (details.help, details.whatis) = (help, whatis),
            Statement::Environment(operations) => description.environment.extend(operations),
            Statement::Load(module) => details.not_loaded.retain(|other| *other != module),
            Statement::Alias(name, text) => details.aliases.push((name, text)),
            Statement::LoadMessage(text) => details.load_message = Some(text),
            Statement::UnloadMessage(text) => details.unload_message = Some(text),
        }
    }
    match build.task.options.module_syntax {
        ModuleSyntax::Lua => details.lua_footer = code,
        ModuleSyntax::Tcl => details.tcl_footer = code,
    }
    describe::choose_python_search_path(build, &mut description.environment);
    let env = tail::loaded_environment(build, &description)?;
    description.checks.sanity = repeatable(build, report.sanity, &env)?;
    description.checks.cpu_dispatch = describe::declared(build, "cpu_dispatch")?;
    description.checks.optional_libraries = describe::declared(build, "optional_libraries")?;
    description.basis = Some(describe::basis(build, &description)?);
    Ok(description)
}

/// The checks, less those that pass only in what an easyblock sets up around them, such as a build dependency.
fn repeatable(build: &Build, checked: Checked, env: &Env) -> Result<Option<Sanity>> {
    let Checked { files, dirs, commands, imports } = checked;
    if files.is_empty() && dirs.is_empty() && commands.is_empty() && imports.is_empty() {
        return Ok(None);
    }
    // That is where EasyBuild runs them.
    let enter = format!("cd {} || exit\n", quote(&build.workspace.installdir.to_string_lossy()));
    let command = |text: &str, stdin| CheckCommand::new(CommandLine::Shell([&enter, text].concat()), stdin);
    let passes = |check: &CheckCommand| {
        let finished = build.execute(&check.with_env(env).cwd(&build.workspace.tmp), None, &build.log.section());
        let passed = finished.is_ok_and(|finished| finished.status.success());
        if !passed {
            let text = check.line.to_string().replacen(&enter, "", 1);
            build.warn(format!("`{text}` passed in EasyBuild, and fails with only the module loaded; it is not kept"));
        }
        passed
    };
    let imports: Vec<Import> =
        imports.into_iter().map(|one| Import { command: command(&one.command, one.stdin), name: one.name }).collect();
    let passed = build.cores.map(&imports, |import| passes(&import.command));
    let imports = imports.into_iter().zip(passed).filter(|(_, passed)| *passed).map(|(import, _)| import).collect();
    let commands = commands.iter().map(|text| command(text, None)).filter(passes).collect();
    Ok(Some(Sanity { files, dirs, imports, commands }))
}
