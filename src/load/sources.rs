//! `sources` and `patches`, in all their spellings.

use std::collections::BTreeSet;

use super::document::{
    At, Checked, boolean, expect_inner_path, expect_keys, into_items, optional_string, string, table, take, wrong_type,
};
use crate::error::{Error, Result};
use crate::recipe::{GitConfig, Params, Patch, PatchAction, Source, Templates, Value};

const SOURCE_KEYS: [&str; 7] =
    ["filename", "source_urls", "download_filename", "extract_cmd", "extract_into", "git_config", "alt_location"];
const PATCH_KEYS: [&str; 6] = ["name", "level", "sourcepath", "copy", "opts", "alt_location"];
const GIT_KEYS: [&str; 9] = [
    "url",
    "repo_name",
    "tag",
    "commit",
    "recursive",
    "recurse_submodules",
    "clone_into",
    "keep_git_dir",
    "extra_config_params",
];

/// An entry of `source_urls`. The file's name goes between the two.
#[derive(Clone, PartialEq)]
pub struct Location {
    before: String,
    after: String,
}

impl Location {
    pub fn url_of(&self, filename: &str) -> String {
        let slash = if self.before.ends_with(['/', '=']) { "" } else { "/" };
        [&self.before, slash, filename, &self.after].concat()
    }
}

/// Reads the files of one part.
pub struct FileReader<'a> {
    pub templates: &'a Templates,
    /// Where to look after a file's own `source_urls`.
    pub locations: Vec<Location>,
    /// The templates that had no value. Text that uses one stays as it is.
    pub unknown: &'a mut BTreeSet<String>,
}

