//! Lmod or Environment Modules, asked about the modules whose effect no receipt records.

use std::path::{Path, PathBuf};

use crate::env::{Env, is_executable};
use crate::error::{Error, Exit, Result};
use crate::process::{Cmd, quote};

/// Each tool's name, the variable that its set-up exports, and where else it may be.
const TOOLS: [(&str, &str, &[&str]); 2] = [
    ("Lmod", "LMOD_CMD", &["lmod", "/usr/share/lmod/lmod/libexec/lmod"]),
    ("EnvironmentModules", "MODULES_CMD", &["modulecmd", "/usr/share/Modules/libexec/modulecmd.tcl"]),
];

/// What a site's Lmod needs to find its SitePackage.lua and its settings, which modules may call on.
const SITE_VARIABLES: [&str; 4] = ["LMOD_PACKAGE_PATH", "LMOD_RC", "LMOD_CONFIG_DIR", "LMOD_SYSTEM_NAME"];

pub struct Tool {
    pub name: &'static str,
    /// The variable that names its program.
    variable: &'static str,
    program: PathBuf,
    site: Vec<(&'static str, String)>,
}

impl Tool {
    pub fn find(wanted: Option<&str>, env: &Env) -> Option<Self> {
        let tools = || TOOLS.iter().filter(|(name, ..)| wanted.is_none_or(|wanted| wanted == *name));
        let set_up = tools().filter_map(|tool| Some((tool, PathBuf::from(env.get(tool.1)?))));
        let places =
            tools().flat_map(|tool| tool.2.iter().map(move |place| (tool, env.which(place).unwrap_or(place.into()))));
        let (&(name, variable, _), program) =
            set_up.chain(places).find(|(_, path)| path.is_absolute() && is_executable(path))?;
        let site = SITE_VARIABLES.into_iter().filter_map(|name| Some((name, env.get(name)?.to_owned()))).collect();
        Some(Self { name, variable, program, site })
    }

    /// Lets a program in `env` find the tool, and the tool the site's settings.
    pub fn set_up(&self, env: &mut Env) {
        env.set_path(self.variable, &self.program);
        self.site.iter().for_each(|(name, value)| env.set(*name, value));
    }

    /// Makes the user's cache of the modules in `folders` anew.
    pub fn update_cache(&self, folders: &[PathBuf], env: &Env) -> Result<()> {
        let mut env = env.clone();
        folders.iter().rev().for_each(|folder| env.prepend("MODULEPATH", folder));
        let program = self.program.to_string_lossy();
        if self.name != "Lmod" {
            return Cmd::args([&*program, "bash", "cachebuild"], &env).text().map(drop);
        }
        // The first is Lmod's folder from 8.7.12 on.
        let home = Path::new(env.get("HOME").unwrap_or("/nonexistent"));
        for folder in [".cache/lmod", ".lmod.d/.cache"] {
            crate::files::glob(&home.join(folder), "spiderT.*")?
                .iter()
                .try_for_each(|old| crate::files::remove_all(old))?;
        }
        // Lmod writes a cache after any listing that takes longer than this.
        env.set("LMOD_SHORT_TIME", "0");
        Cmd::args([&*program, "bash", "--terse", "spider"], &env).text().map(drop)
    }

    /// `env` after loading `modules` from `folders`.
    pub fn load(&self, modules: &[String], folders: &[PathBuf], env: &Env) -> Result<Env> {
        let mut before = env.clone();
        folders.iter().rev().for_each(|folder| before.prepend("MODULEPATH", folder));
        before.set("LMOD_IGNORE_CACHE", "1");
        self.site.iter().for_each(|(name, value)| before.set(*name, value));
        let names = modules.iter().map(|name| quote(name)).collect::<Vec<_>>().join(" ");
        let tool = quote(self.program.to_str().unwrap_or_default());
        let script = format!("code=$({tool} bash load {names}) && eval \"$code\" >&2 && /usr/bin/env -0");
        let output = Cmd::shell(script, &before).cwd(Path::new("/")).output()?;
        if !output.status.success() {
            return Err(Error::new(format!("cannot load {}", modules.join(", ")))
                .exit(Exit::MissingDependency)
                .detail(String::from_utf8_lossy(&output.stderr).trim())
                .help("check that `module load` works for it with this MODULEPATH"));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let variables = text.split('\0').filter_map(|entry| entry.split_once('='));
        Ok(Env(variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()))
    }

    /// Takes the tool's and its shell's own bookkeeping out of `env`.
    pub fn forget(env: &mut Env) {
        const NAMES: [&str; 7] = ["_", "PWD", "OLDPWD", "SHLVL", "MODULEPATH", "LOADEDMODULES", "_LMFILES_"];
        const PREFIXES: [&str; 4] = ["_ModuleTable", "__LMOD", "LMOD_", "__MODULES"];
        env.0.retain(|name, _| !NAMES.contains(&&**name) && !PREFIXES.iter().any(|prefix| name.starts_with(prefix)));
    }
}
