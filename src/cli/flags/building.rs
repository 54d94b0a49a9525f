//! How each job is built.

use std::path::PathBuf;

use super::paths;
use super::settings::Folders;
use crate::build::{BuildOptions, SiteOptions, Step, Swap};
use crate::description::Linking;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::ops::absolute;
use crate::process::quote;
use crate::source::redact;
use crate::store::{ModuleSyntax, Permissions};

#[derive(Debug, clap::Args)]
pub struct BuildingArgs {
    /// Show the commands of each step and the module, and change nothing
    #[arg(short = 'x', long)]
    pub extended_dry_run: bool,

    /// Check the existing install and write its module; build nothing
    #[arg(long)]
    pub module_only: bool,

    /// Run the sanity check of the existing install; change nothing
    #[arg(long)]
    pub sanity_check_only: bool,

    /// Keep the existing install and add the extensions that it lacks
    #[arg(short = 'k', long)]
    pub skip: bool,

    /// Stop after this step, keep the build folder and install nothing
    #[arg(short = 's', long, value_name = "STEP")]
    pub stop: Option<Step>,

    /// Do not run the packages' own tests
    #[arg(long)]
    pub skip_test_step: bool,

    /// Go on, with a warning, when a package's own tests fail
    #[arg(long)]
    pub ignore_test_failure: bool,

    /// Do not check the install's paths and commands; its binaries are still audited
    #[arg(long)]
    pub skip_sanity_check: bool,

    /// Accept the licence agreements of this software: names or regular expressions
    #[arg(long, value_name = "LIST", value_delimiter = ',', alias = "accept-eula")]
    pub accept_eula_for: Vec<String>,

    /// Libraries that need not be found, in any install
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub filter_rpath_sanity_libs: Vec<String>,

    /// Refuse an install with a program or library that loads one of these libraries
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub banned_linked_shared_libs: Vec<String>,

    /// Refuse an install with a program or library that does not load all of these
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub required_linked_shared_libs: Vec<String>,

    /// The root folder of the system to build for, such as a Gentoo Prefix
    #[arg(long, value_name = "DIR")]
    pub sysroot: Option<PathBuf>,

    /// Where builds keep their temporary files [default: BUILDPATH]
    #[arg(long, value_name = "DIR")]
    pub tmpdir: Option<PathBuf>,

    /// Do not check osdependencies
    #[arg(long)]
    pub ignore_osdeps: bool,

    /// Compile with debug symbols, unless a recipe turns its `debug` toolchain option off
    #[arg(long)]
    pub keep_debug_symbols: bool,

    /// GPU generations to build CUDA code for, such as 8.0,9.0
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub cuda_compute_capabilities: Vec<String>,

    /// The language of the modules [default: Lua]
    #[arg(long, value_name = "SYNTAX", ignore_case = true)]
    pub module_syntax: Option<ModuleSyntax>,

    /// The tool to ask about modules that ebb did not install [default: the one that is set up]
    #[arg(long, value_name = "TOOL", value_parser = ["Lmod", "EnvironmentModules"])]
    pub modules_tool: Option<String>,

    /// Variables to leave out of modules, such as LD_LIBRARY_PATH
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub filter_env_vars: Vec<String>,

    /// Link with an RPATH to the install and its dependencies (on; --disable-rpath)
    #[arg(long, default_value_t = true)]
    pub rpath: bool,

    /// Compile through ccache, with its cache in DIR [default: PREFIX/ccache]
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true)]
    pub use_ccache: Option<Option<PathBuf>>,

    /// Build with no network, and no writing outside the build and the install (on; --disable-sandbox)
    #[arg(long, default_value_t = true)]
    pub sandbox: bool,

    /// Let sandboxed builds use the network, for a licence server or a remote cache
    #[arg(long)]
    pub sandbox_network: bool,

    /// More folders that sandboxed builds may write to
    #[arg(long, value_name = "DIR[,DIR...]", value_delimiter = ',')]
    pub sandbox_writable: Vec<PathBuf>,

    /// Variables of your environment that builds may see
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub pass_env_vars: Vec<String>,

    /// Run sanity checks on the emulated target too, where qemu-user can (on; --disable-emulation)
    #[arg(long, default_value_t = true)]
    pub emulation: bool,

    /// How a rebuild replaces the old install
    #[arg(long, value_name = "MODE", default_value = "auto")]
    pub swap: Swap,

    /// Both modes mean leases, which hold on any file system
    #[arg(long, value_name = "MODE", value_parser = ["auto", "files"], hide = true)]
    pub locking: Option<String>,

    /// Keep the extensions that an earlier build finished, where they are unchanged (on; --disable-resume)
    #[arg(long, default_value_t = true)]
    pub resume: bool,

    /// Build extensions side by side where their metadata allows it (on; --disable-parallel-extensions-install)
    #[arg(long, default_value_t = true)]
    pub parallel_extensions_install: bool,

    /// Build once for all targets what does not depend on the CPU (on; --disable-share-builds)
    #[arg(long, default_value_t = true)]
    pub share_builds: bool,

    /// Remove the build folder after a good build (on; --disable-cleanup-builddir)
    #[arg(long, default_value_t = true)]
    pub cleanup_builddir: bool,

    /// Give installs to this group, and keep others out. A rebuild keeps it, unless NAME is empty
    #[arg(long, value_name = "NAME")]
    pub group: Option<String>,

    /// The permissions that installs and the tree's folders do not get [default: 022, or 002 if that is yours]
    #[arg(long, value_name = "OCTAL", value_parser = parse_umask)]
    pub umask: Option<u32>,

    /// Take away the write permission of finished installs
    #[arg(long)]
    pub read_only_installdir: bool,

    /// Let the group write to installs
    #[arg(long, conflicts_with = "read_only_installdir")]
    pub group_writable_installdir: bool,

    /// Set the setgid bit on the folders of installs
    #[arg(long)]
    pub set_gid_bit: bool,

    /// Set the sticky bit on the folders of installs
    #[arg(long)]
    pub sticky_bit: bool,

    /// A setting for easyblocks, such as bazel-disk-cache=DIR; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = parse_setting)]
    pub easyblock_setting: Vec<(String, String)>,
}

