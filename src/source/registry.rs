//! `pypi://`, `crate://`, `cran://` and `cpan://`: files in the registry that the user's own tools are set to use.

use std::path::Path;
use std::sync::OnceLock;

use regex::Regex;
use url::Url;

use super::connect::{Network, Refusal, local_path};
use super::credentials::{decode, redact};
use super::download::read_whole;
use super::http;
use super::pip::Pip;
use super::watch::Watch;
use crate::env::Env;
use crate::process::Cmd;

const MAX_PAGE_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registry {
    Pypi,
    Crate,
    Cran,
    Cpan,
}

impl Registry {
    pub fn named(scheme: &str) -> Option<Self> {
        match scheme {
            "pypi" => Some(Self::Pypi),
            "crate" => Some(Self::Crate),
            "cran" => Some(Self::Cran),
            "cpan" => Some(Self::Cpan),
            _ => None,
        }
    }
}

/// One place where a registry's files are.
#[derive(Clone)]
enum Base {
    Index(String),
    /// A folder or page of pip's `find-links`.
    Links(String),
    /// The `dl` of a cargo index.
    CrateTemplate(String),
}

/// A file that a Python index lists.
#[derive(Clone)]
pub struct Link {
    pub file: String,
    /// The error says why it must not be used.
    pub url: Result<String, String>,
    pub requires_python: Option<String>,
    pub is_yanked: bool,
}

pub struct Registries {
    configured: Vec<(Registry, String)>,
    env: Env,
    learnt: [OnceLock<Vec<Base>>; 4],
    pip: OnceLock<Pip>,
    /// With pip's certificates, for files without a checksum and for those with one.
    pip_networks: OnceLock<[Network; 2]>,
}

impl Registries {
    pub fn new(configured: Vec<(Registry, String)>, env: Env) -> Self {
        Self { configured, env, learnt: Default::default(), pip: OnceLock::new(), pip_networks: OnceLock::new() }
    }

    fn pip(&self) -> &Pip {
        self.pip.get_or_init(|| Pip::ask(&self.env))
    }

    /// What to reach the places of `url` through.
    pub fn network_for<'a>(&'a self, url: &str, usual: &'a Network) -> &'a Network {
        if !url.starts_with("pypi://") {
            return usual;
        }
        let networks = || [false, true].map(|is_checked| Network::new(is_checked, self.pip().certificates()));
        &self.pip_networks.get_or_init(networks)[usize::from(usual.is_checked)]
    }

    /// The real URLs for `url`, or why a place has none. Any other scheme stands for itself.
    pub fn locate(
        &self,
        url: &str,
        sha256: Option<&str>,
        network: &Network,
        watch: &Watch,
    ) -> Vec<Result<String, String>> {
        let (scheme, path) = url.split_once("://").unwrap_or_default();
        let Some(registry) = Registry::named(scheme) else { return vec![Ok(url.to_owned())] };
        let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
        let (Some(&first), Some(&file)) = (parts.first(), parts.last()) else {
            return vec![Err("it names no file".to_owned())];
        };
        let bases = self.learnt[registry as usize].get_or_init(|| self.learn(registry, first));
        if bases.is_empty() {
            let tool = ["pip", "cargo", "R", "Perl's CPAN"][registry as usize];
            return vec![Err(format!(
                "{tool} is not installed or names no registry; give one with --registry={scheme}=URL"
            ))];
        }
        let (path, web) = (parts.join("/"), Web { network, watch });
        let version = parts.get(1).copied().unwrap_or_default();
        let locate = |base: &Base| match (base, registry) {
            (Base::Links(place), _) => vec![web.link_to(file, place, self.pip())],
            (Base::CrateTemplate(template), _) => vec![crate_url(template, first, version, sha256)],
            (Base::Index(index), Registry::Pypi) => {
                vec![web.link_to(file, &format!("{index}/{}/", normalize(first)), self.pip())]
            }
            (Base::Index(index), Registry::Crate) => {
                vec![web.crate_template(index).and_then(|template| crate_url(&template, first, version, sha256))]
            }
            (Base::Index(mirror), Registry::Cpan) => vec![Ok(format!("{mirror}/{path}"))],
            // CRAN moves a version to its archive when the next comes out.
            (Base::Index(mirror), Registry::Cran) => {
                let archived = file.split_once('_').filter(|_| parts.len() == 1);
                let paths = [Some(path.clone()), archived.map(|(name, _)| format!("Archive/{name}/{file}"))];
                paths.into_iter().flatten().map(|path| Ok(format!("{mirror}/src/contrib/{path}"))).collect()
            }
        };
        bases.iter().flat_map(locate).collect()
    }

