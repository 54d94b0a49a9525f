//! Where entries are kept: a folder, or an HTTP server that takes PUT.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Body, Client, RequestBuilder, Response};
use reqwest::header::CONTENT_LENGTH;
use url::Url;

use crate::access::Readers;
use crate::error::{Error, OnPath, Result};
use crate::source::{Watch, http};

/// The most that is read of a manifest, signature or index.
const MOST_BYTES: u64 = 16 << 20;
/// After the last byte of an upload has left, buffers must drain and the server must store it. It gets a second for
/// each of so many bytes, up to `LONGEST_STORING`, on top of the timeout.
const STORED_PER_SECOND: u64 = 100_000;
const LONGEST_STORING: Duration = Duration::from_secs(120);
/// The client's own limit is for a whole upload, so it must never be what ends one.
const LONGEST_UPLOAD: Duration = Duration::from_secs(7 * 24 * 3600);

pub enum Store {
    Folder(PathBuf),
    Http(Server),
}

pub struct Server {
    pub base: Url,
    pub client: Client,
    pub watch: Watch,
}

/// Without a URL's credentials.
impl std::fmt::Display for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Http(Server { base, .. }) => write!(f, "{}{}", base.origin().ascii_serialization(), base.path()),
        }
    }
}

impl Store {
    pub fn has_stalled(&self) -> bool {
        matches!(self, Self::Http(server) if server.watch.has_timed_out())
    }

    pub fn open(&self, name: &str) -> Result<Option<Box<dyn Read>>> {
        Ok(match self {
            Self::Folder(folder) => open_file(&folder.join(name))?.map(|file| Box::new(file) as _),
            Self::Http(server) => server.get(name)?,
        })
    }

    /// The whole of a small file.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(source) = self.open(name)? else { return Ok(None) };
        let mut bytes = Vec::new();
        source.take(MOST_BYTES).read_to_end(&mut bytes).on("read", name)?;
        Ok(Some(bytes))
    }

    pub fn size(&self, name: &str) -> Result<Option<u64>> {
        match self {
            Self::Folder(folder) => {
                open_file(&folder.join(name))?.map(|file| Ok(file.metadata().on("read", name)?.len())).transpose()
            }
            Self::Http(server) => server.size(name),
        }
    }

    /// Readers see the old file or the new one. Over HTTP that is the server's part, and so is who may read it.
    pub fn write(
        &self,
        name: &str,
        mut content: impl Read + Send + 'static,
        size: u64,
        readers: &Readers,
    ) -> Result<()> {
        match self {
            Self::Folder(folder) => {
                fs::create_dir_all(folder).on("create", folder)?;
                let mut file = tempfile::Builder::new().prefix(".ebb-").tempfile_in(folder).on("write in", folder)?;
                io::copy(&mut content, file.as_file_mut())
                    .and_then(|_| file.as_file().sync_data())
                    .on("write in", folder)?;
                readers.admit(file.path(), 0o644)?;
                file.persist(folder.join(name)).on("write", folder.join(name)).map(drop)
            }
            Self::Http(server) => server.put(name, content, size),
        }
    }

    pub fn write_text(&self, name: &str, text: String, readers: &Readers) -> Result<()> {
        let size = text.len() as u64;
        self.write(name, io::Cursor::new(text), size, readers)
    }
}

/// A file that is closed to this user is as good as absent, and no fault of the cache.
fn open_file(path: &Path) -> Result<Option<File>> {
    match File::open(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied && path.is_file() => Ok(None),
        other => other.on("read", path).map(Some),
    }
}

impl Server {
    fn get(&self, name: &str) -> Result<Option<Box<dyn Read>>> {
        let answer = send(self.client.get(self.url(name)), &self.watch, &AtomicU64::default())?;
        match answer.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
            status if status.is_success() => Ok(Some(Box::new(self.watch.reader(answer).on("read", name)?))),
            status => Err(Error::new(format!("the server answered {status}"))),
        }
    }

    fn size(&self, name: &str) -> Result<Option<u64>> {
        let answer = match send(self.client.head(self.url(name)), &self.watch, &AtomicU64::default()) {
            Err(error) if self.watch.has_timed_out() => return Err(error),
            answer => answer.ok().filter(|answer| answer.status().is_success()),
        };
        match answer.and_then(|answer| answer.headers().get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()) {
            Some(length) => Ok(Some(length)),
            // Not every server answers HEAD.
            None => self.get(name)?.map(|mut body| io::copy(&mut body, &mut io::sink()).on("read", name)).transpose(),
        }
    }

    fn put(&self, name: &str, content: impl Read + Send + 'static, size: u64) -> Result<()> {
        let sent = Arc::new(AtomicU64::default());
        let body = Body::sized(Counted { content, count: sent.clone() }, size);
        let watch = self.watch.longer_by(Duration::from_secs(size / STORED_PER_SECOND).min(LONGEST_STORING));
        let answer = send(self.client.put(self.url(name)).timeout(LONGEST_UPLOAD).body(body), &watch, &sent)?;
        let error = Error::new(format!("the server answered {} to a PUT of {size} bytes", answer.status()));
        match answer.status() {
            // A redirect turns the PUT into a GET, whose success means nothing.
            status if status.is_success() && answer.url().path() != self.url(name).path() => {
                Err(Error::new("the server redirected a PUT").help("give --binary-cache the URL that takes it"))
            }
            status if status.is_success() => Ok(()),
            StatusCode::PAYLOAD_TOO_LARGE => Err(error.help("raise its limit; in nginx, client_max_body_size")),
            StatusCode::METHOD_NOT_ALLOWED => Err(error.help("let it take PUT; in nginx, dav_methods")),
            _ => Err(error),
        }
    }

    fn url(&self, name: &str) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push(name);
        }
        url
    }
}

fn send(request: RequestBuilder, watch: &Watch, progress: &AtomicU64) -> Result<Response> {
    if watch.has_timed_out() {
        return Err(Error::new("it has timed out"));
    }
    let answer = watch.call_with_progress(move || request.send(), progress);
    let answer = answer.map_err(|cause| Error::new(cause.to_string()))?;
    answer.map_err(|error| Error::new(http::describe(&error.without_url())))
}

struct Counted<R> {
    content: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(buffer).inspect(|length| _ = self.count.fetch_add(*length as u64, Ordering::Relaxed))
    }
}
