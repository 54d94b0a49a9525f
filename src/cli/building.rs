//! How each job is built.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Session;
use crate::build::{BuildOptions, Goal, Hooks, Step, Swap};
use crate::error::{Error, OnPath, Result};
use crate::store::{Inputs, Locking, ModuleSyntax, Permissions};

#[derive(Debug, clap::Args)]
pub struct BuildingArgs {
    /// Show the commands of each step and the module, and change nothing
    #[arg(short = 'x', long, group = "goal")]
    extended_dry_run: bool,

    /// Check the existing install and write its module; build nothing
    #[arg(long, group = "goal")]
    module_only: bool,

    /// Run the sanity check of the existing install; change nothing
    #[arg(long, group = "goal")]
    sanity_check_only: bool,

    /// Keep the existing install and add the extensions that it lacks
    #[arg(short = 'k', long)]
    pub skip: bool,

    /// Stop after this step, keep the build folder and install nothing
    #[arg(short = 's', long, value_name = "STEP")]
    pub stop: Option<Step>,

    /// Do not run the packages' own tests
    #[arg(long)]
    skip_test_step: bool,

    /// Go on, with a warning, when a package's own tests fail
    #[arg(long)]
    ignore_test_failure: bool,

    /// Do not check osdependencies
    #[arg(long)]
    ignore_osdeps: bool,

    /// GPU generations to build CUDA code for, such as 8.0,9.0
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    cuda_compute_capabilities: Vec<String>,

    /// The language of the modules
    #[arg(long, value_name = "SYNTAX", default_value = "Lua", ignore_case = true)]
    module_syntax: ModuleSyntax,

    /// The tool to ask about modules that ebb did not install [default: the one that is set up]
    #[arg(long, value_name = "TOOL", value_parser = ["Lmod", "EnvironmentModules"], hide_short_help = true)]
    modules_tool: Option<String>,

    /// Variables to leave out of modules, such as LD_LIBRARY_PATH
    #[arg(long, value_name = "LIST", value_delimiter = ',', hide_short_help = true)]
    filter_env_vars: Vec<String>,

    /// Link with an RPATH to the install and its dependencies (on; --disable-rpath)
    #[arg(long, default_value_t = true)]
    rpath: bool,

    /// Compile through ccache, with its cache in DIR [default: PREFIX/ccache]
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true)]
    use_ccache: Option<Option<PathBuf>>,

    /// Build with no network, and no writing outside the build and the install (on; --disable-sandbox)
    #[arg(long, default_value_t = true)]
    sandbox: bool,

    /// Let sandboxed builds use the network, for a licence server or a remote cache
    #[arg(long)]
    sandbox_network: bool,

    /// More folders that sandboxed builds may write to
    #[arg(long, value_name = "DIR[,DIR...]", value_delimiter = ',')]
    sandbox_writable: Vec<PathBuf>,

    /// Variables of your environment that builds may see
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pass_env_vars: Vec<String>,

    /// Run sanity checks on the emulated target too, where qemu-user can (on; --disable-emulation)
    #[arg(long, default_value_t = true)]
    emulation: bool,

    /// How a rebuild replaces the old install
    #[arg(long, value_name = "MODE", default_value = "auto")]
    swap: Swap,

    /// How runs keep out of each other's way
    #[arg(long, value_name = "MODE", default_value = "auto", hide_short_help = true)]
    pub locking: Locking,

    /// Go on from the extension that failed last time (on; --disable-resume)
    #[arg(long, default_value_t = true)]
    resume: bool,

    /// Build extensions side by side where their metadata allows it (on; --disable-parallel-extensions-install)
    #[arg(long, default_value_t = true, hide_short_help = true)]
    parallel_extensions_install: bool,

    /// Remove the build folder after a good build (on; --disable-cleanup-builddir)
    #[arg(long, default_value_t = true)]
    cleanup_builddir: bool,

    /// Give installs to this group, and keep others out
    #[arg(long, value_name = "NAME")]
    group: Option<String>,

    /// The permissions that installs do not get
    #[arg(long, value_name = "OCTAL", default_value = "022", value_parser = parse_umask)]
    pub umask: u32,

    /// Take away the write permission of finished installs
    #[arg(long)]
    read_only_installdir: bool,

    /// Let the group write to installs
    #[arg(long, hide_short_help = true, conflicts_with = "read_only_installdir")]
    group_writable_installdir: bool,

    /// Set the setgid bit on the folders of installs
    #[arg(long, hide_short_help = true)]
    set_gid_bit: bool,

    /// Set the sticky bit on the folders of installs
    #[arg(long, hide_short_help = true)]
    sticky_bit: bool,

    /// A setting for easyblocks, such as bazel-disk-cache=DIR; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = parse_setting)]
    easyblock_setting: Vec<(String, String)>,
}

