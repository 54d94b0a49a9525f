//! The Lua files of easyblocks and their libraries: a site's first, then the embedded ones.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::Dir;

use crate::embedded::{COMPILED_EASYBLOCKS, EASYBLOCKS};
use crate::error::{Error, OnPath, Result, closest};

pub struct File {
    /// How errors name it.
    pub label: String,
    pub text: Cow<'static, [u8]>,
    pub is_site: bool,
    /// Only an embedded file has any.
    pub byte_code: Option<ByteCode>,
}

pub struct ByteCode {
    pub whole: &'static [u8],
    /// Quicker to load, but its errors name no line.
    pub stripped: &'static [u8],
}

/// Each name's files, the one that shadows the others first.
#[derive(Default)]
pub struct Files {
    easyblocks: BTreeMap<String, Vec<File>>,
    modules: BTreeMap<String, Vec<File>>,
}

impl Files {
    pub fn find(site_paths: &[PathBuf]) -> Result<Self> {
        let mut files = Self::default();
        for pattern in site_paths {
            for path in expand(pattern)? {
                files.add_site_path(&path)?;
            }
        }
        files.add_embedded(&EASYBLOCKS, &COMPILED_EASYBLOCKS);
        Ok(files)
    }

    /// The two hold the same folders, and each is sorted.
    fn add_embedded(&mut self, folder: &'static Dir<'static>, compiled: &'static Dir<'static>) {
        for (folder, compiled) in folder.dirs().zip(compiled.dirs()) {
            let mut compiled_files = compiled.files().peekable();
            for file in folder.files() {
                let label = format!("easyblocks/{}", file.path().display());
                let whole = compiled_files.next_if(|code| code.path().as_os_str() == file.path().as_os_str());
                let byte_code = whole.and_then(|whole| {
                    Some(ByteCode { whole: whole.contents(), stripped: compiled_files.next()?.contents() })
                });
                self.add(file.path(), File { label, text: file.contents().into(), is_site: false, byte_code });
            }
            self.add_embedded(folder, compiled);
        }
    }

    fn add_site_path(&mut self, path: &Path) -> Result<()> {
        if !path.is_dir() && !is_lua(path) && !is_editors_or_systems(path) {
            return Err(Error::bad_option(format!("--include-easyblocks: {} is not a Lua file", path.display()))
                .help("easyblocks are written in Lua, or under --easybuild in Python; see docs/easyblocks.md"));
        }
        let root = if path.is_dir() && !is_module_folder(path.file_name().unwrap_or_default()) {
            Some(path)
        } else {
            path.parent()
        };
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            // Emacs locks a file with a link named `.#FILE` that leads nowhere.
            let at = entry.as_ref().map_or_else(walkdir::Error::path, |entry| Some(entry.path()));
            if at.is_some_and(is_editors_or_systems) {
                continue;
            }
            let entry = entry.on("read", path)?;
            let relative = root.and_then(|root| entry.path().strip_prefix(root).ok()).unwrap_or(entry.path());
            let wanted = is_lua(relative) || relative.iter().any(is_module_folder);
            if entry.file_type().is_file() && wanted && entry.file_name() != "types.lua" {
                let text = std::fs::read(entry.path()).on("read", entry.path())?;
                let text = if is_lua(relative) { crate::text::decode(&text).as_bytes().to_vec() } else { text };
                self.add(
                    relative,
                    File {
                        label: entry.path().display().to_string(),
                        text: text.into(),
                        is_site: true,
                        byte_code: None,
                    },
                );
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, file: File) {
        let module: PathBuf = path.iter().skip_while(|part| !is_module_folder(part)).collect();
        let (map, name) = match module.as_os_str().is_empty() {
            true if !is_lua(path) => return,
            true => (&mut self.easyblocks, path.file_stem().unwrap_or_default()),
            false => (&mut self.modules, module.as_os_str()),
        };
        map.entry(name.to_string_lossy().into_owned()).or_default().push(file);
    }

    pub fn easyblock_names(&self) -> Vec<String> {
        self.easyblocks.keys().cloned().collect()
    }

    /// Depth 0 is the file in effect, 1 the one that it shadows, and so on.
    pub fn easyblock(&self, name: &str, depth: usize) -> Option<&File> {
        self.easyblocks.get(name)?.get(depth)
    }

    /// `name` is like `lib.make` or `lib/make`.
    pub fn module(&self, name: &str) -> Option<&File> {
        self.resource(&(name.replace('.', "/") + ".lua"))
    }

    /// `path` is like `lib/python/check.py`.
    pub fn resource(&self, path: &str) -> Option<&File> {
        self.modules.get(path)?.first()
    }

    /// Like `resource`, where a site's files do not count.
    pub fn built_in_resource(&self, path: &str) -> Option<&File> {
        self.modules.get(path)?.last().filter(|file| !file.is_site)
    }

    /// The site's files below `lib/` and `toolchains/`, by path.
    pub fn site_modules(&self) -> impl Iterator<Item = (&str, &File)> {
        self.modules.iter().map(|(path, files)| (path.as_str(), &files[0])).filter(|(_, file)| file.is_site)
    }

    pub fn labelled(&self, label: &str) -> Option<&File> {
        self.easyblocks.values().chain(self.modules.values()).flatten().find(|file| file.label == label)
    }

    pub fn unknown(&self, name: &str) -> Error {
        let error = Error::new(format!("there is no easyblock {name}"));
        match closest(name, self.easyblocks.keys().map(String::as_str)) {
            Some(near) if near != name => error.help(format!("did you mean {near}?")),
            _ => error.help("--list-easyblocks shows them; --include-easyblocks adds your own"),
        }
    }
}

/// The files below these folders are asked for by path. Any other Lua file is the easyblock of its name.
fn is_module_folder(name: &std::ffi::OsStr) -> bool {
    name == "lib" || name == "toolchains"
}

/// Locks, swap files and backups of editors, and the `._FILE` that macOS leaves beside a copy.
fn is_editors_or_systems(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_swap = name.starts_with('.') && name.ends_with(".swp");
    is_swap || name.ends_with('~') || [".#", "._", "#"].iter().any(|start| name.starts_with(start))
}

fn is_lua(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "lua")
}

fn expand(pattern: &Path) -> Result<Vec<PathBuf>> {
    if pattern.exists() {
        return Ok(vec![pattern.to_owned()]);
    }
    let matches: Vec<PathBuf> = glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().collect();
    if matches.is_empty() {
        return Err(Error::bad_option(format!("--include-easyblocks: nothing matches {}", pattern.display()))
            .help("give a Lua file, a folder of them or a pattern"));
    }
    Ok(matches)
}
