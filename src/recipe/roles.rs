//! What each general parameter shapes. A parameter that is not listed here is taken to shape the files.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shapes {
    Files,
    /// What loading the module does, and so what dependents are built with.
    Environment,
    /// Words, names, checks and the use of the machine.
    Nothing,
}

impl Shapes {
    pub fn of(parameter: &str) -> Self {
        const ENVIRONMENT: [&str; 6] =
            ["extension_name", "exts_formatter", "modextrapaths", "modextravars", "modluafooter", "modtclfooter"];
        const WORDS: &str = "build_info_msg citing deprecated description docpaths docurls download_instructions \
            examples homepage modaliases modloadmsg modunloadmsg postinstallmsgs site_contacts software_license \
            software_license_urls upstream_contacts usage whatis";
        const NAMES: &str = "hidden include_modpath_extensions modaltsoftname moduleclass moduleloadnoconflict \
            multi_deps_load_default recursive_module_unload";
        const CHECKS: &str = "banned_linked_shared_libs bin_lib_subdirs check_readelf_rpath cpu_dispatch \
            enhance_sanity_check exts_filter optional_libraries osdependencies required_linked_shared_libs \
            sanity_check_all_components sanity_check_commands \
            sanity_check_components sanity_check_paths skip_mod_files_sanity_check tests";
        const MACHINE: &str = "maxparallel parallel resources";
        if ENVIRONMENT.contains(&parameter) {
            Self::Environment
        } else if [WORDS, NAMES, CHECKS, MACHINE].iter().any(|names| names.split(' ').any(|name| name == parameter)) {
            Self::Nothing
        } else {
            Self::Files
        }
    }
}
