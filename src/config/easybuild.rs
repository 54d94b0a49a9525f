//! Every option of EasyBuild 5.4.1, by what it means for a build when ebb passes it over.

/// ebb has these too.
const SHARED: &str = "accept-eula-for add-system-to-minimal-toolchains allow-use-as-root-and-accept-consequences \
    avail-easyconfig-params banned-linked-shared-libs buildpath check-conflicts cleanup-builddir configfiles \
    container-config container-image-format container-image-name container-type containerize containerpath copy-ec \
    cuda-compute-capabilities debug dep-graph download-timeout dry-run dry-run-short dump-env-script easyblock \
    easystack enforce-checksums envvars-user-modules experimental extended-dry-run external-modules-metadata \
    extra-source-urls fetch fetch-all filter-deps filter-env-vars filter-rpath-sanity-libs \
    force force-download from-commit from-pr group \
    group-writable-installdir hidden hide-deps hide-toolchains hooks ignore-checksums ignore-osdeps \
    ignore-test-failure include-easyblocks include-easyblocks-from-commit include-easyblocks-from-pr \
    include-module-naming-schemes include-toolchains inject-checksums installpath installpath-modules \
    installpath-software job job-backend job-cores job-max-walltime job-output-dir job-polling-interval keep-debug-symbols keep-going \
    last-log list-easyblocks list-toolchains logtostdout map-toolchains max-parallel minimal-toolchains \
    missing-modules module-depends-on module-extensions module-naming-scheme module-only module-syntax moduleclasses \
    modules-footer modules-header modules-tool optarch parallel parallel-extensions-install pr-target-account \
    prefer-python-search-path prefix read-only-installdir rebuild recursive-module-unload repository repositorypath \
    required-linked-shared-libs robot robot-paths rpath sanity-check-only search search-filename set-default-module \
    set-gid-bit show-config show-ec show-full-config skip skip-sanity-check skip-test-step sourcepath sticky-bit stop \
    subdir-modules subdir-software subdir-user-modules suffix-modules-path sysroot tmpdir trace try-amend \
    try-software-name try-software-version try-toolchain try-toolchain-name try-toolchain-version try-update-deps \
    umask update-modules-tool-cache use-ccache use-existing-modules zip-logs";

const ALLOWING_MORE: &str = "allow-unresolved-templates cuda-sanity-check-accept-missing-ptx \
    cuda-sanity-check-accept-ptx-as-devcode extended-dry-run-ignore-errors http-header-fields-urlpat \
    ignore-pip-unversioned-pkgs insecure-download max-fail-ratio-adjust-permissions mpi-tests skip-test-cases";

/// Whatever their values, a build that succeeds installs the same.
const HARMLESS: [&str; 6] = [
    // Output, logs, and records that are kept for people.
    "backup-patched-files color debug-lmod debug-module-cmds deprecated devel dump-autopep8 \
     failed-install-build-dirs-path failed-install-logs-path generate-devel-module info local-var-naming-check \
     logfile-format output-format output-style quiet show-progress-bar silence-deprecation-warnings \
     silence-hook-trigger terse testoutput tmp-logdir unittest-file",
    // Locks, caches, indexes, images and temporary files, which ebb handles in its own way.
    "cleanup-tmpdir container-build-image container-tmpdir cuda-cache-dir cuda-cache-maxsize ignore-dirs ignore-index \
     ignore-locks index-max-age locks-dir pre-create-installdir remove-ghost-install-dirs search-paths use-f90cache \
     wait-on-lock-interval wait-on-lock-limit",
    // The user's shell, which ebb's builds do not see.
    "allow-loaded-modules allow-modules-tool-mismatch check-ebroot-env-vars detect-loaded-modules \
     modules-tool-version-check",
    // These allow more, so that without them a build can only fail where it would have gone on.
    ALLOWING_MORE,
    // These act only together with a setting, a job backend or an easyblock that ebb refuses.
    "bwrap-installpath bwrap-options cuda-sanity-check-strict include-job-backends installpath-data \
     job-backend-config job-deps-type job-eb-cmd job-max-jobs job-target-resource module-cache-suffix \
     package-naming-scheme package-release package-tool package-tool-options package-type packagepath \
     regtest-output-dir sequential sourcepath-data subdir-data try-ignore-versionsuffixes",
    // Details for GitHub's actions.
    "cleanup-easyconfigs close-pr-msg close-pr-reasons git-working-dirs-path github-org github-user pr-branch-name \
     pr-commit-msg pr-descr pr-target-branch pr-target-repo pr-title review-pr-filter review-pr-max \
     test-report-env-filter",
];

/// These are on in EasyBuild unless they are turned off, and ebb always acts so.
const HARMLESS_WHEN_ON: &str = "fixed-installdir-naming-scheme lib-lib64-symlink lib64-fallback-sanity-check \
    lib64-lib-symlink";

/// The values that ask for what ebb does anyway.
const HARMLESS_VALUES: [(&str, &[&str]); 8] = [
    ("checksum-priority", &["easyconfig"]),
    ("default-opt-level", &["defaultopt"]),
    ("env-for-shebang", &["/usr/bin/env"]),
    ("minimal-build-env", &["CC:gcc,CXX:g++"]),
    ("module-search-path-headers", &["cpath"]),
    ("search-path-cpp-headers", &["flags"]),
    ("search-path-linker", &["flags"]),
    ("strict", &["ignore", "warn"]),
];