    /// The files that the Python indexes list for a project. Those of `find-links` may be of any project.
    pub fn links(&self, project: &str, network: &Network, watch: &Watch) -> Result<Vec<Link>, Refusal> {
        let bases = self.learnt[Registry::Pypi as usize].get_or_init(|| self.learn(Registry::Pypi, project));
        let (mut all, mut refusal) =
            (Vec::new(), Refusal::lasting("pip is not installed or names no index; give one with --registry=pypi=URL"));
        for base in bases {
            let place = match base {
                Base::Index(index) => format!("{index}/{}/", normalize(project)),
                Base::Links(place) | Base::CrateTemplate(place) => place.clone(),
            };
            match (Web { network, watch }).links(&place, self.pip()) {
                Ok(links) => all.extend(links),
                Err(answer) => refusal = answer,
            }
        }
        if all.is_empty() { Err(refusal) } else { Ok(all) }
    }

    fn learn(&self, registry: Registry, package: &str) -> Vec<Base> {
        let configured = self.configured.iter().filter(|(kind, _)| *kind == registry);
        let configured: Vec<Base> = configured.map(|(_, url)| index(url)).collect();
        if !configured.is_empty() {
            return configured;
        }
        let words = |args: &[&str]| {
            Cmd::args(args.iter().copied(), &self.env)
                .text()
                .unwrap_or_default()
                .split_whitespace()
                .filter(|word| word.contains("://"))
                .map(index)
                .collect()
        };
        match registry {
            Registry::Pypi => {
                let links = self.pip().find_links().into_iter().map(Base::Links);
                links.chain(self.pip().indexes().iter().map(|url| index(url))).collect()
            }
            Registry::Crate => self.ask_cargo(package).into_iter().collect(),
            Registry::Cran => words(&["Rscript", "-e", R_REPOSITORIES]),
            Registry::Cpan => words(&["perl", "-e", CPAN_MIRRORS]),
        }
    }

    /// Cargo has no stable way to print its registry. So it looks for a version that does not exist, with the user's
    /// settings and an empty home, which leaves the index's `config.json` there.
    fn ask_cargo(&self, package: &str) -> Option<Base> {
        let scratch = tempfile::tempdir().ok()?;
        let manifest = scratch.path().join("Cargo.toml");
        let probe = toml::toml! {
            [package]
            name = "ebb-probe"
            version = "0.0.0"
            [lib]
            path = "lib.rs"
            [workspace]
            [dependencies.wanted]
            package = package
            version = "=0.0.0-none"
        };
        std::fs::write(&manifest, probe.to_string()).ok()?;
        let home = self.env.get("CARGO_HOME").map(Into::into);
        let home = home.unwrap_or_else(|| Path::new(self.env.get("HOME").unwrap_or_default()).join(".cargo"));
        for name in ["config.toml", "config", "credentials.toml"].into_iter().filter(|name| home.join(name).is_file()) {
            std::os::unix::fs::symlink(home.join(name), scratch.path().join(name)).ok()?;
        }
        let mut env = self.env.clone();
        env.set_path("CARGO_HOME", scratch.path());
        Cmd::args(["cargo", "generate-lockfile", "--manifest-path", manifest.to_str()?], &env).output().ok()?;
        let mut indexes = std::fs::read_dir(scratch.path().join("registry/index")).ok()?.flatten();
        let config = indexes.find_map(|folder| std::fs::read_to_string(folder.path().join("config.json")).ok())?;
        download_template(&config).map(Base::CrateTemplate)
    }
}

const R_REPOSITORIES: &str = r#"r <- getOption("repos"); r <- r[r != "@CRAN@"]
cat(if (length(r)) r else utils::getCRANmirrors(local.only = TRUE)$URL[1], sep = "\n")"#;

const CPAN_MIRRORS: &str = r#"my @urls = ($ENV{PERL_CPANM_OPT} // "") =~ /(?:--mirror|--from|-M)[= ](\S+)/g;
unshift @INC, "$ENV{HOME}/.cpan", "$ENV{HOME}/.local/share/.cpan";
eval { require CPAN::MyConfig } or eval { require CPAN::Config };
@urls = @{ $CPAN::Config->{urllist} || [] } unless @urls;
@urls = eval { require CPAN; @CPAN::Defaultsites } unless @urls;
print "$_\n" for @urls"#;

fn index(url: &str) -> Base {
    Base::Index(url.trim_start_matches("sparse+").trim_end_matches('/').to_owned())
}