impl FileReader<'_> {
    pub fn expand(&mut self, text: &str) -> String {
        self.templates.try_expand(text).unwrap_or_else(|name| {
            self.unknown.insert(name.to_owned());
            text.to_owned()
        })
    }

    fn text(&mut self, fields: &mut Params, key: &str) -> Checked<Option<String>> {
        Ok(optional_string(format_args!("`{key}`"), take(fields, key)).at(key)?.map(|text| self.expand(&text)))
    }

    fn texts(&mut self, fields: &mut Params, key: &str) -> Checked<Vec<String>> {
        let items = into_items(take(fields, key)).into_iter();
        items.map(|item| Ok(self.expand(&string(format_args!("an entry of `{key}`"), item).at(key)?))).collect()
    }

    pub fn read_locations(&mut self, urls: &Value) -> Checked<Vec<Location>> {
        let read = |url: &Value| match url.items() {
            [Value::Str(before)] => Ok(Location { before: self.expand(before), after: String::new() }),
            [Value::Str(before), Value::Str(after)] => {
                Ok(Location { before: self.expand(before), after: format!("/{}", self.expand(after)) })
            }
            _ => Err(wrong_type("an entry of `source_urls`", "a string", url)),
        };
        urls.items().iter().map(read).collect::<Result<_>>().at("source_urls")
    }

    pub fn source(&mut self, entry: Value) -> Checked<Source> {
        let mut fields = match entry {
            Value::Str(name) => return self.file(&name, None, &[]).at(&name),
            Value::Dict(fields) => fields,
            Value::List(pair) if pair.len() == 2 => {
                ["filename", "extract_cmd"].map(String::from).into_iter().zip(pair).collect()
            }
            other => return Err(wrong_type("a source", "a string or a table with keys", &other).into()),
        };
        expect_keys("a source", &fields, &SOURCE_KEYS)?;
        let name = optional_string("`filename`", take(&mut fields, "filename")).at("filename")?;
        let name =
            name.ok_or_else(|| Error::new("a source has no `filename`").help("name the file that it is kept as"))?;
        let own = self.read_locations(&take(&mut fields, "source_urls"))?;
        let download_name = self.text(&mut fields, "download_filename")?;
        let mut source = self.file(&name, download_name.as_deref(), &own).at(&name)?;
        // It may use templates of the build, such as `%(builddir)s`.
        source.extract_cmd = optional_string("`extract_cmd`", take(&mut fields, "extract_cmd")).at("extract_cmd")?;
        source.extract_into = self.text(&mut fields, "extract_into")?;
        source.extract_into.iter().try_for_each(|path| expect_inner_path("extract_into", path)).at("extract_into")?;
        source.alt_location = self.alt_location(&mut fields)?;
        let git = take(&mut fields, "git_config");
        if git != Value::None {
            source.git = Some(self.git(git).at("git_config")?);
            source.urls.clear();
        }
        Ok(source)
    }

    fn file(&mut self, name: &str, download_name: Option<&str>, own: &[Location]) -> Result<Source> {
        let name = self.expand(name);
        let source = if let Some(filename) = file_of_crate(&name) {
            Source { filename, urls: vec![[&name, "/download"].concat()], ..Source::default() }
        } else if let Some((_, last)) = name.rsplit_once('/').filter(|_| name.contains("://") || name.starts_with('/'))
        {
            Source { filename: last.into(), urls: vec![name], named_by_url: true, ..Source::default() }
        } else {
            let mut urls = Vec::new();
            for url in own.iter().chain(&self.locations).map(|place| place.url_of(download_name.unwrap_or(&name))) {
                if !urls.contains(&url) {
                    urls.push(url);
                }
            }
            Source { filename: name, urls, ..Source::default() }
        };
        expect_inner_path("the file name", &source.filename)
            .map_err(|error| error.help("for a file elsewhere, give its whole path, or use --sourcepath"))?;
        if matches!(source.filename.rsplit('/').next(), Some("" | ".")) {
            return Err(
                Error::new(format!("{:?} names a folder, not a file", source.filename)).help("pack it as a tarball")
            );
        }
        Ok(source)
    }

    fn alt_location(&mut self, fields: &mut Params) -> Checked<Option<String>> {
        let name = self.text(fields, "alt_location")?;
        name.iter().try_for_each(|name| expect_inner_path("alt_location", name)).at("alt_location")?;
        Ok(name)
    }

    fn git(&mut self, value: Value) -> Checked<GitConfig> {
        let fields = &mut table("`git_config`", value)?;
        expect_keys("git_config", fields, &GIT_KEYS)?;
        let needs =
            |what: &str| Error::new(format!("git_config needs {what}")).help("give url, repo_name, and tag or commit");
        let git = GitConfig {
            url: self.text(fields, "url")?.ok_or_else(|| needs("`url`"))?,
            repo_name: self.text(fields, "repo_name")?.ok_or_else(|| needs("`repo_name`"))?,
            tag: self.text(fields, "tag")?.filter(|tag| !tag.is_empty()),
            commit: self.text(fields, "commit")?.filter(|commit| !commit.is_empty()),
            recursive: boolean("`recursive`", take(fields, "recursive")).at("recursive")?,
            recurse_submodules: self.texts(fields, "recurse_submodules")?,
            clone_into: self.text(fields, "clone_into")?,
            keep_git_dir: boolean("`keep_git_dir`", take(fields, "keep_git_dir")).at("keep_git_dir")?,
            extra_config_params: self.texts(fields, "extra_config_params")?,
        };
        if git.tag.is_some() == git.commit.is_some() {
            return Err(needs("either `tag` or `commit`").into());
        }
        expect_inner_path("repo_name", &git.repo_name).at("repo_name")?;
        git.clone_into.iter().try_for_each(|path| expect_inner_path("clone_into", path)).at("clone_into")?;
        Ok(git)
    }

    pub fn patch(&mut self, entry: Value, post_install: bool) -> Checked<Patch> {
        let mut fields = patch_fields(entry)?;
        let name = string("a patch's `name`", take(&mut fields, "name"))?;
        let mut file = self.file(&name, None, &[]).at(&name)?;
        file.alt_location = self.alt_location(&mut fields).at(&name)?;
        Ok(Patch { file, action: self.patch_action(fields).at(&name)?, post_install })
    }

    fn patch_action(&mut self, mut fields: Params) -> Checked<PatchAction> {
        if let Some(to) = self.text(&mut fields, "copy")? {
            if let Some(key) = fields.keys().next() {
                return Err(Error::new(format!("a file that is copied has no `{key}`"))
                    .help("remove one of the two")
                    .into());
            }
            return Ok(PatchAction::Copy { to });
        }
        let level = match take(&mut fields, "level") {
            Value::None => None,
            Value::Int(level @ 0..100) => Some(level as u32),
            other => return Err(wrong_type("a patch's level", "an integer from 0 to 99", &other).into()),
        };
        Ok(PatchAction::Apply {
            level,
            folder: self.text(&mut fields, "sourcepath")?,
            options: self.text(&mut fields, "opts")?,
        })
    }
}

/// What `crate://NAME/VERSION` is kept as, since that URL ends in no file's name.
fn file_of_crate(url: &str) -> Option<String> {
    let (name, version) = url.strip_prefix("crate://")?.split_once('/')?;
    (!version.contains('/')).then(|| [name, "-", version, ".tar.gz"].concat())
}

fn patch_fields(entry: Value) -> Checked<Params> {
    if let Value::Dict(fields) = entry {
        expect_keys("a patch", &fields, &PATCH_KEYS)?;
        return Ok(fields);
    }
    let keys: &[&str] = match entry.items() {
        [Value::Str(_)] => &["name"],
        [Value::Str(_), Value::Int(_)] => &["name", "level"],
        [Value::Str(name), Value::Str(_)] if name.ends_with(".patch") => &["name", "sourcepath"],
        [Value::Str(_), Value::Str(_)] => &["name", "copy"],
        _ => {
            return Err(wrong_type(
                "a patch",
                "a string, a name with a level or a folder, or a table with keys",
                &entry,
            )
            .into());
        }
    };
    Ok(keys.iter().map(|key| key.to_string()).zip(into_items(entry)).collect())
}