fn parse_umask(text: &str) -> Result<u32, String> {
    let mask = u32::from_str_radix(text, 8).ok().filter(|mask| *mask <= 0o077);
    mask.ok_or_else(|| "expected an octal number that leaves the owner alone, such as 022 or 027".to_owned())
}

fn parse_setting(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// The values of `--easyblock-setting` may be passwords.
fn command_line(settings: &[(String, String)]) -> String {
    let conceal =
        |word: String, (key, value): &(String, String)| word.replace(&format!("{key}={value}"), &format!("{key}=***"));
    let words = std::env::args_os().map(|word| settings.iter().fold(redact(&word.to_string_lossy()), conceal));
    words.map(|word| quote(&word).into_owned()).collect::<Vec<_>>().join(" ")
}

impl BuildingArgs {
    /// What ebb makes is for all users of the tree, whatever the caller's own umask. But a caller who lets the group
    /// write shares the tree with other builders, as does one who asks for installs that the group can write to.
    pub fn umask(&self, callers: u32) -> u32 {
        self.umask.unwrap_or(if self.group_writable_installdir { 0o002 } else { callers & 0o020 | 0o002 })
    }

    pub fn options(&self, folders: &Folders, offline: bool, umask: u32, env: &Env) -> Result<BuildOptions> {
        let ccache = self.use_ccache.as_ref().map(|folder| match folder {
            Some(folder) => absolute(folder, env),
            None => Ok(folders.prefix.join("ccache")),
        });
        let sysroot = paths::optional(&self.sysroot, env)?;
        if let Some(absent) = sysroot.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::bad_option(format!("--sysroot: {} is not a folder", absent.display())));
        }
        Ok(BuildOptions {
            command: command_line(&self.easyblock_setting),
            buildpath: folders.build.clone(),
            sourcepath: folders.sources[0].clone(),
            easyblock_paths: folders.easyblocks.lua.clone(),
            hooks: None,
            module_syntax: self.module_syntax.unwrap_or_else(|| {
                let tool = crate::modulefile::Tool::find(self.modules_tool.as_deref(), env).map(|tool| tool.name);
                let name = self.modules_tool.as_deref().or(tool);
                if name == Some("EnvironmentModules") { ModuleSyntax::Tcl } else { ModuleSyntax::Lua }
            }),
            module_syntax_is_given: self.module_syntax.is_some(),
            modules_tool: self.modules_tool.clone(),
            filter_env_vars: self.filter_env_vars.clone(),
            offline,
            only_missing_extensions: self.skip,
            stop: self.stop,
            skip_tests: self.skip_test_step,
            ignore_test_failure: self.ignore_test_failure,
            ignore_osdeps: self.ignore_osdeps,
            rpath: self.rpath,
            ccache: ccache.transpose()?,
            sandbox: self.sandbox,
            sandbox_network: self.sandbox_network,
            sandbox_writable: paths::all(&self.sandbox_writable, env)?,
            pass_env_vars: self.pass_env_vars.clone(),
            emulation: self.emulation,
            swap: self.swap,
            resume: self.resume,
            parallel_extensions: self.parallel_extensions_install,
            cleanup_builddir: self.cleanup_builddir,
            permissions: Permissions {
                group: self.group.clone(),
                umask,
                umask_is_given: self.umask.is_some(),
                group_writable: self.group_writable_installdir,
                read_only: self.read_only_installdir,
                set_gid: self.set_gid_bit,
                sticky: self.sticky_bit,
            },
            cuda_compute_capabilities: self.cuda_compute_capabilities.clone(),
            easyblock_settings: self
                .easyblock_setting
                .iter()
                .cloned()
                .chain(self.keep_debug_symbols.then(|| ("keep_debug_symbols".into(), "1".into())))
                .collect(),
            site: SiteOptions {
                sourcepaths: folders.sources.clone(),
                optional_libraries: self.filter_rpath_sanity_libs.clone(),
                accepted_eulas: self.accept_eula_for.clone(),
                linking: Linking {
                    banned: self.banned_linked_shared_libs.clone(),
                    required: self.required_linked_shared_libs.clone(),
                    folders: Vec::new(),
                },
                sysroot: sysroot.map(|folder| folder.display().to_string()),
                tmpdir: paths::optional(&self.tmpdir, env)?,
                skip_sanity_check: self.skip_sanity_check,
                builds_apart: !self.share_builds,
                ..SiteOptions::default()
            },
        })
    }
}
