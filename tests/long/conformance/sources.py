"""Gets the sources of upstream's recipes through apt, pip and cargo. The recipes' own URLs are never tried."""

import dataclasses
import difflib
import functools
import gzip
import hashlib
import lzma
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from pip._internal.commands import create_command


@functools.cache
def debian_sources():
    """For each checksum of an upstream tarball, the source package that has it."""
    lists = subprocess.check_output(["apt-get", "indextargets", "--format", "$(FILENAME)", "Created-By: Sources"], text=True)
    found = {}
    for index in lists.split():
        for stanza in subprocess.check_output(["/usr/lib/apt/apt-helper", "cat-file", index], text=True).split("\n\n"):
            fields = dict(re.findall(r"^(Package|Version): (.+)", stanza, re.M))
            for checksum in re.findall(r"^ ([0-9a-f]{64}) \d+ \S+\.orig\S*$", stanza, re.M):
                found[checksum] = "{Package}={Version}".format(**fields)
    return found


def tarballs_of(package):
    with tempfile.TemporaryDirectory() as scratch:
        # A missing packaging tarball makes apt fail although upstream's arrived.
        command = ["apt-get", "source", "-qq", "--download-only", "--tar-only", "--only-source", package]
        subprocess.run(command, cwd=scratch, capture_output=True)
        return {path.name: path.read_bytes() for path in Path(scratch).glob("*.orig*") if path.suffix != ".asc"}


def from_debian(file):
    package = next((debian_sources()[one] for one in file.checksums if one in debian_sources()), None)
    contents = tarballs_of(package).values() if package else []
    return next((data for data in contents if hashlib.sha256(data).hexdigest() in file.checksums), None)


def substitute(package, name):
    """Debian's main tarball, packed as the recipe's name for it says."""
    formats = {".gz": "gztar", ".tgz": "gztar", ".bz2": "bztar", ".xz": "xztar", ".zip": "zip"}
    own_name, data = next((one for one in tarballs_of(package).items() if ".orig.tar" in one[0]), (name, None))
    if formats[Path(own_name).suffix] == formats[Path(name).suffix]:
        return data
    if own_name.endswith(".xz") and name.endswith((".gz", ".tgz")):
        return gzip.compress(lzma.decompress(data), compresslevel=1)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, own_name).write_bytes(data)
        shutil.unpack_archive(Path(scratch, own_name), top := Path(scratch, "unpacked"))
        folder, = top.iterdir()
        return Path(shutil.make_archive(f"{scratch}/packed", formats[Path(name).suffix], top, folder.name)).read_bytes()


@functools.cache
def pip_client():
    """`pip download` would run each source's build backend, so pip is asked as a library."""
    command = create_command("download")
    options, _ = command.parse_args(["--ignore-requires-python"])
    session = command._build_session(options)
    return session, command._build_package_finder(options, session, ignore_requires_python=True)


def from_pip(file):
    def plain(name):
        return re.sub(r"[-_.]+", "-", name).lower()

    session, finder = pip_client()
    for candidate in finder.find_all_candidates(file.project) if file.project else []:
        if plain(candidate.link.filename) == plain(file.download_name):
            answer = session.get(candidate.link.url_without_fragment, headers={"Accept-Encoding": "identity"})
            return answer.content if answer.ok else None
    return None


def from_pip_by_checksum(file):
    """For a recipe that does not say that the index has its file."""
    data = from_pip(dataclasses.replace(file, project=file.name.rpartition("-")[0]))
    return data if data and hashlib.sha256(data).hexdigest() in file.checksums else None


def fetch_yanked(name, version):
    """cargo takes a yanked version only into a lock file."""
    with tempfile.TemporaryDirectory() as project:
        manifest = f'package.name = "fetching"\nlib.path = "none.rs"\ndependencies.{name} = "{version}"\n'
        Path(project, "Cargo.toml").write_text(manifest)
        for command in (["update", name, "--precise", version], ["fetch"]):
            subprocess.run(["cargo", *command], cwd=project, capture_output=True)


def from_cargo(file):
    name, version = file.crate
    cache = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "registry/cache")
    if not any(cache.glob(f"*/{name}-{version}.crate")):
        subprocess.run(["cargo", "info", f"{name}@{version}"], cwd="/", capture_output=True)
    if not any(cache.glob(f"*/{name}-{version}.crate")):
        fetch_yanked(name, version)
    return next((path.read_bytes() for path in cache.glob(f"*/{name}-{version}.crate")), None)


def repack(name, sourcepath):
    """The function of that name in substitutes/repack.sh makes the file."""
    script = 'source "$REPO/tests/lib.sh" && source "$REPO/tests/long/substitutes/lib.sh" && source_file "$1"'
    if not (sourcepath / name).exists():
        made = subprocess.check_output(["bash", "-c", script, "-", Path(name).stem], text=True)
        (sourcepath / name).symlink_to(made.strip())


def fetch(recipe, sourcepath, debian_packages):
    """Gives the names of the files that nobody serves. Both tools also look at the top of a source folder."""
    missing = []
    for file in recipe.files():
        place = sourcepath / ("" if file.crate else f"{recipe.name[0].lower()}/{recipe.name}") / file.name
        if place.exists() or (sourcepath / file.name).exists():
            continue
        data = from_cargo(file) if file.crate else from_pip(file) or from_debian(file)
        nearest = difflib.get_close_matches(file.name, debian_packages, cutoff=0)
        data = data or (substitute(nearest[0], file.name) if nearest else from_pip_by_checksum(file))
        if data:
            place.parent.mkdir(parents=True, exist_ok=True)
            place.with_name(f".{file.name}").write_bytes(data)
            shutil.move(place.with_name(f".{file.name}"), place)
        else:
            missing.append(file.name)
    return missing
