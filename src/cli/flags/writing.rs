//! Writing, porting and patching recipes.

#[derive(Debug, clap::Args)]
pub struct WritingArgs {
    /// Write a Lua recipe here: for pypi:NAME[==VERSION],cran:NAME,..., or for an archive or a git repository
    #[arg(long, value_name = "PACKAGES_OR_URL")]
    pub new: Option<String>,

    /// Print the recipes
    #[arg(long)]
    pub show_ec: bool,

    /// Save the recipes, as --try-* changes them, here or in the place named last; with -r, those that they lack too
    #[arg(long)]
    pub copy_ec: bool,

    /// Write the edits in the sources of the recipe's failed build as a patch, and add that to the recipe
    #[arg(long)]
    pub make_patch: bool,
}
