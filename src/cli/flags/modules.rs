//! How modules are written and arranged.

use std::path::PathBuf;

use super::paths;
use crate::build::PythonSearchPath;
use crate::env::Env;
use crate::error::{Exit, Result};
use crate::modulefile::Style;
use crate::store::USUAL_SUFFIX;

#[derive(Debug, clap::Args)]
pub struct ModulesArgs {
    /// The site's naming schemes: Lua files, each named as its scheme, or under --easybuild Python files
    #[arg(long, value_name = "PATH[,PATH...]", value_delimiter = ',')]
    pub include_module_naming_schemes: Vec<PathBuf>,

    /// Module classes besides EasyBuild's, for which a categorised hierarchy opens folders
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_folder)]
    pub moduleclasses: Vec<String>,

    /// The folder in the modules folder that holds the module files; it may be empty
    #[arg(long, value_name = "NAME", default_value = USUAL_SUFFIX, value_parser = parse_folder)]
    pub suffix_modules_path: String,

    /// In a hierarchy, compilers and MPI libraries also open this folder of modules in each user's home
    #[arg(long, value_name = "SUBDIR")]
    pub subdir_user_modules: Option<String>,

    /// The variables that name the folders which that one lies in
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "HOME", value_parser = parse_variable)]
    pub envvars_user_modules: Vec<String>,

    /// Load dependencies with depends_on, so that they go with their last user (on; --disable-module-depends-on)
    #[arg(long, default_value_t = true)]
    pub module_depends_on: bool,

    /// Without depends_on, unload a module's dependencies with it
    #[arg(long)]
    pub recursive_module_unload: bool,

    /// Tell Lmod of each module's extensions (on; --disable-module-extensions)
    #[arg(long, default_value_t = true)]
    pub module_extensions: bool,

    /// Code to put at the top of every module
    #[arg(long, value_name = "FILE")]
    pub modules_header: Option<PathBuf>,

    /// Code to put at the end of every module
    #[arg(long, value_name = "FILE")]
    pub modules_footer: Option<PathBuf>,

    /// Have the modules tool make your cache of modules anew after a change
    #[arg(long)]
    pub update_modules_tool_cache: bool,

    /// How modules lead Python to their packages [default: EBPYTHONPREFIXES with a Python that ebb built]
    #[arg(long, value_name = "VARIABLE")]
    pub prefer_python_search_path: Option<PythonSearchPath>,

    /// Files that say which software the external modules hold, and where
    #[arg(long, value_name = "FILE[,FILE...]", value_delimiter = ',')]
    pub external_modules_metadata: Vec<PathBuf>,
}

fn parse_folder(text: &str) -> Result<String, &'static str> {
    // That is how EasyBuild's users write an empty one in a file.
    let name = text.trim().trim_matches(['/', '\'', '"']);
    let is_plain = !name.starts_with('.') && !name.contains(|c: char| c.is_whitespace() || "/:".contains(c));
    is_plain.then(|| name.to_owned()).ok_or("expected the name of one folder")
}

fn parse_variable(text: &str) -> Result<String, &'static str> {
    let is_name = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| text.to_owned()).ok_or("expected the name of a variable")
}

impl ModulesArgs {
    pub fn style(&self, env: &Env) -> Result<Style> {
        let code = |file: &Option<PathBuf>| {
            let bytes = paths::optional(file, env)?.map(|file| crate::text::read_bytes(&file)).transpose();
            Result::<_>::Ok(crate::text::decode_lines(
                &bytes.map_err(|error| error.exit(Exit::BadOption))?.unwrap_or_default(),
            ))
        };
        let user_tree = self.subdir_user_modules.iter().filter(|subdir| !subdir.is_empty());
        let user_tree =
            user_tree.map(|subdir| format!("{subdir}/{}", self.suffix_modules_path).trim_matches('/').to_owned());
        let with_names = |tree: String| self.envvars_user_modules.iter().map(move |name| (name.clone(), tree.clone()));
        Ok(Style {
            without_depends_on: !self.module_depends_on,
            recursive_unload: self.recursive_module_unload,
            without_extensions: !self.module_extensions,
            header: code(&self.modules_header)?,
            footer: code(&self.modules_footer)?,
            user_trees: user_tree.flat_map(with_names).collect(),
        })
    }
}
