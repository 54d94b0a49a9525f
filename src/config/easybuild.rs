//! Every option of EasyBuild 5.4.1, by what it means for a build when ebb passes it over.

/// ebb has these too.
const SHARED: &str = "add-system-to-minimal-toolchains allow-use-as-root-and-accept-consequences \
    avail-easyconfig-params buildpath cleanup-builddir configfiles container-config \
    container-image-format container-image-name container-type containerize containerpath cuda-compute-capabilities \
    dep-graph download-timeout dry-run dry-run-short easyblock easystack enforce-checksums experimental \
    extended-dry-run extra-source-urls fetch fetch-all filter-deps filter-env-vars force force-download group \
    group-writable-installdir hidden hide-deps hide-toolchains hooks ignore-osdeps ignore-test-failure \
    include-easyblocks inject-checksums installpath installpath-modules installpath-software job job-backend job-cores \
    job-max-walltime job-output-dir job-polling-interval keep-going list-easyblocks list-toolchains map-toolchains \
    max-parallel minimal-toolchains missing-modules module-naming-scheme module-only module-syntax modules-tool \
    optarch parallel parallel-extensions-install prefix read-only-installdir rebuild robot robot-paths rpath \
    sanity-check-only search search-filename set-gid-bit show-config show-full-config skip skip-test-step sourcepath \
    sticky-bit stop subdir-modules subdir-software try-amend try-software-name try-software-version try-toolchain \
    try-toolchain-name try-toolchain-version umask use-ccache use-existing-modules";

/// Whatever their values, a build that succeeds installs the same.
const HARMLESS: [&str; 6] = [
    // Output, logs, and records that are kept for people.
    "backup-patched-files color debug debug-lmod debug-module-cmds deprecated devel dump-autopep8 \
     failed-install-build-dirs-path failed-install-logs-path generate-devel-module info local-var-naming-check \
     logfile-format logtostdout module-extensions output-format output-style quiet repository repositorypath \
     show-progress-bar silence-deprecation-warnings silence-hook-trigger terse testoutput tmp-logdir trace \
     unittest-file zip-logs",
    // Locks, caches, indexes, images and temporary files, which ebb handles in its own way.
    "cleanup-tmpdir container-build-image container-tmpdir cuda-cache-dir cuda-cache-maxsize ignore-dirs ignore-index \
     ignore-locks index-max-age locks-dir pre-create-installdir remove-ghost-install-dirs search-paths tmpdir \
     use-f90cache wait-on-lock-interval wait-on-lock-limit",
    // The user's shell, which ebb's builds do not see.
    "allow-loaded-modules allow-modules-tool-mismatch check-ebroot-env-vars detect-loaded-modules \
     modules-tool-version-check",
    // These allow more, so that without them a build can only fail where it would have gone on.
    "accept-eula-for allow-unresolved-templates cuda-sanity-check-accept-missing-ptx \
     cuda-sanity-check-accept-ptx-as-devcode extended-dry-run-ignore-errors filter-rpath-sanity-libs \
     http-header-fields-urlpat ignore-checksums ignore-pip-unversioned-pkgs insecure-download \
     max-fail-ratio-adjust-permissions moduleclasses mpi-tests skip-sanity-check skip-test-cases",
    // These act only together with a setting, a job backend or an easyblock that ebb refuses.
    "bwrap-installpath bwrap-options cuda-sanity-check-strict envvars-user-modules include-job-backends \
     installpath-data job-backend-config job-deps-type job-eb-cmd job-max-jobs job-target-resource \
     module-cache-suffix package-naming-scheme package-release package-tool package-tool-options package-type \
     packagepath recursive-module-unload regtest-output-dir sequential sourcepath-data subdir-data \
     try-ignore-versionsuffixes",
    // Details for GitHub's actions.
    "cleanup-easyconfigs close-pr-msg close-pr-reasons git-working-dirs-path github-org github-user pr-branch-name \
     pr-commit-msg pr-descr pr-target-account pr-target-branch pr-target-repo pr-title review-pr-filter \
     review-pr-max test-report-env-filter",
];

/// These are on in EasyBuild unless they are turned off, and ebb always acts so.
const HARMLESS_WHEN_ON: &str = "fixed-installdir-naming-scheme lib-lib64-symlink lib64-fallback-sanity-check \
    lib64-lib-symlink module-depends-on";

/// The values that ask for what ebb does anyway.
const HARMLESS_VALUES: [(&str, &[&str]); 10] = [
    ("checksum-priority", &["easyconfig"]),
    ("default-opt-level", &["defaultopt"]),
    ("env-for-shebang", &["/usr/bin/env"]),
    ("minimal-build-env", &["CC:gcc,CXX:g++"]),
    ("module-search-path-headers", &["cpath"]),
    ("prefer-python-search-path", &["PYTHONPATH"]),
    ("search-path-cpp-headers", &["flags"]),
    ("search-path-linker", &["flags"]),
    ("strict", &["ignore", "warn"]),
    ("suffix-modules-path", &["all"]),
];

const HARMLESS_WHEN_OFF: [&str; 5] = [
    // The files or the module.
    "amdgcn-capabilities bwrap container-template-recipe external-modules-metadata extra-modules ignoreconfigfiles \
     include-easyblocks-from-commit include-easyblocks-from-pr include-module-naming-schemes include-toolchains \
     keep-debug-symbols modules-footer modules-header mpi-cmd-template pretend rpath-filter rpath-override-dirs \
     set-default-module skip-extensions subdir-user-modules sysroot use-entrypoints",
    // Checks that could refuse an install.
    "banned-linked-shared-libs cuda-sanity-check-error-on-failed-checks fail-on-mod-files-gcccore \
     required-linked-shared-libs strict-rpath-sanity-check verify-easyconfig-filenames",
    // Which recipe is built.
    "amend consider-archived-easyconfigs filter-ecs from-commit from-pr only-blocks software software-commit \
     software-name software-version toolchain toolchain-name toolchain-version try-software try-update-deps",
    // Work after a build that others may rely on.
    "backup-modules dump-test-report package update-modules-tool-cache upload-test-report",
    // Something else in place of a build.
    "add-pr-labels aggregate-regtest avail-cfgfile-constants avail-easyconfig-constants avail-easyconfig-licenses \
     avail-easyconfig-templates avail-hooks avail-job-backends avail-module-naming-schemes avail-modules-tools \
     avail-repositories avail-toolchain-opts check-conflicts check-contrib check-eb-deps check-github check-style \
     close-pr confighelp copy-ec create-index dump-env-script fix-deprecated-easyconfigs help \
     inject-checksums-to-json install-github-token install-latest-eb-release last-log list-installed-software \
     list-prs list-software merge-pr new-branch-github new-pr new-pr-from-branch preview-pr regtest review-pr \
     search-short shorthelp show-default-configfiles show-default-moduleclasses show-ec show-system-info \
     sync-branch-with-develop sync-pr-with-develop unit-testing-mode update-branch-github update-pr version",
];

fn lists(groups: &[&str], name: &str) -> bool {
    groups.iter().flat_map(|group| group.split(' ')).any(|listed| listed == name)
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
