//! Git over the user's own `ssh`, so that their keys, agent and `~/.ssh/config` apply.

use std::io::{self, Read, Seek, Write};
use std::process::{Child, ChildStdin, Stdio};

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream};

use super::failure::unreachable;
use super::settings::Settings;
use crate::error::{Error, OnPath, Result};
use crate::process::{Cmd, quote};
use crate::source::credentials::decode;
use crate::source::watch::{Watch, Watched};

pub struct Server {
    pub settings: Settings,
    pub watch: Watch,
}

impl Server {
    fn connect(&self, url: &str) -> Result<Connection> {
        let env = &self.settings.env;
        let program = env.get("GIT_SSH_COMMAND").or_else(|| self.settings.get("core.sshcommand"));
        let program = program.map_or_else(|| quote(env.get("GIT_SSH").unwrap_or("ssh")), Into::into);
        let args = arguments(url).ok_or_else(|| Error::new("not an ssh URL"))?;
        // Without `exec`, ending the shell would leave ssh running.
        let script = format!("exec env {program} \"$@\"");
        let cmd = Cmd::args(["/bin/sh", "-c", &script, "ssh"].map(str::to_owned).into_iter().chain(args), env);
        let messages = tempfile::tempfile().on("create", "a temporary file")?;
        let mut command = cmd.command()?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(messages.try_clone().on("create", "a temporary file")?);
        let mut child = command.spawn().map_err(|cause| cmd.cannot_start(&cause))?;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or_else(|| Error::new("ssh has no pipes"))?;
        Ok(Connection { output: self.watch.reader(output).on("read from", "ssh")?, input, messages, child })
    }
}

/// For `ssh://[user@]host[:port]/path` and `[user@]host:path`.
fn arguments(url: &str) -> Option<Vec<String>> {
    let (host, port, path) = if url.contains("://") {
        let url = url::Url::parse(url).ok()?;
        let host = url.host_str()?.trim_matches(['[', ']']);
        let host =
            if url.username().is_empty() { host.to_owned() } else { format!("{}@{host}", decode(url.username())) };
        let path = decode(url.path());
        (host, url.port(), path.strip_prefix("/~").map_or_else(|| path.clone(), |home| format!("~{home}")))
    } else {
        url.split_once(':').map(|(host, path)| (host.to_owned(), None, path.to_owned()))?
    };
    // URLs also come from other people's .gitmodules, and must not turn into options or shell text.
    if host.starts_with('-')
        || path.starts_with('-')
        || !host.chars().all(|c| c.is_alphanumeric() || "@.-_:+".contains(c))
    {
        return None;
    }
    let port = port.into_iter().flat_map(|port| ["-p".to_owned(), port.to_string()]);
    Some(port.chain([host, format!("git-upload-pack '{}'", path.replace('\'', r"'\''"))]).collect())
}

impl SmartSubtransport for Server {
    fn action(&self, url: &str, action: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        match action {
            Service::UploadPackLs => Ok(Box::new(self.connect(url).map_err(|error| unreachable(error.message))?)),
            _ => Err(unreachable("ebb only fetches")),
        }
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

struct Connection {
    child: Child,
    input: ChildStdin,
    output: Watched,
    messages: std::fs::File,
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.output.read(buffer)?;
        if length == 0 && !self.child.wait()?.success() {
            let mut text = Vec::new();
            self.messages.rewind().and_then(|()| self.messages.read_to_end(&mut text))?;
            return Err(io::Error::other(format!(
                "ssh failed: {}",
                String::from_utf8_lossy(&text).replace('\0', "").trim()
            )));
        }
        Ok(length)
    }
}

impl Write for Connection {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.input.write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.input.flush()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
