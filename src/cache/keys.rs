//! minisign keys and signatures.

use std::io::{Cursor, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use minisign::{KeyPair, PublicKey, SecretKey, SignatureBox};

use crate::error::{Error, Exit, OnPath, Result};
use crate::files;

pub struct Keys {
    signing: Option<SecretKey>,
    /// The signing key's own public half is among them.
    trusted: Vec<PublicKey>,
}

impl Keys {
    pub fn read(signing: Option<&Path>, trusted: &[PathBuf]) -> Result<Self> {
        let mut trusted = trusted.iter().map(|file| read_public(file)).collect::<Result<Vec<_>>>()?;
        let signing = signing.map(read_secret).transpose()?;
        trusted.extend(signing.iter().filter_map(|key| PublicKey::from_secret_key(key).ok()));
        Ok(Self { signing, trusted })
    }

    pub(super) fn sign(&self, text: &[u8], name: &str) -> Result<String> {
        let key = self.signing.as_ref().ok_or_else(|| Error::bad_option("--push needs --signing-key"))?;
        minisign::sign(None, key, text, Some(&format!("file:{name}")), Some("ebb binary cache"))
            .map(SignatureBox::into_string)
            .map_err(|cause| Error::new(format!("cannot sign {name}: {cause}")))
    }

    /// An error completes the sentence "the entry ...".
    pub(super) fn verify(&self, text: &[u8], signature: &[u8]) -> Result<(), String> {
        let signature = SignatureBox::from_string(&String::from_utf8_lossy(signature))
            .map_err(|cause| format!("has a damaged signature ({cause})"))?;
        let Some(key) = self.trusted.iter().find(|key| key.keynum() == signature.keynum()) else {
            let id: String = signature.keynum().iter().rev().map(|byte| format!("{byte:02X}")).collect();
            return Err(format!("is signed by the untrusted key {id}, which no --trusted-key names"));
        };
        minisign::verify(key, &signature, Cursor::new(text), true, false, false)
            .map_err(|_| "was altered: its signature does not match".into())
    }
}

/// The line of a key file that holds the key.
fn key_line(file: &Path) -> Result<String> {
    let bytes = std::fs::read(file).on("read the key", file).map_err(|error| error.exit(Exit::BadOption))?;
    let text = crate::text::decode(&bytes);
    let mut lines = text.lines().map(str::trim);
    Ok(lines.find(|line| !line.is_empty() && !line.starts_with("untrusted comment:")).unwrap_or_default().to_owned())
}

fn read_public(file: &Path) -> Result<PublicKey> {
    /// 42 bytes in base64. A secret key starts alike, and is longer.
    const LENGTH: usize = 56;
    let line = key_line(file)?;
    PublicKey::from_base64(&line).ok().filter(|_| line.len() == LENGTH).ok_or_else(|| {
        Error::bad_option(format!("{} is not a minisign public key", file.display()))
            .help("--trusted-key takes the .pub file that --generate-key writes")
    })
}

/// minisign's own tool leaves the checksum out of a key without a password, so a trial signature checks the key.
fn read_secret(file: &Path) -> Result<SecretKey> {
    let works = |key: &SecretKey| {
        let public = PublicKey::from_secret_key(key);
        public.and_then(|public| minisign::sign(Some(&public), key, std::io::empty(), None, None)).is_ok()
    };
    let key = BASE64_STANDARD.decode(key_line(file)?).ok().and_then(|bytes| SecretKey::from_bytes(&bytes).ok());
    key.filter(works).ok_or_else(|| {
        Error::bad_option(format!("{} is not a minisign secret key without a password", file.display()))
            .help("--signing-key takes the .key file that --generate-key writes; `minisign -C -W` removes a password")
    })
}

/// Writes `PATH.key` and `PATH.pub`, and gives those paths. It replaces neither.
pub fn generate_key(path: &Path) -> Result<[PathBuf; 2]> {
    let paths = [".key", ".pub"].map(|ending| PathBuf::from(format!("{}{ending}", path.display())));
    if let Some(taken) = paths.iter().find(|path| files::is_present(path)) {
        return Err(Error::new(format!("{} exists already", taken.display())).help("choose another name, or remove it"));
    }
    let texts = KeyPair::generate_unencrypted_keypair()
        .and_then(|pair| Ok([pair.sk.to_box(Some("ebb secret key"))?.into_string(), pair.pk.to_box()?.into_string()]))
        .map_err(|cause| Error::new(format!("cannot make a key: {cause}")))?;
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).on("create", folder)?;
    }
    for ((path, text), mode) in paths.iter().zip(texts).zip([0o600, 0o644]) {
        let file = std::fs::File::options().write(true).create_new(true).mode(mode).open(path);
        file.and_then(|mut file| file.write_all(text.as_bytes())).on("write", path)?;
    }
    Ok(paths)
}