/// A Python project's name as indexes spell it.
pub fn normalize(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

fn download_template(config: &str) -> Option<String> {
    Some(serde_json::from_str::<serde_json::Value>(config).ok()?["dl"].as_str()?.to_owned())
}

fn crate_url(template: &str, name: &str, version: &str, sha256: Option<&str>) -> Result<String, String> {
    const BY_CHECKSUM: &str = "{sha256-checksum}";
    if !template.contains('{') {
        return Ok(format!("{}/{name}/{version}/download", template.trim_end_matches('/')));
    }
    if sha256.is_none() && template.contains(BY_CHECKSUM) {
        return Err(
            "the registry names crates by their sha256; copy this one's from Cargo.lock to checksums".to_owned()
        );
    }
    let letters = |range| name.get(range).unwrap_or_default();
    let prefix = match name.len() {
        length @ ..=2 => length.to_string(),
        3 => format!("3/{}", letters(0..1)),
        _ => format!("{}/{}", letters(0..2), letters(2..4)),
    };
    let url = template
        .replace("{crate}", name)
        .replace("{version}", version)
        .replace(BY_CHECKSUM, sha256.unwrap_or_default());
    Ok(url.replace("{lowerprefix}", &prefix.to_lowercase()).replace("{prefix}", &prefix))
}

struct Web<'a> {
    network: &'a Network,
    watch: &'a Watch,
}

impl Web<'_> {
    /// The page's text, and its URL after redirects.
    fn page(&self, url: &str) -> Result<(String, String), Refusal> {
        let (bytes, url) = read_whole(url, MAX_PAGE_BYTES, self.network, self.watch)?;
        Ok((String::from_utf8_lossy(&bytes).into_owned(), url))
    }

    fn crate_template(&self, index: &str) -> Result<String, String> {
        let (config, _) = self.page(&format!("{index}/config.json"))?;
        download_template(&config).ok_or_else(|| format!("{} is not a cargo index", redact(index)))
    }

    /// The link to `file` on the page, or in the folder, at `place`.
    fn link_to(&self, file: &str, place: &str, pip: &Pip) -> Result<String, String> {
        if let Some(folder) = local_path(place).filter(|path| path.is_dir())
            && (folder.join(file).is_file() || !folder.join("index.html").is_file())
        {
            return Ok(format!("file://{}", folder.join(file).display()));
        }
        // Newer tools publish `a_b-1.0.tar.gz` for what older ones named `A-b-1.0.tar.gz`.
        let similar = self.links(place, pip)?.into_iter().filter(|link| normalize(&link.file) == normalize(file));
        similar.min_by_key(|link| link.file != file).ok_or_else(|| format!("{} does not list it", redact(place)))?.url
    }

    fn links(&self, place: &str, pip: &Pip) -> Result<Vec<Link>, Refusal> {
        let mut page_url = place.to_owned();
        if let Some(folder) = local_path(place).filter(|path| path.is_dir()) {
            if !folder.join("index.html").is_file() {
                let link = |path: std::path::PathBuf| {
                    let (file, url) =
                        (path.file_name()?.to_str()?.to_owned(), Ok(format!("file://{}", path.display())));
                    Some(Link { file, url, requires_python: None, is_yanked: false })
                };
                return Ok(crate::files::list(&folder).into_iter().filter_map(link).collect());
            }
            page_url = format!("file://{}", folder.join("index.html").display());
        }
        let (page, final_url) = self.page(&pip.logged_in(&page_url))?;
        let own = Url::parse(&final_url).map_err(|cause| Refusal::lasting(format!("{}: {cause}", redact(place))))?;
        let pattern = |text: &str| Regex::new(text).expect("the pattern is valid");
        let tag = pattern(r#"(?i)<(a|base)\s((?:"[^"]*"|'[^']*'|[^>])*)>"#);
        let pair = pattern(r#"([\w-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+)))?"#);
        let attribute = |attributes: &str, name: &str| {
            let found = pair.captures_iter(attributes).find(|found| found[1].eq_ignore_ascii_case(name))?;
            let value = found.iter().skip(2).flatten().next().map_or("", |value| value.as_str());
            Some(value.replace("&gt;", ">").replace("&lt;", "<").replace("&amp;", "&"))
        };
        let tags = |name: &'static str| {
            let tags = tag.captures_iter(&page).filter(move |found| found[1].eq_ignore_ascii_case(name));
            tags.map(|found| found[2].to_owned())
        };
        let target = |base: &Url, attributes: &str| base.join(attribute(attributes, "href")?.split('#').next()?).ok();
        let base = tags("base").find_map(|attributes| target(&own, &attributes)).unwrap_or_else(|| own.clone());
        let index = Url::parse(place).ok().filter(|index| !index.username().is_empty());
        let link = |attributes: String| {
            let mut link = target(&base, &attributes)?;
            let file = decode(link.path().rsplit('/').next().unwrap_or_default());
            if let Some(index) = index.as_ref().filter(|index| index.origin() == link.origin()) {
                let _ = link.set_username(index.username());
                let _ = link.set_password(index.password());
            }
            let url = match own.scheme() == "https" && link.scheme() != "https" && !self.network.is_checked {
                true => Err(format!("{}: {}", redact(place), http::insecure(&link))),
                false => Ok(pip.logged_in(link.as_str())),
            };
            let is_yanked = attribute(&attributes, "data-yanked").is_some();
            Some(Link { file, url, requires_python: attribute(&attributes, "data-requires-python"), is_yanked })
        };
        Ok(tags("a").filter_map(link).collect())
    }
}
