//! Which submodules to take, and from where.

use git2::{Oid, Repository};

use super::fetch::is_path;
use super::settings::{Settings, entries_of};
use crate::error::{Error, OnPath, Result};
use crate::recipe::GitConfig;

pub struct Submodule {
    pub name: String,
    /// Before `insteadOf`, so that its own relative URLs resolve as they do upstream.
    pub url: String,
}

/// `recurse_submodules` chooses among the repository's own submodules, and `recursive` goes on below them.
pub fn is_wanted(config: &GitConfig, path: &[u8], depth: usize) -> bool {
    if depth > 0 || config.recurse_submodules.is_empty() {
        return config.recursive;
    }
    let path = String::from_utf8_lossy(path);
    let fits = |pattern: &str| {
        let folder = pattern.trim_start_matches("./").trim_matches('/');
        folder == "."
            || std::path::Path::new(&*path).starts_with(folder)
            || glob::Pattern::new(folder).is_ok_and(|glob| glob.matches(&path))
    };
    let (excluded, included): (Vec<&String>, Vec<&String>) =
        config.recurse_submodules.iter().partition(|pattern| pattern.starts_with(['!', '^']));
    (included.is_empty() || included.iter().any(|pattern| fits(pattern)))
        && !excluded.iter().any(|pattern| fits(&pattern[1..]))
}

/// `None` for a submodule with `update = none`.
pub fn find(
    repository: &Repository,
    commit: Oid,
    path: &[u8],
    parent_url: &str,
    settings: &Settings,
) -> Result<Option<Submodule>> {
    let path = String::from_utf8_lossy(path);
    let declared = gitmodules(repository, commit).map_err(|error| error.within(".gitmodules"))?;
    let unknown = || {
        Error::new(format!("submodule {path} has no URL in .gitmodules")).help("leave it out with recurse_submodules")
    };
    let name = declared
        .iter()
        .rev()
        .filter(|(_, value)| value.trim_end_matches('/') == path)
        .find_map(|(key, _)| key.strip_prefix("submodule.")?.strip_suffix(".path"));
    let name = name.ok_or_else(unknown)?;
    let setting = |field: &str| {
        let key = format!("submodule.{name}.{field}");
        settings.get(&key).or_else(|| declared.iter().rfind(|(name, _)| *name == key).map(|(_, value)| value.as_str()))
    };
    if setting("update") == Some("none") {
        return Ok(None);
    }
    let url = resolve(parent_url, setting("url").ok_or_else(unknown)?);
    // A stranger's repository must not get this machine's files packed into the source.
    if is_path(&url) && !is_path(&settings.rewrite(parent_url)) && settings.get("protocol.file.allow") != Some("always")
    {
        return Err(Error::new(format!("submodule {path} of a remote repository points at {url} on this machine"))
            .help("if that is meant, set git's protocol.file.allow to always"));
    }
    Ok(Some(Submodule { name: name.to_owned(), url }))
}

fn gitmodules(repository: &Repository, commit: Oid) -> Result<Vec<(String, String)>> {
    let Some(blob) = repository.find_commit(commit)?.tree()?.get_name(".gitmodules").map(|entry| entry.id()) else {
        return Ok(Vec::new());
    };
    // libgit2 parses files only. It would follow their includes, which git does not do here.
    let text = String::from_utf8_lossy(repository.find_blob(blob)?.content()).into_owned();
    let include = regex::Regex::new(r"(?i)\[\s*include").expect("the pattern is valid");
    let file = repository.path().with_file_name("gitmodules");
    std::fs::write(&file, &*include.replace_all(&text, "[ignored")).on("write", &file)?;
    Ok(entries_of(&git2::Config::open(&file)?)?)
}

/// A URL that starts with `./` or `../` is relative to the parent's, taken as a folder.
fn resolve(parent: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let (mut base, mut rest, mut separator) = (parent.trim_end_matches('/'), url, "/");
    loop {
        if let Some(after) = rest.strip_prefix("./") {
            rest = after;
        } else if let Some((after, cut)) = rest.strip_prefix("../").zip(base.rfind('/').or(base.rfind(':'))) {
            (base, separator, rest) = (&base[..cut], &base[cut..=cut], after);
        } else {
            return format!("{base}{separator}{}", rest.trim_end_matches('/'));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn relative_urls_resolve_as_in_git() {
        for (parent, url, expected) in [
            ("https://host/team/a.git", "../b.git", "https://host/team/b.git"),
            ("https://host/team/a.git/", "../../other/b", "https://host/other/b"),
            ("https://host/team/a.git", "./b", "https://host/team/a.git/b"),
            ("git@host:a.git", "../b.git", "git@host:b.git"),
            ("git@host:team/a.git", "../../other/b.git", "git@host:other/b.git"),
            ("/srv/git/a.git", "../b.git", "/srv/git/b.git"),
            ("/srv/git/a.git", "ssh://host/b.git", "ssh://host/b.git"),
        ] {
            assert_eq!(super::resolve(parent, url), expected);
        }
    }
}
