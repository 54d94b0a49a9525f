//! `--search`: recipes by file name.

use super::Site;
use crate::error::{Error, Result};
use crate::recipe::Origin;

pub fn search(site: &Site, regex: &str) -> Result<Vec<Origin>> {
    // In names such as GTK+ and libxml++, a plus is a plus.
    let matcher =
        regex::RegexBuilder::new(&regex.replace("\\+", "+").replace('+', "\\+")).case_insensitive(true).build();
    let matcher = matcher.map_err(|cause| {
        Error::bad_option(format!("{regex} is not a regular expression"))
            .detail(cause.to_string())
            .help("write .* for any text")
    })?;
    let path = site.search_path();
    let found: Vec<Origin> =
        path.all().iter().filter(|origin| matcher.is_match(&origin.file_name())).cloned().collect();
    if found.is_empty() {
        site.reporter.note(format!("no recipe matches {regex} in {}", path.describe()));
    }
    Ok(found)
}
