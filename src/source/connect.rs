//! Opening a URL of any scheme for reading.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::Client;
use reqwest::header::{self, HeaderName};
use suppaftp::{FtpError, FtpStream};
use url::Url;

use super::credentials::decode;
use super::http;
use super::watch::Watch;
use crate::error::Result;

/// An open transfer.
pub struct Stream {
    pub data: Box<dyn Read + Send>,
    /// Where in the file `data` starts.
    pub offset: u64,
    /// The whole file's size.
    pub size: Option<u64>,
    /// Changes when the file does.
    pub validator: Option<String>,
    pub gzip_encoded: bool,
    /// After redirects.
    pub url: String,
}

/// Where to go on from, if the file is still the same.
#[derive(Clone, Default)]
pub struct Resume {
    pub offset: u64,
    pub validator: Option<String>,
}

/// Why a URL gave no file.
pub struct Refusal {
    pub answer: String,
    pub retry: Retry,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Never,
    /// Never, since the server says that it has no such file.
    Absent,
    /// Each try costs a whole timeout.
    Stalled,
    Soon,
    After(Duration),
}

impl Refusal {
    pub fn lasting(answer: impl Into<String>) -> Self {
        Self { answer: answer.into(), retry: Retry::Never }
    }
}

impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.answer
    }
}

impl From<io::Error> for Refusal {
    fn from(cause: io::Error) -> Self {
        let retry = if cause.kind() == ErrorKind::TimedOut { Retry::Stalled } else { Retry::Soon };
        Self { answer: http::describe(&cause), retry }
    }
}

impl From<reqwest::Error> for Refusal {
    fn from(cause: reqwest::Error) -> Self {
        let mut kinds = http::causes(&cause).filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
        let lasting = kinds.any(|kind| matches!(kind, ErrorKind::NetworkUnreachable | ErrorKind::HostUnreachable))
            || http::certificate_error(&cause).is_some()
            || cause.is_dns()
            || cause.is_builder()
            || cause.is_redirect();
        Self { answer: http::describe(&cause), retry: if lasting { Retry::Never } else { Retry::Soon } }
    }
}

impl From<FtpError> for Refusal {
    fn from(cause: FtpError) -> Self {
        match cause {
            FtpError::ConnectionError(cause) => cause.into(),
            FtpError::UnexpectedResponse(response) => {
                let retry = if response.status.code() < 500 { Retry::Soon } else { Retry::Never };
                Self { answer: String::from_utf8_lossy(&response.body).trim().to_owned(), retry }
            }
            other => Self::lasting(other.to_string()),
        }
    }
}

/// Makes its client at first need, because most runs download nothing.
pub struct Network {
    /// A checksum will check what comes, so it may come over http although it was asked for over https.
    pub is_checked: bool,
    /// A file of authorities to trust besides the system's.
    certificates: Option<PathBuf>,
    client: OnceLock<Result<Client>>,
}

impl Network {
    pub fn new(is_checked: bool, certificates: Option<PathBuf>) -> Self {
        Self { is_checked, certificates, client: OnceLock::new() }
    }

    pub fn open(&self, url: &str, resume: Resume, watch: &Watch) -> Result<Stream, Refusal> {
        if let Some(path) = local_path(url) {
            return open_file(path, url);
        }
        let url = Url::parse(url).map_err(|cause| Refusal::lasting(format!("not a URL: {cause}")))?;
        let timeout = watch.socket_timeout();
        let stream = match url.scheme() {
            "http" | "https" => {
                let client = self
                    .client
                    .get_or_init(|| http::build(http::builder(timeout, self.is_checked, self.certificates.as_deref())?))
                    .clone();
                let client = client.map_err(|error| Refusal::lasting(error.message))?;
                watch.call(move || open_http(&client, &url, resume))??
            }
            "ftp" => watch.call(move || open_ftp(&url, &resume, timeout))??,
            scheme => return Err(Refusal::lasting(format!("ebb cannot fetch {scheme}:// URLs"))),
        };
        Ok(Stream { data: Box::new(watch.reader(stream.data)?), ..stream })
    }
}

/// The file that a `file://` URL or an absolute path names.
pub fn local_path(url: &str) -> Option<PathBuf> {
    let path = match url.strip_prefix("file://") {
        Some(rest) => rest.strip_prefix("localhost").unwrap_or(rest),
        None => url.starts_with('/').then_some(url)?,
    };
    // People write such URLs both with and without escapes.
    Some(Some(PathBuf::from(path)).filter(|path| path.exists()).unwrap_or_else(|| decode(path).into()))
}

