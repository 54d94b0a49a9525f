"""The differences between `eb -x` and `ebb -x` that are meant, or that come only from rehearsing."""

import re

# Commands that change nothing, or that the other tool does without a program.
ONLY_THEIRS = [r"^python -V; ", r"^ulimit -s( -H)?$", r"^python -c .?import sys; print\(sys.path\)", r"^R RHOME$", r"^rustc --print cfg$", r"^go (version|env)$"]
ONLY_OURS = []

# Each tool's own, and those that loading the dependencies would set.
NOT_COMPARED = re.compile(
    r"EB(ROOT|VERSION|VAR|DEVEL).*|EASYBUILD_.*|LMOD.*|MODULEPATH|UPSTREAM|USER|HOME|TMPDIR|TMP|TEMP|PWD|TZ|TERM|SHELL"
    r"|SOURCE_DATE_EPOCH|CCACHE_EXTRAFILES|PATH|CPATH|CMAKE_(PREFIX|INCLUDE|LIBRARY)_PATH|(LD_)?LIBRARY_PATH"
)

# Each reason, with patterns for `KIND: DIFFERENCE IN CONTEXT OF RECIPE`. `-` is only EasyBuild's, and `+` only ebb's.
KNOWN = {
    "ebb writes no module that recreates the build's environment": [r"module: -setenv\(EBDEVEL"],
    "ebb keeps the system's data folders in sight": [r"module: \+append_path\(XDG_(DATA|CONFIG)_DIRS, /(usr|etc)/"],
    "Each tool keeps the builder's settings and caches out in its own way": [
        r"variable (PIP_\w+|PYTHONDONTWRITEBYTECODE|PYTHONNOUSERSITE|XDG_\w+_HOME|R_USER_\w+|R_\w+_USER|CUDA_CACHE_\w+):",
        r"variable (PERL_MM_USE_DEFAULT|GO\w+|CARGO_HOME|CARGO_BUILD_JOBS|RUSTC|RUSTDOC|RUSTFMT|RUST_LOG|RUST_BACKTRACE):",
    ],
    "pip installs into a folder that is then merged, with no index, and bytecode is made afterwards": [
        r"word: \+--(root=\S+|no-compile|no-warn-script-location|verbose|no-index) IN .*pip install",
        r"word: ---no-build-isolation IN .*--no-build-isolation.*--no-build-isolation.* FOR",
    ],
    "A trial install lies in the build folder, and its paths are in the environment": [
        r"word: .* IN export PYTHONPATH=TEMP",
        r"variable (EB_PYTHONPACKAGE_TEST_INSTALLDIR|PYTHONPATH): .*(TEMP|trial-install)",
    ],
    "Builds are reproducible": [r"word: \+(-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON|--built-timestamp=|00:00:00|UTC)"],
    "The sanity check loads an R package, so its install does not": [r"word: \+--no-(test-load|staged-install) "],
    "Only what is logged differs": [r"word: --DCMAKE_MESSAGE_LOG_LEVEL=", r"word: [-+](-x|-v|-p|2) IN .*go install"],
    "A Perl module goes where its module looks": [r"word: \+INSTALLDIRS=site", r"variable INSTALLDIRS"],
    "The toolchain's own dependencies are in CPPFLAGS and LDFLAGS too": [r"variable (CPPFLAGS|LDFLAGS): [-+]-[IL]\$EBROOT\w+/(include|lib) "],
    "What is installed so far is on the search paths": [r"variable (PYTHONPATH|PERL5LIB|R_LIBS|R_LIBS_SITE): [-+]INSTALL"],
    "Rehearsing: `eb -x` lists each standard path, whether or not it would exist": [
        r"module: -prepend_path\((ACLOCAL_PATH, INSTALL/share/aclocal|CLASSPATH, INSTALL/\*.jar|GI_TYPELIB_PATH, INSTALL/lib(64)?/girepository-\*"
        r"|PATH, INSTALL/s?bin|PKG_CONFIG_PATH, INSTALL/(lib|lib64|share)/pkgconfig|(CMAKE_|LD_)?LIBRARY_PATH, INSTALL/lib(64)?"
        r"|MANPATH, INSTALL/(share/)?man|XDG_DATA_DIRS, INSTALL/share|CPATH, INSTALL/include|CMAKE_PREFIX_PATH, INSTALL)\)",
    ],
    "Rehearsing: no file is there to find": [
        r"their error: .*No files matching",
        r"module: [-+]prepend_path\(PYTHONPATH, INSTALL/lib/python[\d.]+/site-packages\)",
        r"variable \w+_(INC|LIB)_DIR: \+\$EBROOT",
        r"(module|check dirs): .*(SITELIB|SITEARCH|perl/5|lib/perl5 )",
    ],
    "Rehearsing: `eb -x` shows no import check and no pip check": [r"check command: \+(python -s -B -|R --no-save|R -q|perl -e|python -c .?import)"],
    "A wheel is not unpacked, so its commands start in an empty folder": [r"folder: \S+ for BUILD/\w+ IN .*SOURCES/"],
}
