//! The settings of the user's pip: where it looks, whom it trusts and how it logs in.

use std::path::{Path, PathBuf};

use netrc::Netrc;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use crate::env::Env;
use crate::process::Cmd;

/// The last is RHEL 8's own Python, which is there even where no other is.
const COMMANDS: [&[&str]; 4] =
    [&["pip"], &["pip3"], &["python3", "-m", "pip"], &["/usr/libexec/platform-python", "-m", "pip"]];

pub struct Pip {
    env: Env,
    /// Empty if there is no pip.
    command: &'static [&'static str],
    /// What `pip config list` prints.
    listing: String,
}

/// What `pip config list` would print, the file that wins first.
fn listing_of_files(env: &Env) -> String {
    let home = Path::new(env.get("HOME").unwrap_or("/"));
    let own = env.get("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from).join("pip/pip.conf");
    let usual = [own, home.join(".pip/pip.conf"), "/etc/pip.conf".into(), "/etc/xdg/pip/pip.conf".into()];
    let mut listing = String::new();
    for file in env.get("PIP_CONFIG_FILE").map(PathBuf::from).into_iter().chain(usual) {
        let mut reader = configparser::ini::Ini::new();
        reader.set_multiline(true);
        for (section, settings) in reader.load(file).unwrap_or_default() {
            let line = |(name, value): (String, Option<String>)| {
                format!(
                    "{section}.{}={}\n",
                    name.replace('_', "-"),
                    value.unwrap_or_default().trim().replace('\n', " ")
                )
            };
            listing.extend(settings.into_iter().map(line));
        }
    }
    listing
}

impl Pip {
    pub fn ask(env: &Env) -> Self {
        let mut env = env.clone();
        // pip would break a URL in its help across lines.
        env.set("COLUMNS", "1000");
        let ask = |command: &[&str], words: &[&str]| Cmd::args([command, words].concat(), &env).text().ok();
        let list = |command: &'static [&'static str]| Some((command, ask(command, &["config", "list"])?));
        // pip 9 cannot list its settings.
        let runs =
            |command: &'static [&'static str]| ask(command, &["--version"]).map(|_| (command, listing_of_files(&env)));
        let found = COMMANDS.into_iter().find_map(list).or_else(|| COMMANDS.into_iter().find_map(runs));
        let (command, listing) = found.unwrap_or_default();
        Self { env, command, listing }
    }

    fn setting(&self, name: &str) -> Option<&str> {
        let variable = self.env.get(&format!("PIP_{}", name.to_uppercase().replace('-', "_")));
        let in_section =
            |section| self.listing.lines().find_map(|line| line.strip_prefix(&format!("{section}.{name}=")));
        let value = variable.or_else(|| ["download", "install", "global"].into_iter().find_map(in_section));
        value.map(|value| value.trim_matches(['\'', '"'])).filter(|value| !value.is_empty())
    }

    fn words(&self, name: &str) -> Vec<String> {
        self.setting(name).unwrap_or_default().replace("\\n", " ").split_whitespace().map(str::to_owned).collect()
    }

    pub fn find_links(&self) -> Vec<String> {
        self.words("find-links")
    }

    pub fn indexes(&self) -> Vec<String> {
        if self.setting("no-index").is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase())) {
            return Vec::new();
        }
        let default = || {
            let help = Cmd::args([self.command, &["download", "--help"]].concat(), &self.env).text().ok()?;
            let (_, rest) = help.split_once("--index-url <url>")?.1.split_once("(default")?;
            Some(rest.split(')').next()?.trim().to_owned())
        };
        let main = self.words("index-url").pop().or_else(|| self.command.first().and_then(|_| default()));
        main.into_iter().chain(self.words("extra-index-url")).collect()
    }

    pub fn certificates(&self) -> Option<PathBuf> {
        let of_requests = || ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"].into_iter().find_map(|name| self.env.get(name));
        self.setting("cert").or_else(of_requests).map(|path| self.in_home(path))
    }

    fn in_home(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").zip(self.env.get("HOME")).map_or(path.into(), |(rest, home)| Path::new(home).join(rest))
    }

    /// `url` with the login that `.netrc` has for its host, unless it has one of its own. Like pip, this passes over a
    /// file that it cannot read.
    pub fn logged_in(&self, url: &str) -> String {
        let with_login = || {
            let mut url = Url::parse(url).ok().filter(|url| url.username().is_empty())?;
            let hosts = Netrc::from_file(&self.in_home(self.env.get("NETRC").unwrap_or("~/.netrc"))).ok()?.hosts;
            let entry = hosts.get(url.host_str()?).or(hosts.get("default"))?;
            let encoded = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
            url.set_username(&encoded(&entry.login)).and(url.set_password(Some(&encoded(&entry.password)))).ok()?;
            Some(url.into())
        };
        with_login().unwrap_or_else(|| url.to_owned())
    }
}
