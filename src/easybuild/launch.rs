//! The command that starts EasyBuild with ebb's driver, and with no settings but those that ebb gives it.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::checksum::{sha256, sha256_file};
use crate::env::{Env, is_executable};
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::modulefile::Tool;
use crate::process::Cmd;

static DRIVER: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/easybuild/driver");

const ALWAYS: &str = "--allow-use-as-root-and-accept-consequences --allow-modules-tool-mismatch --color=never \
    --disable-show-progress-bar --output-style=basic --detect-loaded-modules=ignore --check-ebroot-env-vars=ignore \
    --ignore-osdeps --experimental";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: PathBuf,
    pub hooks: Option<PathBuf>,
    /// The site's Python files, by the flag that includes them.
    pub included: Vec<(String, Vec<PathBuf>)>,
    /// The settings of the command that EasyBuild has to follow too.
    pub flags: Vec<String>,
    /// The caller's variables by which EasyBuild finds its Python and its own code.
    pub python: Env,
}

impl Launch {
    /// `program` is a path, or a name on `PATH`.
    pub fn find(program: PathBuf, caller: &Env) -> Result<Self> {
        let is_ebb = program.canonicalize().ok() == crate::process::own_binary().ok();
        if !is_executable(&program) || is_ebb {
            let what = if is_ebb { "is ebb itself" } else { "is not a program" };
            return Err(Error::bad_option(format!("--easybuild: {} {what}", program.display()))
                .help("name the `eb` of your EasyBuild"));
        }
        let mut python = Env::default();
        let beside = program.canonicalize().map(|real| real.with_file_name("python3")).ok().filter(|it| it.exists());
        beside.or_else(|| caller.which("python3")).iter().for_each(|path| python.set_path("EB_PYTHON", path));
        for name in ["EB_PYTHON", "EB_INSTALLPYTHON", "PYTHONPATH"] {
            caller.get(name).into_iter().for_each(|value| python.set(name, value));
        }
        // `pip install --user` puts EasyBuild there, and a build has another home folder.
        let user_base = caller.get("PYTHONUSERBASE").map(PathBuf::from);
        let user_base = user_base.or_else(|| Some(Path::new(caller.get("HOME")?).join(".local")));
        user_base.filter(|base| program.starts_with(base)).inspect(|base| python.set_path("PYTHONUSERBASE", base));
        Ok(Self { program, python, ..Self::default() })
    }

    /// All that decides what EasyBuild finds when it starts, as far as ebb can tell without starting it.
    pub(super) fn identity(&self) -> String {
        let files = self.included.iter().flat_map(|(_, files)| files).chain(&self.hooks).chain([&self.program]);
        let hashes: Vec<_> = files.map(|file| sha256_file(file).ok()).collect();
        let driver: Vec<_> = DRIVER.files().map(|file| sha256(file.contents())).collect();
        json!((self, hashes, driver, crate::platform::user_and_host())).to_string()
    }

    /// Writes the driver and its `request` into `folder`, and gives the command. `env` is what it runs in.
    pub fn command(&self, folder: &Path, mut request: serde_json::Value, env: &Env, tool: Option<Tool>) -> Result<Cmd> {
        DRIVER.files().try_for_each(|file| write_atomically(&folder.join(file.path()), file.contents(), 0o600))?;
        request["hooks"] = json!(self.hooks);
        write_atomically(&folder.join("request.json"), request.to_string().as_bytes(), 0o600)?;

        let mut env = env.clone();
        env.0.retain(|name, _| !name.starts_with("EASYBUILD_"));
        env.0.extend(self.python.0.clone());
        env.set_path("EBB_DRIVER_REQUEST", &folder.join("request.json"));
        ["XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"].into_iter().for_each(|name| env.set_path(name, folder));
        let mut words = vec![self.program.display().to_string()];
        words.extend(ALWAYS.split_whitespace().map(String::from));
        words.push(format!("--hooks={}", folder.join("ebb_driver.py").display()));
        for (flag, files) in self.included.iter().filter(|(_, files)| !files.is_empty()) {
            let patterns = files.iter().map(|file| glob::Pattern::escape(&file.to_string_lossy()));
            words.push(format!("--{flag}={}", patterns.collect::<Vec<_>>().join(",")));
        }
        if let Some(tool) = tool {
            tool.set_up(&mut env);
            words.push(format!("--modules-tool={}", tool.name));
            words.extend((tool.name != "Lmod").then(|| "--module-syntax=Tcl".to_owned()));
        }
        Ok(Cmd::args(words.into_iter().chain(self.flags.clone()), &env).cwd(folder))
    }
}
