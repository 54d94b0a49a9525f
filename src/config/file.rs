//! `config.cfg`: the INI dialect of Python's configparser.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use configparser::ini::Ini;

use super::easybuild;
use super::setting::Setting;
use crate::env::Env;
use crate::error::{Error, Exit, Result};
use crate::text;

/// How much text the variables in one value may stand for.
const MAX_EXPANSION: usize = 64 << 10;
const MAX_DEPTH: usize = 10;
const SHAPE: &str = "write `name = value`, `[section]` or `# comment`";

/// The files that exist in the XDG folders, highest first, each with whether it is EasyBuild's.
pub fn standard_files(env: &Env) -> Vec<(PathBuf, bool)> {
    let user = env.paths("XDG_CONFIG_HOME").next().map(PathBuf::from);
    let user = user.or_else(|| Some(Path::new(env.get("HOME")?).join(".config")));
    let system = env.get("XDG_CONFIG_DIRS").filter(|folders| !folders.is_empty()).unwrap_or("/etc/xdg");
    let mut files = Vec::new();
    for folder in user.into_iter().chain(system.split(':').map(PathBuf::from)) {
        for (tool, is_for_easybuild) in [("ebb", false), ("easybuild", true)] {
            let drop_ins = folder.join(format!("{tool}.d")).read_dir().into_iter().flatten().flatten();
            let mut found: Vec<PathBuf> = drop_ins.map(|entry| entry.path()).collect();
            found.sort();
            found.push(folder.join(tool).join("config.cfg"));
            found.retain(|path| path.extension().is_some_and(|ending| ending == "cfg") && path.is_file());
            files.extend(found.into_iter().rev().map(|path| (path, is_for_easybuild)));
        }
    }
    files
}

struct Entry {
    /// In lower case.
    key: String,
    value: String,
    line: usize,
    in_default: bool,
    /// It is there for `%(key)s` alone.
    is_variable: bool,
}

/// The settings in these files, the highest first. Sections only group them; `[DEFAULT]` holds variables.
pub fn read(files: &[(PathBuf, bool)], env: &Env) -> Result<Vec<Setting>> {
    let parsed = files.iter().map(|(path, _)| parse(path)).collect::<Result<Vec<_>>>()?;
    let mut shared = BTreeMap::from([("default_robot_paths", ""), ("default_repositorypath", "")]);
    shared.extend([("home", "HOME"), ("user", "USER")].iter().filter_map(|(key, name)| Some((*key, env.get(name)?))));
    let defaults = parsed.iter().rev().flatten().filter(|entry| entry.in_default);
    shared.extend(defaults.map(|entry| (entry.key.as_str(), entry.value.as_str())));

    let mut settings = Vec::new();
    for ((path, is_for_easybuild), entries) in files.iter().zip(&parsed) {
        // EasyBuild reads all of its files as one, so that a user's variable replaces the site's.
        let own = entries.iter().rev().filter(|entry| !(*is_for_easybuild && entry.in_default));
        let mut variables = shared.clone();
        variables.extend(own.map(|entry| (entry.key.as_str(), entry.value.as_str())));
        for entry in entries.iter().filter(|entry| !entry.is_variable) {
            let (origin, mut value, mut room) = (place(path, entry.line), String::new(), MAX_EXPANSION);
            interpolate(&entry.value, &variables, 0, &mut room, &mut value).map_err(|error| error.within(&origin))?;
            let name = entry.key.replace('_', "-");
            settings.push(Setting { name, value, origin, is_for_easybuild: *is_for_easybuild });
        }
    }
    Ok(settings)
}

fn place(path: &Path, line: usize) -> String {
    format!("{}:{line}", path.display())
}