fn parse_umask(text: &str) -> Result<u32, String> {
    let mask = u32::from_str_radix(text, 8).ok().filter(|mask| *mask <= 0o077);
    mask.ok_or_else(|| "expected an octal number that leaves the owner alone, such as 022 or 027".to_owned())
}

fn parse_setting(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub fn goal(session: &Session) -> Goal {
    match &session.args.building {
        args if args.extended_dry_run => Goal::Rehearse,
        args if args.module_only => Goal::ModuleOnly,
        args if args.sanity_check_only => Goal::SanityCheckOnly,
        _ => Goal::Install,
    }
}

/// Whether the recipes that were named get a job even if they are installed.
pub fn revisits_installed(session: &Session) -> bool {
    goal(session) != Goal::Install || session.args.building.skip
}

pub fn options(session: &Session) -> Result<BuildOptions> {
    let args = &session.args.building;
    let ccache = args.use_ccache.as_ref().map(|folder| match folder {
        Some(folder) => session.absolute(folder),
        None => Ok(session.prefix.join("ccache")),
    });
    let open = if args.group_writable_installdir { 0o020 } else { 0 };
    Ok(BuildOptions {
        buildpath: session.buildpath.clone(),
        sourcepath: session.sourcepaths[0].clone(),
        easyblock_paths: session.easyblock_paths.clone(),
        hooks: hooks(session)?,
        module_syntax: args.module_syntax,
        modules_tool: args.modules_tool.clone(),
        filter_env_vars: args.filter_env_vars.clone(),
        offline: session.settings.matches.try_get_one::<bool>("offline").is_ok_and(|on| on == Some(&true)),
        only_missing_extensions: args.skip,
        stop: args.stop,
        skip_tests: args.skip_test_step,
        ignore_test_failure: args.ignore_test_failure,
        ignore_osdeps: args.ignore_osdeps,
        rpath: args.rpath,
        ccache: ccache.transpose()?,
        sandbox: args.sandbox,
        sandbox_network: args.sandbox_network,
        sandbox_writable: args.sandbox_writable.iter().map(|path| session.absolute(path)).collect::<Result<_>>()?,
        pass_env_vars: args.pass_env_vars.clone(),
        emulation: args.emulation,
        swap: args.swap,
        locking: args.locking,
        resume: args.resume,
        parallel_extensions: args.parallel_extensions_install,
        cleanup_builddir: args.cleanup_builddir,
        permissions: Permissions {
            group: args.group.clone(),
            umask: args.umask & !open,
            read_only: args.read_only_installdir,
            set_gid: args.set_gid_bit,
            sticky: args.sticky_bit,
        },
        cuda_compute_capabilities: args.cuda_compute_capabilities.clone(),
        easyblock_settings: args.easyblock_setting.iter().cloned().collect(),
    })
}

fn hooks(session: &Session) -> Result<Option<Hooks>> {
    let Some(path) = &session.args.settings.hooks else { return Ok(None) };
    let path = session.absolute(path)?;
    if path.extension().is_some_and(|ending| ending == "py") {
        return Err(Error::bad_option(format!("--hooks: {} is Python", path.display()))
            .help("hooks are written in Lua; see docs/easyblocks.md"));
    }
    let text = std::fs::read(&path).on("read the hooks in", &path)?;
    let text = crate::text::decode(&text).into_owned();
    let hooks = Hooks { path, text };
    crate::build::check_hooks(&session.library, &hooks)?;
    Ok(Some(hooks))
}

/// The settings that change what a build makes, for the input hash. Those at their default are left out.
pub fn inputs(session: &Session) -> Result<Inputs> {
    let args = &session.args.building;
    let mut inputs = BTreeMap::new();
    if !args.rpath {
        inputs.insert("setting rpath".to_owned(), "false".to_owned());
    }
    for (name, list) in
        [("cuda-compute-capabilities", &args.cuda_compute_capabilities), ("filter-env-vars", &args.filter_env_vars)]
    {
        if !list.is_empty() {
            inputs.insert(format!("setting {name}"), list.join(","));
        }
    }
    if let Some(hooks) = hooks(session)? {
        inputs.insert("hooks".to_owned(), crate::checksum::sha256(hooks.text));
    }
    Ok(Inputs(inputs))
}