fn open_file(path: PathBuf, url: &str) -> Result<Stream, Refusal> {
    let lasting = |cause: io::Error| Refusal::lasting(cause.to_string());
    let meta = path.metadata().map_err(lasting)?;
    if !meta.is_file() {
        return Err(Refusal::lasting("not a file"));
    }
    let data = Box::new(File::open(path).map_err(lasting)?);
    Ok(Stream { data, offset: 0, size: Some(meta.len()), validator: None, gzip_encoded: false, url: url.to_owned() })
}

fn open_http(client: &Client, url: &Url, resume: Resume) -> Result<Stream, Refusal> {
    let mut request = client.get(url.clone());
    if resume.offset > 0 {
        request = request.header(header::RANGE, format!("bytes={}-", resume.offset));
        if let Some(validator) = &resume.validator {
            request = request.header(header::IF_RANGE, validator);
        }
    }
    let response = request.send()?;
    let text = |name: HeaderName| response.headers().get(name).and_then(|value| value.to_str().ok());
    let strong_tag = text(header::ETAG).filter(|tag| !tag.starts_with("W/"));
    let validator = strong_tag.or(text(header::LAST_MODIFIED)).map(str::to_owned);
    let continues = text(header::CONTENT_RANGE)
        .is_some_and(|range| range.starts_with(&format!("bytes {}-", resume.offset)))
        && (validator.is_none() || validator == resume.validator);
    let offset = match response.status() {
        StatusCode::OK | StatusCode::NON_AUTHORITATIVE_INFORMATION => 0,
        StatusCode::PARTIAL_CONTENT if continues => resume.offset,
        StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if resume.offset > 0 => {
            return open_http(client, url, Resume::default());
        }
        status => {
            let passing = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
            let wait = text(header::RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
            let lasting = if status == StatusCode::NOT_FOUND { Retry::Absent } else { Retry::Never };
            let retry = if passing { wait.map_or(Retry::Soon, Retry::After) } else { lasting };
            return Err(Refusal { answer: format!("HTTP {status}"), retry });
        }
    };
    let whole_size = text(header::CONTENT_RANGE).and_then(|range| range.rsplit('/').next()?.parse().ok());
    Ok(Stream {
        offset,
        size: whole_size.or(response.content_length().map(|length| length.saturating_add(offset))),
        validator,
        gzip_encoded: text(header::CONTENT_ENCODING).is_some_and(|encoding| encoding.contains("gzip")),
        url: response.url().to_string(),
        data: Box::new(response),
    })
}

fn open_ftp(url: &Url, resume: &Resume, timeout: Duration) -> Result<Stream, Refusal> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let addresses =
        (host, url.port().unwrap_or(21)).to_socket_addrs().map_err(|cause| Refusal::lasting(cause.to_string()))?;
    let socket = TcpStream::connect(addresses.collect::<Vec<_>>().as_slice())?;
    socket.set_read_timeout(Some(timeout))?;
    let is_ipv6 = socket.peer_addr()?.is_ipv6();
    let mut ftp = FtpStream::connect_with_stream(socket)?;
    ftp.set_passive_nat_workaround(true);
    if is_ipv6 {
        ftp.set_mode(suppaftp::Mode::ExtendedPassive);
    }
    let user = if url.username().is_empty() { "anonymous".to_owned() } else { decode(url.username()) };
    let password = decode(url.password().unwrap_or("anonymous@"));
    let path = decode(url.path().strip_prefix('/').unwrap_or_default());
    if [&user, &password, &path].iter().any(|text| text.contains(['\r', '\n'])) {
        return Err(Refusal::lasting("the URL holds a line break"));
    }
    ftp.login(user, password)?;
    ftp.transfer_type(suppaftp::types::FileType::Binary)?;
    let size = ftp.size(&path).ok().map(|size| size as u64);
    let validator = ftp.mdtm(&path).ok().map(|time| format!("{time} {}", size.unwrap_or_default()));
    let continues = resume.offset > 0
        && validator == resume.validator
        && usize::try_from(resume.offset).is_ok_and(|offset| ftp.resume_transfer(offset).is_ok());
    let transfer = ftp.retr_as_stream(&path)?;
    let data = Box::new(FtpTransfer { transfer: Some(transfer), _session: ftp });
    let offset = if continues { resume.offset } else { 0 };
    Ok(Stream { data, offset, size, validator, gzip_encoded: false, url: url.to_string() })
}

struct FtpTransfer<T: suppaftp::TlsStream> {
    transfer: Option<suppaftp::TransferStream<T>>,
    _session: FtpStream,
}

impl<T: suppaftp::TlsStream> Read for FtpTransfer<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.transfer.as_mut().map_or(Ok(0), |transfer| transfer.read(buffer))?;
        // Only the server's closing reply tells the end of a file from a broken connection.
        if let Some(transfer) = self.transfer.take_if(|_| length == 0) {
            transfer.finish().map_err(io::Error::other)?;
        }
        Ok(length)
    }
}
