"""Usage: compare.py EASYBUILDS_TREE OUR_TREE MODULE...

Compares installs: their files, the first lines of their scripts, their RPATHs and needed libraries, and what loading
their modules exports. docs/from-easybuild.md gives the reasons for what is passed over here.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

# It is for `python -O`.
UNUSED_BYTECODE = r"- file .*\.opt-[12]\.pyc$"
# For each package, the lines that may be only EasyBuild's (-), only ebb's (+), or either's. "" stands for all packages.
MEANT = {
    "": [
        # A relative link leads to the same file, also in a copy of the install.
        r"- absolute link ",
        # A module that recreates the build's environment, which ebb does not write.
        r"- variable EBDEVEL",
        # cargo's lists of installs, which name the build folder.
        r"- file \.crates(\.toml|2\.json)$",
        # So does this.
        r"- file .*\.dist-info/direct_url\.json$",
        # Bytecode that nothing reads, or that a sanity check left behind.
        r"- (file|folder) ((bin|share/doc\S*|contrib/hooks)/__pycache__|.*-pytest-[\d.]+\.pyc$|.*/ipaddress\.[\w-]+\.opt-2\.pyc$)",
        # A backup of a file that EasyBuild has edited.
        r"- file .*\.orig\.eb$",
        # Setting this variable would hide the system's folders.
        r"\+ variable XDG_(DATA|CONFIG)_DIRS has /(usr/local/share|usr/share|etc/xdg)$",
        # Not every node's loader looks there.
        r"\+ RPATH of .* has /usr/local/lib$",
        # Folders in which there is no program or library.
        r"- (variable LIBRARY_PATH has .*/Tkinter/[^/]+/lib|RPATH of .* has TREE/software/METIS/[^/]+)$",
        # FreeType's module has the usual folder too.
        r"\+ variable CPATH has .*/freetype/[^/]+/include$",
        # A bundle gets both of Perl's folders without asking.
        r"\+ variable PERL5LIB has .*/site_perl/[^/]+/x86_64-linux-thread-multi$",
    ],
    # The source of a manual.
    "binutils": [r"- (folder info|file info/libiberty\.texi)$"],
    # EasyBuild puts the folder in a variable that nothing reads.
    "BLIS": [r". variable (CPP_HEADERS|CPATH) has .*/include/blis$"],
    # There is no program in that folder.
    "code-server": [r"- variable PATH has TREE/software/code-server/[^/]+$"],
    "EasyBuild": [
        UNUSED_BYTECODE,
        # EasyBuild puts this line before its own shell scripts too.
        r"- script bin/\w+\.bash starts #!/usr/bin/env python$",
        # What tells pip that EasyBuild is there, and the Python that each tool found.
        r". (file|folder) .*/site-packages/(easybuild-[\d.]+\.egg|EasyBuild-[\d.]+\.dist)-info",
        r". variable EB_INSTALLPYTHON has ",
    ],
    # It links to FFTW's serial libraries, where EasyBuild installs them a second time.
    "FFTW.MPI": [r". (program|link|absolute link|NEEDED of|RPATH of) lib/libfftw3f?\.(la|so[\d.]*)( |$)"],
    # It runs GnuPG's tests, which ebb does not build.
    "gnupg-bundle": [r"- (program|NEEDED of|RPATH of) bin/gpgscm( |$)"],
    # EasyBuild makes copies of the links to the libraries.
    "MUMPS": [r". (program|link|NEEDED of|RPATH of) lib/lib([sdcz]mumps|mumps_common|pord)\.so( |$)"],
    # A tool of its tests, which EasyBuild builds although the lines in recipes.txt turn them off.
    "OpenBabel": [r"- (program|NEEDED of|RPATH of) bin/roundtrip( |$)"],
    # The headers for 64-bit integers, which EasyBuild overwrites with the usual ones.
    "OpenBLAS": [r"\+ (folder|file) include/openblas64(/\w+\.h)?$"],
    # Debian keeps the headers in two folders, so ebb links to each header.
    "OpenSSL": [r". absolute link include/openssl/", r". (link|folder) include/openssl( to /usr/include/openssl$|$|/\w+\.h to /usr/include/)"],
    # The kernels are the target's, and not the build host's.
    "pocl": [r". file share/pocl/kernel-.*-(native|nehalem)\.bc$"],
    # For the sanity check, which computes silicon's energy.
    "QuantumESPRESSO": [r"\+ (folder share(/pseudo)?|file share/pseudo/Si\.pz-vbc\.UPF|variable XDG_DATA_DIRS has TREE/.*)$"],
    # It names its build folder, which ebb turns into one that nobody can make.
    "Ruby": [r". RPATH of lib/ruby/.* has (.*/Ruby/[^/]+/[^/]+|/+dev/null/source)/ruby-[\d.]+$"],
    "SciPy-bundle": [
        # A patch's backup.
        r"- file .*/test_system_info\.py\.orig$",
        # What tells pip that SciPy is there.
        r". (file|folder) .*/site-packages/scipy-[\d.]+\.(egg-info|dist-info(/METADATA)?)$",
        # That folder has only a static library.
        r"- variable LD_LIBRARY_PATH has .*/numpy/core/lib$",
    ],
    "Tkinter": [UNUSED_BYTECODE],
}


def files_of(install):
    lines, binaries = [], []
    for folder, folders, files in os.walk(install):
        # Each tool's own records.
        folders[:] = [name for name in folders if Path(folder, name) != install / "easybuild"]
        for path in (Path(folder, name) for name in folders + files):
            name = path.relative_to(install)
            if path.is_symlink():
                lines.append(f"link {name} to {os.path.normpath(path.parent / path.readlink())}")
                lines += [f"absolute link {name}"] if path.readlink().is_absolute() else []
            elif path.is_dir():
                lines.append(f"folder {name}")
            else:
                lines.append(f"{'program' if path.stat().st_mode & 0o100 else 'file'} {name}")
                with path.open("rb") as file:
                    head = file.readline(300)
                if head.startswith(b"\x7fELF"):
                    binaries.append(path)
                elif head.startswith(b"#!"):
                    lines.append(f"script {name} starts {head.decode(errors='replace').strip()}")
    return lines + [line for path in binaries for line in links_of(path, path.relative_to(install))]


def links_of(path, name):
    shown = subprocess.run(["readelf", "-d", path], capture_output=True, text=True).stdout
    for kind, value in re.findall(r"\((NEEDED|RPATH|RUNPATH)\).*\[(.*)\]", shown):
        # `lib64` is a link to `lib`, or the reverse.
        entries = {re.sub(r"/lib64(/|$)", r"/lib\1", entry).rstrip("/").replace("/lib/../lib", "/lib") for entry in value.split(":")}
        yield from (f"{kind} of {name} has {entry}" for entry in entries)


def with_module(tree, module, more_modules, script, folder="/"):
    env = {"PATH": "/usr/bin:/bin", "HOME": "/home/someone", "MODULEPATH": f"{tree}/modules/all:{more_modules}"}
    script = f". /usr/share/lmod/lmod/init/bash && module load {module} && {script}"
    return subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True, cwd=folder)


def variables_of(tree, module, more_modules):
    done = with_module(tree, module, more_modules, "env -0")
    if done.returncode != 0:
        return [f"{tree}'s module does not load: {done.stderr.strip()}"]
    pairs = (entry.split("=", 1) for entry in done.stdout.split("\0") if "=" in entry)
    exported = [(name, value) for name, value in pairs if not re.match(r"_|LMOD|MODULEPATH|BASH_FUNC", name)]
    return [f"variable {name} has {entry}" for name, value in exported for entry in value.split(":")]


def differences(theirs, ours, module, more_modules=""):
    def described(tree):
        install = tree / "software" / module
        lines = files_of(install) + variables_of(tree, module, more_modules)
        return {line.replace(str(tree), "TREE").replace(str(tree.resolve()), "TREE") for line in lines}

    # ebb starts every script that pip wrote with the Python that is loaded.
    one = {re.sub(r"^(script bin/.* starts #!)\S+/software/Python/\S+/bin/python$", r"\1/usr/bin/env python", line) for line in described(theirs)}
    other = described(ours)
    lines = [f"- {line}" for line in sorted(one - other)] + [f"+ {line}" for line in sorted(other - one)]
    meant = MEANT[""] + MEANT.get(module.split("/")[0], [])
    return [line for line in lines if not any(re.match(pattern, line) for pattern in meant)]


def report(module, lines):
    if lines:
        print(f"{module} differs; - is only EasyBuild's, and + only ebb's", *lines[:12], sep="\n  ", flush=True)
    if len(lines) > 12:
        print(f"  and {len(lines) - 12} more", flush=True)
    return bool(lines)


if __name__ == "__main__":
    theirs, ours, *modules = sys.argv[1:]
    sys.exit(any([report(module, differences(Path(theirs), Path(ours), module)) for module in modules]))
