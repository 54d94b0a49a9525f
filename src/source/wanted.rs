//! One file that a recipe needs: what it must be, and where it may lie.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Component as Part, Path, PathBuf};

use super::connect::local_path;
use super::credentials::{redact, without_user};
use super::options::FetchOptions;
use super::{embedded, git};
use crate::archive::{self, Format};
use crate::checksum::{Algorithm, Digests, sha256};
use crate::error::{Error, Result};
use crate::recipe::{Component, GitConfig, Origin, Recipe, Source};

/// Holds files whose usual place is taken by a file of the same name from elsewhere.
const OTHER_ORIGINS: &str = "by-origin";

pub struct Wanted<'a> {
    pub recipe: &'a Recipe,
    pub component: &'a Component,
    pub source: &'a Source,
    pub filename: String,
    pub is_patch: bool,
    is_extension: bool,
}

impl<'a> Wanted<'a> {
    /// Each part's sources, then its patches.
    pub fn all(recipe: &'a Recipe) -> Vec<Self> {
        let of_part = |(index, component): (usize, &'a Component)| {
            let sources = component.sources.iter().map(|source| (source, false));
            sources.chain(component.patches.iter().map(|patch| (&patch.file, true))).map(move |(source, is_patch)| {
                let needs_ending = source.git.is_some() && Format::of_name(&source.filename) == Format::Plain;
                let filename = format!("{}{}", source.filename, if needs_ending { ".tar.xz" } else { "" });
                Self { recipe, component, source, filename, is_patch, is_extension: index > recipe.components.len() }
            })
        };
        recipe.parts().enumerate().flat_map(of_part).collect()
    }

    fn software(&self) -> &str {
        self.source.alt_location.as_deref().unwrap_or(&self.recipe.main.name)
    }

    /// `z/zlib`, below a source folder or a folder of recipes.
    pub fn subfolder(&self) -> PathBuf {
        let letter = self.software().chars().next().filter(char::is_ascii_alphabetic).unwrap_or('0');
        Path::new(&letter.to_ascii_lowercase().to_string()).join(self.software())
    }

    /// Where EasyBuild downloads to and mirrors keep the file. It differs for a name that starts with a digit.
    fn mirror_subfolder(&self) -> PathBuf {
        Path::new(&self.software().chars().take(1).flat_map(char::to_lowercase).collect::<String>())
            .join(self.software())
    }

    /// Where a download goes, which is where EasyBuild finds it.
    pub fn usual_place(&self, source_folder: &Path) -> PathBuf {
        source_folder
            .join(self.subfolder())
            .join(if self.is_extension { "extensions" } else { "" })
            .join(&self.filename)
    }

    pub fn place_by_origin(&self, source_folder: &Path) -> PathBuf {
        let origin = sha256(self.origins().concat());
        source_folder.join(self.subfolder()).join(OTHER_ORIGINS).join(&origin[..12]).join(&self.filename)
    }

    /// Refuses names that would put a download outside the source folder.
    pub fn check_names(&self) -> Result<()> {
        for name in [self.software(), &self.filename] {
            if name.is_empty() || !Path::new(name).components().all(|part| matches!(part, Part::Normal(_))) {
                return Err(Error::new(format!("the name '{name}' leads out of the source folder"))
                    .help("give the source a plain filename, and the server's name for it as download_filename"));
            }
        }
        Ok(())
    }