const HARMLESS_WHEN_OFF: [&str; 5] = [
    // The files or the module.
    "amdgcn-capabilities bwrap container-template-recipe extra-modules ignoreconfigfiles \
     mpi-cmd-template pretend rpath-filter rpath-override-dirs skip-extensions use-entrypoints",
    // Checks that could refuse an install.
    "cuda-sanity-check-error-on-failed-checks fail-on-mod-files-gcccore strict-rpath-sanity-check \
     verify-easyconfig-filenames",
    // Which recipe is built.
    "amend consider-archived-easyconfigs filter-ecs only-blocks software software-commit software-name \
     software-version toolchain toolchain-name toolchain-version try-software",
    // Work after a build that others may rely on.
    "backup-modules dump-test-report package upload-test-report",
    // Something else in place of a build.
    "add-pr-labels aggregate-regtest avail-cfgfile-constants avail-easyconfig-constants avail-easyconfig-licenses \
     avail-easyconfig-templates avail-hooks avail-job-backends avail-module-naming-schemes avail-modules-tools \
     avail-repositories avail-toolchain-opts check-contrib check-eb-deps check-github check-style close-pr confighelp \
     create-index fix-deprecated-easyconfigs help inject-checksums-to-json install-github-token \
     install-latest-eb-release list-installed-software list-prs list-software merge-pr new-branch-github new-pr \
     new-pr-from-branch preview-pr regtest review-pr search-short shorthelp show-default-configfiles \
     show-default-moduleclasses show-system-info sync-branch-with-develop sync-pr-with-develop unit-testing-mode \
     update-branch-github update-pr version",
];

/// Those among the harmless ones that take no value.
const HARMLESS_SWITCHES: &str = "allow-modules-tool-mismatch allow-unresolved-templates backup-patched-files \
    cleanup-easyconfigs cleanup-tmpdir container-build-image debug-lmod debug-module-cmds devel dump-autopep8 \
    cuda-sanity-check-accept-missing-ptx cuda-sanity-check-accept-ptx-as-devcode cuda-sanity-check-strict \
    extended-dry-run-ignore-errors generate-devel-module ignore-index ignore-locks info insecure-download \
    modules-tool-version-check mpi-tests pre-create-installdir quiet remove-ghost-install-dirs sequential \
    show-progress-bar silence-hook-trigger skip-test-cases terse try-ignore-versionsuffixes use-f90cache";

/// What to use in place of the options that ebb lacks, each of which starts with one of these words.
const INSTEAD: [(&str, &str); 15] = [
    ("avail-hooks", "see docs/hooks.md"),
    ("amend software toolchain", "use the same option with try- in front"),
    ("try-software", "use --try-software-name and --try-software-version"),
    ("avail-easyconfig avail-toolchain-opts", "use -a, and see docs/recipes.md"),
    ("avail- confighelp shorthelp show-default", "use --help or --show-full-config"),
    ("list-installed-software", "use --list-installed"),
    ("list-software", "use -S"),
    ("show-system-info check-eb-deps", "use --check-site or --print-arch"),
    ("check-contrib check-style fix-deprecated", "use --inspect, which checks recipes"),
    ("inject-checksums-to-json", "use --inject-checksums"),
    ("package", "use --binary-cache with --push, or --containerize"),
    ("backup-modules", "a rebuild keeps what it replaces: use --rollback"),
    ("bwrap", "ebb builds in a sandbox of its own"),
    ("create-index", "ebb needs no index"),
    ("pretend", "use --installpath"),
];

pub fn instead_of(name: &str) -> &'static str {
    let known = INSTEAD.iter().find(|(starts, _)| starts.split(' ').any(|start| name.starts_with(start)));
    known.map_or("leave it out, or run EasyBuild itself for this", |(_, advice)| advice)
}

/// Whether a harmless option's value is the next word, if it has no `=`.
pub fn takes_value(name: &str) -> bool {
    let is_listed = HARMLESS_VALUES.iter().any(|(listed, _)| *listed == name) || lists(&HARMLESS, name);
    is_listed && !lists(&[HARMLESS_SWITCHES], name)
}

fn lists(groups: &[&str], name: &str) -> bool {
    groups.iter().flat_map(|group| group.split(' ')).any(|listed| listed == name)
}

/// EasyBuild downloads nothing for ebb, and a header may hold a token.
pub fn allows_more(name: &str) -> bool {
    lists(&[ALLOWING_MORE], name) && name != "http-header-fields-urlpat"
}

pub fn has_option(name: &str) -> bool {
    lists(&[SHARED, HARMLESS_WHEN_ON], name)
        || lists(&HARMLESS, name)
        || lists(&HARMLESS_WHEN_OFF, name)
        || HARMLESS_VALUES.iter().any(|(listed, _)| *listed == name)
}

/// `is_on` is `None` for a value that is neither on nor off.
pub fn is_harmless(name: &str, value: &str, is_on: Option<bool>) -> bool {
    lists(&HARMLESS, name)
        || (is_on == Some(true) && lists(&[HARMLESS_WHEN_ON], name))
        || (is_on == Some(false) && lists(&HARMLESS_WHEN_OFF, name))
        || HARMLESS_VALUES.iter().any(|(listed, values)| *listed == name && values.contains(&value))
}
