//! `pypi://`, `crate://`, `cran://` and `cpan://`: files in the registry that the user's own tools are set to use.

use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use regex::Regex;
use url::Url;

use super::connect::{Network, Resume, local_path};
use super::credentials::{decode, redact};
use super::download::retrying;
use super::http;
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

pub struct Registries {
    configured: Vec<(Registry, String)>,
    env: Env,
    learnt: [OnceLock<Vec<Base>>; 4],
}

impl Registries {
    pub fn new(configured: Vec<(Registry, String)>, env: Env) -> Self {
        Self { configured, env, learnt: Default::default() }
    }

    /// The real URLs for `url`, or why a place has none. Any other scheme stands for itself.
    pub fn locate(&self, url: &str, network: &Network, watch: &Watch) -> Vec<Result<String, String>> {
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
            (Base::Links(place), _) => vec![web.link_to(file, place)],
            (Base::CrateTemplate(template), _) => vec![Ok(crate_url(template, first, version))],
            (Base::Index(index), Registry::Pypi) => vec![web.link_to(file, &format!("{index}/{}/", normalize(first)))],
            (Base::Index(index), Registry::Crate) => {
                vec![web.crate_template(index).map(|template| crate_url(&template, first, version))]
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

    fn learn(&self, registry: Registry, package: &str) -> Vec<Base> {
        let configured = self.configured.iter().filter(|(kind, _)| *kind == registry);
        let configured: Vec<Base> = configured.map(|(_, url)| index(url)).collect();
        if !configured.is_empty() {
            return configured;
        }
        let words = |args: &[&str]| {
            self.ask(args)
                .unwrap_or_default()
                .split_whitespace()
                .filter(|word| word.contains("://"))
                .map(index)
                .collect()
        };
        match registry {
            Registry::Pypi => self.ask_pip(),
            Registry::Crate => self.ask_cargo(package).into_iter().collect(),
            Registry::Cran => words(&["Rscript", "-e", R_REPOSITORIES]),
            Registry::Cpan => words(&["perl", "-e", CPAN_MIRRORS]),
        }
    }

    fn ask(&self, args: &[&str]) -> Option<String> {
        let mut env = self.env.clone();
        // pip would break a URL in its help across lines.
        env.set("COLUMNS", "1000");
        Cmd::args(args.iter().copied(), &env).text().ok()
    }

    fn ask_pip(&self) -> Vec<Base> {
        let pips: [&[&str]; 3] = [&["pip"], &["pip3"], &["python3", "-m", "pip"]];
        let answered = pips.into_iter().find_map(|pip| Some((pip, self.ask(&[pip, &["config", "list"]].concat())?)));
        let (pip, listing) = answered.unwrap_or_default();
        let setting = |name: &str| -> Vec<String> {
            let variable = self.env.get(&format!("PIP_{}", name.to_uppercase().replace('-', "_")));
            let in_section =
                |section| listing.lines().find_map(|line| line.strip_prefix(&format!("{section}.{name}=")));
            let value = variable.or_else(|| ["download", "install", "global"].into_iter().find_map(in_section));
            value
                .unwrap_or_default()
                .trim_matches(['\'', '"'])
                .replace("\\n", " ")
                .split_whitespace()
                .map(str::to_owned)
                .collect()
        };
        let default = || {
            let help = self.ask(&[pip, &["download", "--help"]].concat())?;
            let (_, rest) = help.split_once("--index-url <url>")?.1.split_once("(default")?;
            Some(rest.split(')').next()?.trim().to_owned())
        };
        let mut bases: Vec<Base> = setting("find-links").into_iter().map(Base::Links).collect();
        if !setting("no-index").iter().any(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()))
        {
            let main = setting("index-url").pop().or_else(default);
            bases.extend(main.into_iter().chain(setting("extra-index-url")).map(|url| index(&url)));
        }
        bases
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
fn normalize(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

fn download_template(config: &str) -> Option<String> {
    Some(serde_json::from_str::<serde_json::Value>(config).ok()?["dl"].as_str()?.to_owned())
}

fn crate_url(template: &str, name: &str, version: &str) -> String {
    if !template.contains('{') {
        return format!("{}/{name}/{version}/download", template.trim_end_matches('/'));
    }
    let letters = |range| name.get(range).unwrap_or_default();
    let prefix = match name.len() {
        length @ ..=2 => length.to_string(),
        3 => format!("3/{}", letters(0..1)),
        _ => format!("{}/{}", letters(0..2), letters(2..4)),
    };
    let url = template.replace("{crate}", name).replace("{version}", version);
    url.replace("{lowerprefix}", &prefix.to_lowercase()).replace("{prefix}", &prefix)
}

struct Web<'a> {
    network: &'a Network,
    watch: &'a Watch,
}

impl Web<'_> {
    /// The page's text, and its URL after redirects.
    fn page(&self, url: &str) -> Result<(String, String), String> {
        let read = || {
            let stream = self.network.open(url, Resume::default(), self.watch)?;
            let mut text = Vec::new();
            stream.data.take(MAX_PAGE_BYTES).read_to_end(&mut text)?;
            Ok((String::from_utf8_lossy(&text).into_owned(), stream.url))
        };
        retrying(self.watch, read).map_err(|answer| format!("{}: {answer}", redact(url)))
    }

    fn crate_template(&self, index: &str) -> Result<String, String> {
        let (config, _) = self.page(&format!("{index}/config.json"))?;
        download_template(&config).ok_or_else(|| format!("{} is not a cargo index", redact(index)))
    }

    /// The link to `file` on the page, or in the folder, at `place`.
    fn link_to(&self, file: &str, place: &str) -> Result<String, String> {
        let mut page_url = place.to_owned();
        if let Some(folder) = local_path(place).filter(|path| path.is_dir()) {
            if folder.join(file).is_file() || !folder.join("index.html").is_file() {
                return Ok(format!("file://{}", folder.join(file).display()));
            }
            page_url = format!("file://{}", folder.join("index.html").display());
        }
        let (page, final_url) = self.page(&page_url)?;
        let base = Url::parse(&final_url).map_err(|cause| format!("{}: {cause}", redact(place)))?;
        let href = Regex::new(r#"(?i)href\s*=\s*["']?([^"'#\s>]+)"#).expect("the pattern is valid");
        let links = href.captures_iter(&page).filter_map(|found| base.join(&found[1].replace("&amp;", "&")).ok());
        let name = |link: &Url| decode(link.path().rsplit('/').next().unwrap_or_default());
        // Newer tools publish `a_b-1.0.tar.gz` for what older ones named `A-b-1.0.tar.gz`.
        let similar = links.filter(|link| normalize(&name(link)) == normalize(file));
        let mut link = similar
            .min_by_key(|link| name(link) != file)
            .ok_or_else(|| format!("{} does not list it", redact(place)))?;
        if base.scheme() == "https" && link.scheme() != "https" && !self.network.is_checked {
            return Err(format!("{}: {}", redact(place), http::insecure(&link)));
        }
        if let Some(index) =
            Url::parse(place).ok().filter(|index| index.origin() == link.origin() && !index.username().is_empty())
        {
            let _ = link.set_username(index.username());
            let _ = link.set_password(index.password());
        }
        Ok(link.into())
    }
}
