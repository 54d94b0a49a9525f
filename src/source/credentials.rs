//! Keeps the secrets in URLs out of everything that is shown or stored.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use crate::recipe::Recipe;

/// `SCHEME://USER:PASSWORD@` or `SCHEME://USER@`. People leave odd characters in passwords unescaped.
static LOGIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?<scheme>\w*)://(?<login>[^/\s"'?#:]*:[^/\s"]*|[^/\s"'?#,]*)@"#));

/// A query value with a name such as `private_token`, `X-Amz-Signature` or `apikey`, but not `author` or `keywords`.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:token|secret|passw|signature|credential)[\w.-]*|key|key_?id|auth|authorization|sig|pwd";
    pattern(&format!(r#"(?i)(?<name>[?&][\w.-]*(?:{name})=)(?<value>[^&\s"']+)"#))
});

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is valid")
}

/// `text` without the passwords and tokens of any URL in it.
pub fn redact(text: &str) -> String {
    String::from_utf8_lossy(&redact_bytes(text.as_bytes())).into_owned()
}

/// The same for text that need not be UTF-8.
pub fn redact_bytes(text: &[u8]) -> Cow<'_, [u8]> {
    redact_unless(text, |_| false)
}

fn redact_unless(text: &[u8], is_harmless: impl Fn(&[u8]) -> bool) -> Cow<'_, [u8]> {
    if memchr::memmem::find(text, b"://").is_none() || memchr::memchr2(b'@', b'?', text).is_none() {
        return text.into();
    }
    let text = LOGIN.replace_all(text, |found: &Captures<'_>| {
        let stays = is_only_a_name(found) || is_harmless(&found["login"]);
        if stays { found[0].to_vec() } else { [&found["scheme"], b"://"].concat() }
    });
    let text = TOKEN.replace_all(&text, |found: &Captures<'_>| {
        if is_harmless(&found["value"]) { found[0].to_vec() } else { [&found["name"], b"***"].concat() }
    });
    text.into_owned().into()
}

/// `ssh://git@host` names an account. Over HTTP, what looks like a user's name is often a token.
fn is_only_a_name(found: &Captures<'_>) -> bool {
    let schemes: [&[u8]; 5] = [b"ssh", b"git", b"sftp", b"ftp", b"rsync"];
    !found["login"].contains(&b':') && schemes.contains(&&*found["scheme"].to_ascii_lowercase())
}

/// A recipe's own text without the secrets in its URLs, also those that it keeps in a variable. It still loads.
pub fn recipe_without_credentials(text: &[u8], recipe: &Recipe) -> Vec<u8> {
    let secrets = secrets_of(recipe);
    let mut text = text.to_vec();
    let has = |text: &[u8], part: String| memchr::memmem::find(text, part.as_bytes()).is_some();
    for secret in &secrets {
        if has(&text, format!("{secret}@")) || has(&text, format!("={secret}")) {
            // It stands in its URL, so the same word elsewhere means something else.
            continue;
        }
        let quoted = Regex::new(&format!(r#"(["']){}(["'])"#, regex::escape(secret))).ok();
        text = quoted.map(|quoted| quoted.replace_all(&text, &b"$1***$2"[..]).into_owned()).unwrap_or(text);
    }
    redact_code(&text, &secrets)
}

/// The same for other code, such as hooks, of which nothing is known but the text.
pub fn code_without_credentials(text: &[u8]) -> Vec<u8> {
    redact_code(text, &[])
}

fn redact_code(text: &[u8], secrets: &[String]) -> Vec<u8> {
    // Without its placeholder, `'https://me:%s@host' % password` would no longer load.
    let is_placeholder = |part: &[u8]| {
        let part = String::from_utf8_lossy(part);
        ["%s", "%(", "{"].iter().any(|mark| part.contains(mark)) && !secrets.iter().any(|secret| part.contains(secret))
    };
    redact_unless(text, is_placeholder).into_owned()
}

/// The passwords and tokens in the URLs of a recipe's files.
fn secrets_of(recipe: &Recipe) -> Vec<String> {
    let files = recipe.parts().flat_map(|part| part.sources.iter().chain(part.patches.iter().map(|patch| &patch.file)));
    let files: Vec<_> = files.collect();
    let git = files.iter().filter_map(|file| file.git.as_ref());
    let git = git.flat_map(|git| git.extra_config_params.iter().chain([&git.url]));
    let mut secrets = Vec::new();
    for url in files.iter().flat_map(|file| &file.urls).chain(git).filter(|url| url.contains(['@', '?'])) {
        for found in LOGIN.captures_iter(url.as_bytes()).filter(|found| !is_only_a_name(found)) {
            let login = String::from_utf8_lossy(&found["login"]).into_owned();
            secrets.extend(login.split_once(':').map(|(_, password)| password.to_owned()));
            secrets.push(login);
        }
        let tokens = TOKEN.captures_iter(url.as_bytes());
        secrets.extend(tokens.map(|found| String::from_utf8_lossy(&found["value"]).into_owned()));
    }
    // `ftp://anonymous:zlib@host` must not cost the recipe its name.
    secrets.retain(|secret| !secret.is_empty() && ![&recipe.main.name, &recipe.main.version].contains(&secret));
    secrets
}

/// `url` less its user and password, which do not change what it names.
pub fn without_user(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

pub fn decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}
