"""Modules that stand for the compilers, the languages and the large dependencies. Both tools build on the same ones."""

import os
import subprocess
from pathlib import Path

from recipes import Recipe

# Makes a Python read the .pth files of the installs in EBPYTHONPREFIXES, as one that EasyBuild built does.
PREFIXES_HOOK = (
    "import os, site, sys; list(map(site.addsitedir, map(('{}/lib/python%d.%d/site-packages' % sys.version_info[:2]).format, "
    "filter(None, os.environ.get('EBPYTHONPREFIXES', '').split(':')))))\n"
)
# Gives Debian's Perl the folders of one that was built as upstream builds it.
PERL_LAYOUT = """package UpstreamLayout;
use Config;
my $config = tied %Config;
my %folders = (lib => "lib/perl5/site_perl/VERSION", arch => "lib/perl5/site_perl/VERSION/x86_64-linux-thread-multi",
               man1dir => "man/man1", man3dir => "man/man3");
$config->{"$_->[0]site$_->[1]"} = "/usr/local/$folders{$_->[1]}" for map { (["", $_], ["install", $_]) } keys %folders;
@$config{qw(sitelibexp sitearchexp)} = @$config{qw(sitelib sitearch)};
1;
"""
# The machine's MPI and maths libraries, as links to what matches below /usr. EasyBuild asks `flexiblas` for backends.
LINKS = {
    "OpenMPI": {"include/*": "lib/*/openmpi/include/*", "lib/*": "lib/*/openmpi/lib/lib*"},
    "FlexiBLAS": {"lib/libflexiblas.so": "lib/*/libopenblas.so", "include/flexiblas/*": "include/*/cblas.h", "bin/flexiblas": "bin/true",
                  "lib/pkgconfig/flexiblas.pc": "lib/*/pkgconfig/openblas.pc"},
    "ScaLAPACK": {"lib/libscalapack.so": "lib/*/libscalapack-openmpi.so"},
    "FFTW": {"include/*": "include/fftw3*", "lib/*": "lib/*/libfftw3*"},
    "HDF5": {"include/*": "lib/*/hdf5/openmpi/include/*", "lib/*": "lib/*/hdf5/openmpi/lib/lib*"},
}
CUDA_LINKS = {"bin": "bin", "include": "targets/*/include", "lib": "targets/*/lib", "lib64": "targets/*/lib"}
# The last flag wins, whatever a build asks for. ebb's sandbox can only read what EasyBuild's build left in the cache.
UNOPTIMISING = {
    "gcc": 'exec /usr/bin/gcc "$@" -O0 -g0',
    "gfortran": 'exec /usr/bin/gfortran "$@" -O0 -g0',
    "g++": """top=${PWD#/}
export CCACHE_DIR=${0%/*}/cache CCACHE_BASEDIR=/${top%%/*} CCACHE_TEMPDIR=${TMPDIR:-/tmp} CCACHE_NODIRECT=1
export CCACHE_IGNOREOPTIONS='-O* -march=nehalem -mtune=nehalem -ffile-prefix-map=*'
[ -w "$CCACHE_DIR" ] || export CCACHE_READONLY=1 CCACHE_NOSTATS=1
exec /usr/bin/ccache /usr/bin/g++ "$@" -O0 -g0""",
}


def write_unoptimising_compilers(folder):
    (folder / "cache").mkdir(parents=True, exist_ok=True)
    for name, script in UNOPTIMISING.items():
        (folder / f".{name}").write_text(f"#!/bin/sh\n{script}\n")
        (folder / f".{name}").chmod(0o755)
        (folder / f".{name}").replace(folder / name)


