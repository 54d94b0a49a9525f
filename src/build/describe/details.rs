//! What the recipe wants its module to say, besides the environment.

use super::environment::{as_text, entries, listed_extensions};
use crate::build::part::Part;
use crate::description::ModuleDetails;
use crate::error::Result;

pub fn of(main: &Part) -> Result<ModuleDetails> {
    let one = |name: &str| main.texts(name).map(|texts| texts.join("\n"));
    let optional = |name: &str| one(name).map(|text| Some(text).filter(|text| !text.is_empty()));
    let (description, homepage, extensions) = (one("description")?, one("homepage")?, listed_extensions(main)?);
    let extension_names = extensions
        .iter()
        .map(|(name, version)| format!("{name}-{version}").trim_end_matches('-').to_owned())
        .collect::<Vec<_>>()
        .join(", ");

    let mut more = Vec::new();
    for (label, name) in [
        ("Homepage", "homepage"),
        ("Documentation", "docurls"),
        ("Documentation in the install", "docpaths"),
        ("Licence", "software_license"),
        ("Licence", "software_license_urls"),
        ("Site contact", "site_contacts"),
        ("Upstream contact", "upstream_contacts"),
    ] {
        more.extend(main.texts(name)?.iter().map(|text| format!(" - {label}: {text}")));
    }
    let mut help = vec![
        ("Description", description.clone()),
        ("Usage", one("usage")?),
        ("Examples", one("examples")?),
        ("Citing", one("citing")?),
        ("More information", more.join("\n")),
        ("Included extensions", by_language(main, &extensions)?),
    ];
    help.retain(|(_, text)| !text.trim().is_empty());

    let mut whatis = main.texts("whatis")?;
    if whatis.is_empty() {
        whatis =
            vec![format!("Description: {description}"), format!("Homepage: {homepage}"), format!("URL: {homepage}")];
        whatis.extend((!extensions.is_empty()).then(|| format!("Extensions: {extension_names}")));
    }
    Ok(ModuleDetails {
        help: help.into_iter().map(|(title, text)| (title.to_owned(), text)).collect(),
        whatis,
        extensions,
        aliases: entries(&main.param("modaliases")?)
            .map(|(name, text)| (name.clone(), as_text(text).trim().replace('\n', "; ")))
            .collect(),
        load_message: optional("modloadmsg")?,
        unload_message: optional("modunloadmsg")?,
        lua_footer: one("modluafooter")?,
        tcl_footer: one("modtclfooter")?,
        not_loaded: Vec::new(),
    })
}

/// A line for each language, which is what the extensions' easyblocks are named after.
fn by_language(main: &Part, extensions: &[(String, String)]) -> Result<String> {
    let (build, mut lines) = (main.shared(), indexmap::IndexMap::<&str, Vec<String>>::new());
    let recipe = &build.task.job.recipe;
    for (part, (name, version)) in recipe.extensions.iter().chain([&recipe.main]).zip(extensions) {
        let mut ancestors = build.library.require(&part.easyblock)?.chain.iter().rev();
        let language =
            ancestors.find_map(|block| ["Package", "Module", "Gem"].iter().find_map(|end| block.strip_suffix(end)));
        lines
            .entry(language.unwrap_or("Other"))
            .or_default()
            .push(format!("{name}-{version}").trim_end_matches('-').to_owned());
    }
    Ok(Vec::from_iter(lines.iter().map(|(language, names)| format!("{language}: {}", names.join(", ")))).join("\n"))
}
