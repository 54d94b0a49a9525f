//! Looking into the user's Python and R registries, for writing a recipe.

use super::connect::{Network, Retry};
use super::download::read_whole;
use super::options::FetchOptions;
use super::registry::{Link, Registries};
use super::watch::Watch;
use crate::error::{Error, Exit, Result};
use crate::event::Cancel;

const LARGEST_FILE: u64 = 1 << 30;

pub struct Index {
    registries: Registries,
    network: Network,
    watch: Watch,
}

fn failed(what: &str, answers: impl IntoIterator<Item = String>) -> Error {
    Error::new(format!("cannot get {what}")).details(answers).exit(Exit::Download)
}

impl Index {
    pub fn new(options: &FetchOptions, cancel: &Cancel) -> Result<Self> {
        if options.offline {
            return Err(Error::bad_option("--offline forbids asking a registry").help("leave it out"));
        }
        let registries = Registries::new(options.registries.clone(), options.env.clone());
        Ok(Self { registries, network: Network::new(false, None), watch: Watch::new(options.timeout, cancel) })
    }

    fn pips(&self) -> &Network {
        self.registries.network_for("pypi://", &self.network)
    }

    pub fn python_files(&self, project: &str, may_be_absent: bool) -> Result<Vec<Link>> {
        match self.registries.links(project, self.pips(), &self.watch.anew()) {
            Ok(links) => Ok(links),
            Err(refusal) if may_be_absent && refusal.retry == Retry::Absent => Ok(Vec::new()),
            Err(refusal) => {
                Err(failed(&format!("the Python project {project}"), [refusal.answer]).help("check its name"))
            }
        }
    }

    pub fn python_file(&self, link: &Link) -> Result<Vec<u8>> {
        link.url.clone().and_then(|url| self.read(&url, self.pips())).map_err(|answer| failed(&link.file, [answer]))
    }

    /// The file of this name from each of R's repositories that has it, as they are read.
    pub fn r_files(&self, name: &str) -> impl Iterator<Item = Result<Vec<u8>>> {
        let urls = self.registries.locate(&format!("cran://{name}"), None, &self.network, &self.watch.anew());
        let read = move |url: Result<String, String>| url.and_then(|url| self.read(&url, &self.network));
        urls.into_iter().map(move |url| read(url).map_err(|answer| failed(name, [answer])))
    }

    fn read(&self, url: &str, network: &Network) -> Result<Vec<u8>, String> {
        let read = read_whole(url, LARGEST_FILE, network, &self.watch.anew());
        read.map(|(bytes, _)| bytes).map_err(|refusal| refusal.answer)
    }
}