    /// The content of a file that ships with an embedded recipe.
    pub fn embedded(&self) -> Option<Cow<'static, [u8]>> {
        let Origin::Embedded(recipe) = &self.recipe.origin else { return None };
        embedded::shipped(recipe.parent()?, &self.filename)
    }

    /// The embedded file for a recipe that was copied out of the embedded ones.
    pub fn shipped(&self) -> Option<Cow<'static, [u8]>> {
        if self.is_patch || !self.names_an_origin() {
            embedded::shipped(&self.subfolder(), &self.filename)
        } else {
            None
        }
    }

    pub fn recipe_folder(&self) -> Option<&Path> {
        if let Origin::File(recipe) = &self.recipe.origin { recipe.parent() } else { None }
    }

    /// Every path at which the file may lie, in the order to try. They are the ones that EasyBuild tries, and ours.
    pub fn places<'s>(&'s self, options: &'s FetchOptions) -> impl Iterator<Item = PathBuf> + 's {
        let inner: &[&str] = if self.is_extension { &["extensions", "packages", ""] } else { &[""] };
        let below = move |root: &Path| {
            let folders = [self.subfolder(), self.mirror_subfolder(), self.software().into(), PathBuf::new()];
            let folders = folders.map(|folder| root.join(folder));
            folders
                .into_iter()
                .flat_map(move |folder| inner.iter().map(move |inner| folder.join(inner).join(&self.filename)))
        };
        let beside = self.recipe_folder().filter(|_| self.source.alt_location.is_none());
        let with_recipes = beside.into_iter().chain(options.robot_paths.iter().map(PathBuf::as_path)).flat_map(below);
        let downloads = options
            .source_paths
            .iter()
            .flat_map(move |root| below(root).chain([self.place_by_origin(root)]).chain(self.places_as_crate(root)));
        let named = self.source.path().map(PathBuf::from);
        named.clone().into_iter().chain(with_recipes.chain(downloads).take_while(move |_| named.is_none()))
    }

    /// EasyBuild keeps the crates of all packages in one folder, which it names after their registry.
    fn places_as_crate(&self, source_folder: &Path) -> Vec<PathBuf> {
        let is_crate = self.source.urls.iter().any(|url| url.starts_with("crate://"));
        let folders = is_crate.then(|| crate::files::glob(source_folder, "c/crates.*").unwrap_or_default());
        folders.into_iter().flatten().map(|folder| folder.join(&self.filename)).collect()
    }

    /// The recipe's URLs, then the site's mirrors.
    pub fn urls(&self, options: &FetchOptions) -> Vec<String> {
        if self.source.path().is_some() {
            return Vec::new();
        }
        let mut urls = self.source.urls.clone();
        let own_name = self.filename.as_str();
        let download_name = urls.first().and_then(|url| url.rsplit('/').next()).map(str::to_owned);
        for mirror in &options.extra_urls {
            let folder = format!("{}/{}", mirror.trim_end_matches('/'), self.mirror_subfolder().display());
            urls.extend(self.is_extension.then(|| format!("{folder}/extensions/{own_name}")));
            urls.push(format!("{folder}/{own_name}"));
            // A name such as `v1.0.tar.gz` says too little about a file that no checksum will check.
            let renamed = download_name.as_ref().filter(|name| *name != own_name && self.is_pinned());
            urls.extend(renamed.map(|name| format!("{folder}/{name}")));
        }
        urls
    }

    /// What tells this request from others for a file of the same name: each URL, then all of them together.
    pub fn origins(&self) -> Vec<String> {
        match &self.source.git {
            Some(git) => vec![git_origin(git)],
            None => {
                let mut origins: Vec<String> = self.source.urls.iter().map(|url| url_origin(url)).collect();
                origins.push(sha256(origins.concat()));
                origins
            }
        }
    }

    pub fn names_an_origin(&self) -> bool {
        self.source.git.is_some() || !self.source.urls.is_empty()
    }

    pub fn has_local_origin(&self, options: &FetchOptions) -> bool {
        match &self.source.git {
            Some(config) => git::is_local(config, &options.env),
            None => self.urls(options).iter().filter_map(|url| local_path(url)).any(|path| path.is_file()),
        }
    }

    pub fn can_be_fetched(&self, options: &FetchOptions) -> bool {
        if options.offline {
            self.has_local_origin(options)
        } else {
            self.names_an_origin() || !options.extra_urls.is_empty()
        }
    }

    pub fn is_forced(&self, options: &FetchOptions) -> bool {
        options.force.covers(self.is_patch) && self.names_an_origin()
    }

    /// Whether each of its URLs holds a secret.
    pub fn needs_credentials(&self) -> bool {
        let mut urls = self.source.urls.iter().chain(self.source.git.iter().map(|git| &git.url));
        self.names_an_origin() && urls.all(|url| redact(url) != *url)
    }

    /// A size alone pins nothing.
    pub fn is_pinned(&self) -> bool {
        self.source.checksums.iter().flatten().any(|checksum| checksum.algorithm != Algorithm::Size)
    }

    pub fn sha256(&self) -> Option<&str> {
        let mut checksums = self.source.checksums.iter().flatten();
        checksums.find(|checksum| checksum.algorithm == Algorithm::Sha256).map(|checksum| &*checksum.value)
    }

    pub fn digests(&self, file: &Path) -> Result<Digests> {
        Digests::of_file(file, self.source.checksums.iter().flatten().map(|checksum| checksum.algorithm))
    }

    /// Whether `flaw` can tell a whole file from a damaged one.
    pub fn is_archive(&self) -> bool {
        self.source.extract_cmd.is_none() && !matches!(Format::of_name(&self.filename), Format::Plain | Format::Iso)
    }

    /// Why `file` cannot be the wanted one, judged without a checksum.
    pub fn flaw(&self, file: &Path) -> Option<String> {
        if self.is_web_page(file) {
            return Some("a web page instead of the file".to_owned());
        }
        let checked = if self.is_archive() { archive::check(file, &self.filename) } else { Ok(()) };
        // An archive that is whole but that ebb will not unpack is refused when it comes to that.
        checked.err().filter(archive::is_damage).map(|error| error.message)
    }

    pub fn is_web_page(&self, file: &Path) -> bool {
        let mut start = Vec::new();
        let _ = std::fs::File::open(file).and_then(|data| data.take(512).read_to_end(&mut start));
        let start = crate::text::decode(&start).to_lowercase();
        let start = start.trim_start();
        let is_html = ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| start.starts_with(tag));
        is_html && !self.filename.to_lowercase().contains(".htm")
    }

    pub fn instructions(&self) -> Option<String> {
        let text = [self.component, &self.recipe.main]
            .iter()
            .find_map(|part| part.params.get("download_instructions")?.as_str())?;
        let expanded = self.recipe.templates(self.component).expand(text).unwrap_or_else(|_| text.to_owned());
        Some(redact(expanded.trim())).filter(|text| !text.is_empty())
    }

    /// The name and where it comes from, on one line.
    pub fn describe(&self) -> String {
        match (&self.source.git, self.source.urls.first()) {
            (Some(git), _) => format!("{} (from {})", self.filename, redact(&git::repository_url(git))),
            (None, Some(url)) => format!("{} (from {})", self.filename, redact(url)),
            (None, None) => self.filename.clone(),
        }
    }
}

pub fn url_origin(url: &str) -> String {
    sha256(without_user(url))
}

/// Records keep this digest, so its text must stay as it is.
fn git_origin(git: &GitConfig) -> String {
    let GitConfig {
        url,
        repo_name,
        tag,
        commit,
        recursive,
        recurse_submodules,
        clone_into,
        keep_git_dir,
        extra_config_params,
    } = git;
    let url = without_user(url.trim_end_matches('/'));
    let options = serde_json::json!([
        url,
        repo_name,
        tag,
        commit,
        recursive,
        recurse_submodules,
        clone_into,
        keep_git_dir,
        extra_config_params
    ]);
    sha256(options.to_string())
}