/// The last entry comes first, since it wins, and those under `[DEFAULT]` come after all others.
fn parse(path: &Path) -> Result<Vec<Entry>> {
    let bytes = text::read_bytes(path).map_err(|error| error.exit(Exit::BadOption))?;
    let content = text::decode_lines(&bytes);
    if content.contains('\0') {
        return Err(Error::bad_option(format!("{} has a NUL byte in it", path.display())).help("save it as UTF-8"));
    }
    let mut ini = Ini::new_cs();
    ini.set_default_section("");
    ini.set_inline_comment_symbols(Some(&[]));
    ini.set_multiline(true);
    let sections =
        ini.read(content.clone()).map_err(|cause| Error::bad_option(cause).within(path.display()).help(SHAPE))?;

    let (lines, lower_case) = (lines_of_keys(&content), content.to_lowercase());
    let referred_to: Vec<&str> =
        lower_case.split("%(").skip(1).filter_map(|rest| Some(rest.split_once(")s")?.0)).collect();
    let mut entries = Vec::new();
    for (section, keys) in &sections {
        for (written, value) in keys {
            let line = lines.get(&(section.as_str(), written.as_str())).copied().unwrap_or(1);
            let unreadable =
                || Error::bad_option(format!("{}: cannot read `{written}`", place(path, line))).help(SHAPE);
            let value = value.as_deref().ok_or_else(unreadable)?.lines().map(|line| unquoted(without_comment(line)));
            let (key, in_default) = (written.to_lowercase(), section == "DEFAULT");
            // EasyBuild takes capitals for a variable, and applies any other default as a setting.
            let signs = [*written == written.to_uppercase(), in_default && referred_to.contains(&key.as_str())];
            let is_option = easybuild::has_option(&key.replace('_', "-"));
            let is_variable = in_default && if is_option { !signs.contains(&false) } else { signs.contains(&true) };
            let value = value.collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned();
            entries.push(Entry { key, value, line, in_default, is_variable });
        }
    }
    entries.sort_by_key(|entry| (entry.in_default, std::cmp::Reverse(entry.line)));
    Ok(entries)
}

/// The parser gives neither places nor an order, so this finds the last line that starts with each section's keys.
fn lines_of_keys(content: &str) -> BTreeMap<(&str, &str), usize> {
    let (mut lines, mut section) = (BTreeMap::new(), "");
    for (line, number) in content.lines().map(str::trim).zip(1..) {
        match line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            Some((name, _)) => section = name.trim(),
            None => drop(lines.insert((section, line.split(['=', ':']).next().unwrap_or_default().trim()), number)),
        }
    }
    lines
}

/// EasyBuild would keep it, and so make a folder called `/apps  # shared`. The parser would also cut `/a#b`.
fn without_comment(line: &str) -> &str {
    let starts_comment = |at: &usize| *at == 0 || line[..*at].ends_with([' ', '\t']);
    line.match_indices('#').map(|(at, _)| at).find(starts_comment).map_or(line, |at| line[..at].trim_end())
}

fn unquoted(value: &str) -> &str {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// Adds `value` to `result`, with `%` for `%%` and a variable's value for `%(name)s`.
fn interpolate(
    value: &str,
    variables: &BTreeMap<&str, &str>,
    depth: usize,
    room: &mut usize,
    result: &mut String,
) -> Result<()> {
    *room = room.checked_sub(value.len()).ok_or_else(|| {
        Error::bad_option(format!("the value would be longer than {} kB", MAX_EXPANSION >> 10))
            .help("look for variables that repeat one another")
    })?;
    let mut rest = value;
    while let Some((before, after)) = rest.split_once('%') {
        result.push_str(before);
        let Some((name, after)) = after.strip_prefix('(').and_then(|name| name.split_once(")s")) else {
            result.push('%');
            rest = after.strip_prefix('%').unwrap_or(after);
            continue;
        };
        match variables.get(name.to_lowercase().as_str()) {
            Some(inner) if depth < MAX_DEPTH => interpolate(inner, variables, depth + 1, room, result)?,
            Some(_) => return Err(Error::bad_option(format!("%({name})s refers to itself"))),
            None => {
                return Err(Error::bad_option(format!("%({name})s is not defined")).help("define it under [DEFAULT]"));
            }
        }
        rest = after;
    }
    result.push_str(rest);
    Ok(())
}
