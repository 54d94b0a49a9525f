//! The HTTP client that downloads, git and the binary cache share.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder};
use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::credentials::redact;
use crate::error::{Error, Result};

/// A client that uses the proxy variables and the system's certificates, and never decompresses.
/// `timeout` bounds the wait for an answer and for each read of its body. It follows a redirect from https to http
/// only if the content `is_checked` by a checksum or a signature.
pub fn client(timeout: Duration, is_checked: bool) -> Result<Client> {
    build(builder(timeout, is_checked, None)?)
}

pub(super) fn builder(timeout: Duration, is_checked: bool, more_certificates: Option<&Path>) -> Result<ClientBuilder> {
    // A machine may have none, and plain HTTP must still work there.
    let mut certificates = rustls_native_certs::load_native_certs().certs;
    certificates.extend(rustls_native_certs::load_certs_from_paths(more_certificates, None).certs);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.iter().cloned());
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Verifier { roots, certificates, algorithms: provider.signature_verification_algorithms };
    let tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|cause| Error::new(format!("cannot set up TLS: {cause}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(Client::builder()
        .tls_backend_preconfigured(tls)
        .user_agent(concat!("ebb/", env!("CARGO_PKG_VERSION")))
        .default_headers(HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("identity"))]))
        .redirect(redirects(is_checked))
        .referer(false)
        .timeout(timeout))
}

fn redirects(is_checked: bool) -> Policy {
    Policy::custom(move |attempt| {
        let was_secure = attempt.previous().iter().any(|url| url.scheme() == "https");
        if was_secure && attempt.url().scheme() != "https" && !is_checked {
            let refusal = insecure(attempt.url());
            return attempt.error(refusal);
        }
        Policy::limited(20).redirect(attempt)
    })
}

pub(super) fn insecure(url: &url::Url) -> String {
    format!("it leads from https to {}, where nothing protects a file that has no checksum", redact(url.as_str()))
}

pub(super) fn build(builder: ClientBuilder) -> Result<Client> {
    builder.build().map_err(|cause| Error::new(format!("cannot set up HTTP: {}", describe(&cause))))
}

/// The root cause of a failed request. It holds no URL, and so no credentials.
pub fn describe(error: &Cause) -> String {
    let text = redact(&causes(error).last().unwrap_or(error).to_string());
    match certificate_error(error) {
        Some(CertificateError::UnknownIssuer) => {
            format!("{text} (SSL_CERT_FILE or SSL_CERT_DIR can name the authority's certificate)")
        }
        _ => text,
    }
}

type Cause = dyn std::error::Error + 'static;

/// An error and those behind it. An I/O error's own `source` skips the error that it wraps.
pub(super) fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    std::iter::successors(Some(error), |error| match error.downcast_ref().and_then(std::io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    })
}

pub(super) fn certificate_error(error: &Cause) -> Option<&CertificateError> {
    causes(error).find_map(|cause| match cause.downcast_ref() {
        Some(rustls::Error::InvalidCertificate(error)) => Some(error),
        _ => None,
    })
}

/// The usual checks of chain, dates and name. Like curl, and unlike rustls alone, it also takes a self-signed
/// certificate that is itself among the trusted ones.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(presented)?;
        let chain = rustls::client::verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        );
        match chain {
            // Raised after the dates have passed their check.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(cause)))
                if format!("{cause:?}").contains("CaUsedAsEndEntity") =>
            {
                if !self.certificates.contains(presented) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
            }
            other => other?,
        }
        rustls::client::verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
