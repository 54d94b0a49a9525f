//! `--search`: recipes by file name, and by the packages inside them.

use rayon::prelude::*;

use super::Site;
use crate::error::{Error, Result};
use crate::load::Tweaks;
use crate::recipe::Origin;

/// The start of a list's entry, with its name and perhaps its version.
static ENTRY: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
    regex::Regex::new(r#"[({]\s*["']([^"'\s]+)["']\s*,\s*["']?([^"',\s]*)"#).expect("a fixed pattern")
});

/// Each recipe comes with the packages in it that match, if its own name does not.
pub fn search(site: &Site, regex: &str, inside_bundles: bool) -> Result<Vec<(Origin, Vec<String>)>> {
    // In names such as GTK+ and libxml++, a plus is a plus.
    let matcher =
        regex::RegexBuilder::new(&regex.replace("\\+", "+").replace('+', "\\+")).case_insensitive(true).build();
    let matcher = matcher.map_err(|cause| {
        Error::bad_option(format!("{regex} is not a regular expression"))
            .detail(cause.to_string())
            .help("write .* for any text")
    })?;
    let path = site.search_path();
    let by_name = |origin: &&Origin| matcher.is_match(&origin.file_name());
    let (named, others): (Vec<_>, Vec<_>) = path.all().iter().partition(by_name);
    let mut found: Vec<_> = named.into_iter().map(|origin| (origin.clone(), Vec::new())).collect();
    if inside_bundles {
        let (loader, host) = (site.loader(), crate::arch::host());
        let holds = |origin: &&Origin| {
            // Loading thousands of recipes takes seconds, so their text rules most out.
            let bytes = origin.read().ok()?;
            let text = String::from_utf8_lossy(&bytes);
            let lists = &text[["exts_list", "components"].iter().filter_map(|list| text.find(list)).min()?..];
            let mut entries = ENTRY.captures_iter(lists);
            entries.any(|entry| matcher.is_match(&format!("{}-{}", &entry[1], &entry[2]))).then_some(())?;
            let recipe = loader.load(origin, &host, &Tweaks::default()).ok()?;
            let parts = recipe.parts().skip(1).map(|part| format!("{}-{}", part.name, part.version));
            Some(((*origin).clone(), Vec::from_iter(parts.filter(|part| matcher.is_match(part)))))
        };
        found.par_extend(others.par_iter().filter_map(holds).filter(|(_, parts)| !parts.is_empty()));
    }
    if found.is_empty() {
        site.reporter.note(format!("no recipe matches {regex} in {}", path.describe()));
    }
    Ok(found)
}
