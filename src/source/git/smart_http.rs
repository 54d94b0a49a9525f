//! Git's smart HTTP protocol, on our HTTP client.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::OnceLock;

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream};
use reqwest::StatusCode;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use url::Url;

use super::failure::{dumb_server, unreachable};
use super::settings::Settings;
use crate::error::Result;
use crate::process::Cmd;
use crate::source::connect::{Refusal, Retry};
use crate::source::credentials::{decode, without_user};
use crate::source::download::retrying;
use crate::source::http;
use crate::source::watch::{Watch, Watched};

/// Some hosts offer the smart protocol only to clients that call themselves git.
const AGENT: &str = concat!("git/2.0 (ebb ", env!("CARGO_PKG_VERSION"), ")");
const LIST_REFERENCES: &str = "/info/refs?service=git-upload-pack";

pub struct Server {
    settings: Settings,
    watch: Watch,
    /// What the first request found out.
    session: OnceLock<Session>,
}

#[derive(Clone)]
struct Session {
    client: Client,
    /// After redirects, and without credentials.
    url: String,
    login: Option<(String, String)>,
    watch: Watch,
}

impl Server {
    pub fn new(settings: Settings, watch: Watch) -> Self {
        Self { settings, watch, session: OnceLock::new() }
    }

    fn client(&self, url: &str) -> Result<Client> {
        let certificates = self.settings.env.get("GIT_SSL_CAINFO").or_else(|| self.settings.http(url, "sslcainfo"));
        let builder = http::builder(self.watch.socket_timeout(), false, certificates.map(Path::new))?;
        http::build(match self.settings.http(url, "proxy").map(reqwest::Proxy::all) {
            Some(Ok(proxy)) => builder.proxy(proxy.no_proxy(reqwest::NoProxy::from_env())),
            Some(Err(_)) => builder.no_proxy(),
            None => builder,
        })
    }

    /// `None` from a server that offers plain files.
    fn list_references(&self, url: &str) -> Result<Option<Watched>, String> {
        let given = Url::parse(url).map_err(|cause| format!("not a URL: {cause}"))?;
        let user = decode(given.username());
        let login = (!user.is_empty()).then(|| (user.clone(), decode(given.password().unwrap_or_default())));
        let client = self.client(url).map_err(|error| error.message)?;
        let mut session =
            Session { client, url: without_user(url.trim_end_matches('/')), login, watch: self.watch.clone() };

        let mut response = session.list_references()?;
        if response.url().origin() != given.origin() {
            session.login = None;
        }
        if let Some(moved) = response.url().as_str().strip_suffix(LIST_REFERENCES) {
            session.url = moved.to_owned();
        }
        if response.status() == StatusCode::UNAUTHORIZED && (given.password().is_none() || session.login.is_none()) {
            session.login = self.ask_credential_helpers(&session.url, &user);
            if session.login.is_some() {
                response = session.list_references()?;
            }
        }
        let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes()).unwrap_or_default();
        match response.status() {
            StatusCode::OK if kind.starts_with(b"application/x-git-upload-pack-advertisement") => {
                let _ = self.session.set(session);
                self.watch.reader(response).map(Some).map_err(|cause| cause.to_string())
            }
            StatusCode::OK => Ok(None),
            status @ StatusCode::UNAUTHORIZED => Err(format!(
                "HTTP {status}: it is private or does not exist; credentials come from the URL or from git's credential helpers"
            )),
            status => Err(format!("HTTP {status}")),
        }
    }

    fn ask_credential_helpers(&self, url: &str, user: &str) -> Option<(String, String)> {
        let mut env = self.settings.env.clone();
        env.set("GIT_TERMINAL_PROMPT", "0");
        let user = if user.is_empty() || user.contains('\n') { String::new() } else { format!("username={user}\n") };
        let answer =
            Cmd::args(["git", "credential", "fill"], &env).stdin(format!("url={url}\n{user}\n")).text().ok()?;
        let field = |name| answer.lines().find_map(|line| line.strip_prefix(name)).map(str::to_owned);
        Some((field("username=")?, field("password=")?))
    }
}

impl SmartSubtransport for Server {
    fn action(&self, url: &str, action: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        match (action, self.session.get()) {
            (Service::UploadPackLs, _) => {
                let answer = self.list_references(url).map_err(unreachable)?.ok_or_else(dumb_server)?;
                Ok(Box::new(Exchange::Answered(answer)))
            }
            (Service::UploadPack, Some(session)) => Ok(Box::new(Exchange::Asking(session.clone(), Vec::new()))),
            _ => Err(unreachable("ebb only fetches")),
        }
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

impl Session {
    fn list_references(&self) -> Result<Response, String> {
        self.send(|| self.client.get(format!("{}{LIST_REFERENCES}", self.url)))
    }

    fn upload_pack(&self, wishes: &[u8]) -> io::Result<Watched> {
        let request = || {
            let request = self.client.post(format!("{}/git-upload-pack", self.url)).body(wishes.to_vec());
            request
                .header(CONTENT_TYPE, "application/x-git-upload-pack-request")
                .header(ACCEPT, "application/x-git-upload-pack-result")
        };
        let response = self.send(request).map_err(io::Error::other)?;
        match response.status() {
            StatusCode::OK => self.watch.reader(response),
            status => Err(io::Error::other(format!("HTTP {status}"))),
        }
    }

    fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, String> {
        retrying(&self.watch, || {
            let mut request = request().header(USER_AGENT, AGENT);
            if let Some((user, password)) = &self.login {
                request = request.basic_auth(user, Some(password));
            }
            let response = self.watch.call(move || request.send())??;
            match response.status() {
                status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                    Err(Refusal { answer: format!("HTTP {status}"), retry: Retry::Soon })
                }
                _ => Ok(response),
            }
        })
        .map_err(String::from)
    }
}

/// libgit2 writes a whole request, then reads its answer.
enum Exchange {
    Asking(Session, Vec<u8>),
    Answered(Watched),
}

impl Write for Exchange {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        match self {
            Self::Asking(_, request) => request.write(data),
            Self::Answered(_) => Err(io::Error::other("the request has been sent")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Answered(answer) => answer.read(buffer).map_err(|cause| io::Error::other(http::describe(&cause))),
            Self::Asking(session, request) => {
                *self = Self::Answered(session.upload_pack(request)?);
                self.read(buffer)
            }
        }
    }
}
