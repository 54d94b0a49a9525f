#!/bin/bash
# A site with Python hooks, a Python easyblock and a naming scheme of its own builds real packages with EasyBuild.
# ebb takes the same settings, finds it all installed, adds to it and rebuilds part. EasyBuild then builds on the result.

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
need_packages g++ gfortran lmod
need_ebb
need_easybuild
need_scratch
cd "$SCRATCH"
unset MODULEPATH
mkdir -p recipes python apps/sources config/easybuild
export XDG_CONFIG_HOME=$SCRATCH/config XDG_CACHE_HOME=$SCRATCH/cache SITE_NAME=north

cat >python/hooks.py <<'END'
import os

def parse_hook(ec):
    ec['modextravars'] = dict(ec['modextravars'], SITE=os.getenv('SITE_NAME'))

def post_install_hook(self):
    if self.name == 'lz4':
        with open(os.path.join(self.installdir, 'SUPPORT'), 'w') as note:
            note.write('ask us')
END
cat >python/plainmake.py <<'END'
from easybuild.easyblocks.generic.configuremake import ConfigureMake

class PlainMake(ConfigureMake):
    def configure_step(self):
        self.cfg.update('installopts', 'prefix=%s' % self.installdir)
END
cat >python/lower.py <<'END'
from easybuild.tools.module_naming_scheme.mns import ModuleNamingScheme

class Lower(ModuleNamingScheme):
    REQUIRED_KEYS = ['name', 'version']

    def det_full_module_name(self, ec):
        return '%s/v%s' % (ec['name'].lower(), ec['version'])

    def is_short_modname_for(self, short, name):
        return short.startswith(name.lower() + '/')
END
cat >config/easybuild/config.cfg <<END
[config]
prefix = $SCRATCH/apps
robot-paths = $SCRATCH/recipes:$UPSTREAM
hooks = $SCRATCH/python/hooks.py
include-easyblocks = $SCRATCH/python/plainmake.py
include-module-naming-schemes = $SCRATCH/python/lower.py
module-naming-scheme = Lower
repositorypath = $SCRATCH/archive
zip-logs = gzip
trace = 0
END

# recipe NAME EASYBLOCK TARBALL FILE [LINE...]: FILE is what its sanity check looks for.
recipe() {
    cp "$3" apps/sources
    printf '%s\n' "easyblock = '$2'" "name = '$1'" "version = '1'" "homepage = 'https://example.org'" "description = '$1'" \
        "toolchain = {'name': 'GCC', 'version': 'system'}" "toolchainopts = {'noopt': True, 'pic': True}" \
        "sources = ['${3##*/}']" "sanity_check_paths = {'files': ['$4'], 'dirs': []}" "${@:5}" >"recipes/$1-1-GCC-system.eb"
}
# user NAME LIBRARY FUNCTION DEPENDENCY: a program that prints what that function of the library returns.
user() {
    mkdir "$1"
    printf '#include <stdio.h>\nchar *%s(void);\nint main(void) { puts(%s()); }\n' "$3" "$3" >"$1/$1.c"
    tar -czf "$1.tar.gz" "$1"
    recipe "$1" MakeCp "$1.tar.gz" "bin/$1" "buildopts = '$1 LDLIBS=-l$2'" "files_to_copy = [(['$1'], 'bin')]" \
        "dependencies = [('$4', '1')]" "sanity_check_commands = ['$1']"
}
recipe lz4 PlainMake "$(debian_source lz4=1.9.4-1)" lib/liblz4.so "buildopts = 'CFLAGS=-O0'"
recipe utf8proc PlainMake "$(debian_source utf8proc)" lib/libutf8proc.so
recipe Jansson CMakeMake "$(debian_source jansson)" lib/libjansson.so \
    "configopts = '-DJANSSON_BUILD_SHARED_LIBS=ON -DJANSSON_BUILD_DOCS=OFF -DJANSSON_WITHOUT_TESTS=ON'"
user first lz4 LZ4_versionString lz4
user second jansson jansson_version_str Jansson
user third utf8proc utf8proc_version utf8proc

quietly() {
    no_network "$@" >log 2>&1 || fail "$* failed: $(tail -n 40 log)"
}
ebb=("$EBB" --easybuild="$EB" --hooks-for=lz4 --offline)
shows() {
    grep -qE -- "$1" log || fail "ebb does not say '$1': $(cat log)"
}

quietly "$EB" first-1-GCC-system.eb --robot
quietly "${ebb[@]}" --check-site recipes
cat log
quietly "${ebb[@]}" first-1-GCC-system.eb -Dr
[ "$(grep -c '^ \* \[x\]' log)" = 3 ] || fail "ebb does not find EasyBuild's three installs: $(cat log)"

quietly "${ebb[@]}" Jansson-1-GCC-system.eb utf8proc-1-GCC-system.eb
shows '^jansson/v1 +built \('
shows '^utf8proc/v1 +built with EasyBuild'
quietly "${ebb[@]}" lz4-1-GCC-system.eb --rebuild
[ -f apps/software/lz4/1-GCC-system/SUPPORT ] || fail "the site's hook did not run in the rebuild"
quietly "${ebb[@]}" --verify

# Without --robot, EasyBuild fails unless it sees what ebb installed.
quietly "$EB" second-1-GCC-system.eb third-1-GCC-system.eb
# shellcheck disable=SC2016 # for the inner shell
in_clean_shell "$SCRATCH/apps/modules/all" 'module load first second third; first; second; third
    module purge; module load jansson; [ "$SITE" = north ]' || fail "the modules do not work together"
quietly "${ebb[@]}" --rollback lz4/v1
in_clean_shell "$SCRATCH/apps/modules/all" 'module load first; first' || fail "EasyBuild's install did not come back"
echo "EasyBuild and ebb took turns on a site with its own hooks, easyblock and naming scheme"