class StandIns:
    def __init__(self, folder, facts):
        """`facts` gives what `ebb --inspect` says of the upstream recipe for a module."""
        self.folder, self.facts = folder, facts
        self.modules = folder / "modules"

    def need(self, module):
        file = self.modules / f"{module}.lua"
        if file.exists():
            return
        facts, root = self.facts(module), self.folder / "software" / module
        root.mkdir(parents=True, exist_ok=True)
        name, variable = facts["name"], facts["name"].upper().replace("-", "MIN").replace("+", "PLUS").replace(".", "")
        lines = [f'conflict("{name}")', f'setenv("EBROOT{variable}", "{root}")', f'setenv("EBVERSION{variable}", "{facts["version"]}")']
        if name == "GCC":
            lines += self.depend_on(f"GCCcore/{facts['version']}")
        elif facts["easyblock"] == "Toolchain":
            lines += [line for member in facts["dependencies"] for line in self.depend_on(member)]
        elif name in LINKS:
            lines += self.linked(LINKS[name], Path("/usr"), root)
        elif name == "CUDA":
            lines += self.linked(CUDA_LINKS, Path(os.environ["CACHE"], "cuda"), root)
        elif name == "Python":
            lines += self.python(facts, root)
        elif name == "Perl":
            (root / "UpstreamLayout.pm").write_text(PERL_LAYOUT.replace("VERSION", facts["version"]))
            lines += [f'prepend_path("PERL5LIB", "{root}")', f'setenv("PERL5OPT", "-I{root} -MUpstreamLayout")']
        elif name == "R":
            # Debian's packages go out of sight once a module sets this variable.
            lines.append('prepend_path("R_LIBS_SITE", "/usr/lib/R/site-library")')
        elif name == "Rust":
            lines += self.rust()
        elif name == "pybind11" or ("Python" in facts["easyblock"] and name != "Meson"):
            lines += self.python_packages(facts, root)
        elif name in ("Perl-bundle-CPAN", "R-bundle-CRAN"):
            lines += self.depend_on(next(one for one in facts["dependencies"] if one.startswith(name.split("-")[0] + "/")))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join(lines) + "\n")

    def depend_on(self, module):
        self.need(module)
        return [f'depends_on("{module}")']

    def linked(self, links, top, root):
        for name, pattern in links.items():
            for target in top.glob(pattern):
                link = root / name.replace("*", target.name)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to(target)
        paths = {"PATH": "bin", "CPATH": "include", "LIBRARY_PATH": "lib", "LD_LIBRARY_PATH": "lib", "CMAKE_PREFIX_PATH": "",
                 "PKG_CONFIG_PATH": "lib/pkgconfig"}
        return [f'prepend_path("{name}", "{root / folder}")' for name, folder in paths.items() if (root / folder).is_dir()]

    def rust(self):
        sysroot = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
        return [f'prepend_path("PATH", "{sysroot}/bin")']

    def python(self, facts, root):
        assert facts["version"].startswith("3.11."), f"Debian 12's Python cannot stand for {facts['version']}"
        subprocess.run(["/usr/bin/python3", "-m", "venv", "--clear", root], check=True)
        (root / "lib/python3.11/site-packages/prefixes.pth").write_text(PREFIXES_HOOK)
        install(root / "bin/python", requirements(Recipe(facts["path"])))
        return [f'prepend_path("PATH", "{root}/bin")']

    def python_packages(self, facts, root):
        """Wheels of the recipe's packages, and of those that its module would load."""
        wanted, pending, lines = {}, [facts], []
        while pending:
            facts = pending.pop(0)
            wanted = requirements(Recipe(facts["path"])) | wanted
            for module in facts["dependencies"]:
                if module.startswith("Python/"):
                    python = module
                elif module.startswith("Rust/"):
                    lines += self.rust()
                elif "Python" in self.facts(module)["easyblock"]:
                    pending.append(self.facts(module))
        lines += self.depend_on(python)
        install(self.folder / "software" / python / "bin/python", wanted, f"--prefix={root}")
        return [*lines, f'prepend_path("PATH", "{root}/bin")', f'prepend_path("PYTHONPATH", "{root}/lib/python3.11/site-packages")']


def requirements(recipe):
    if recipe.extensions:
        return {part["name"]: part["version"] for part in recipe.extensions}
    return {recipe.files()[0].project or recipe.name: recipe.version}


def install(python, wanted, *options):
    """Leaves out what cannot be installed. A recipe that needs it then fails under EasyBuild too."""
    pins = [f"{name}=={version}" for name, version in wanted.items()]
    others = ["--ignore-installed", "--no-compile"] if options else []
    command = [Path(python), "-m", "pip", "install", "--no-deps", "--prefer-binary", *others, *options, *pins]
    if subprocess.run(command, capture_output=True).returncode == 0:
        return
    if len(pins) == 1:
        print(f"a stand-in lacks {pins[0]}", flush=True)
        return
    items = list(wanted.items())
    install(python, dict(items[: len(items) // 2]), *options)
    install(python, dict(items[len(items) // 2 :]), *options)
