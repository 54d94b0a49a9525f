"""Reads the few facts about an upstream recipe that the conformance check needs. It runs under EasyBuild's Python."""

import re
from dataclasses import dataclass
from pathlib import Path

from easybuild.framework.easyconfig.constants import EASYCONFIG_CONSTANTS
from easybuild.framework.easyconfig.templates import TEMPLATE_CONSTANTS

CONSTANTS = {name: entry[0] for name, entry in (TEMPLATE_CONSTANTS | EASYCONFIG_CONSTANTS).items()}
PYTHON_INDEX = CONSTANTS["PYPI_SOURCE"].split("%")[0]


@dataclass(frozen=True)
class File:
    name: str
    checksums: frozenset
    # The project that the Python index has it under, and the crate's name and version.
    project: str = None
    crate: tuple = None
    download_name: str = None


class Recipe:
    def __init__(self, path):
        self.path, self.values = Path(path), dict(CONSTANTS)
        exec(self.path.read_text(), self.values)
        self.name, self.version = self.values["name"], self.values["version"]
        self.easyblock = self.values.get("easyblock") or ""
        self.extensions = self.parts("exts_list", "exts_default_options")
        self.components = self.parts("components", "default_component_specs")

    def parts(self, key, shared):
        entries = [entry for entry in self.values.get(key, []) if isinstance(entry, tuple) and len(entry) > 1]
        return [{**self.values.get(shared, {}), **dict(*entry[2:]), "name": entry[0], "version": entry[1]} for entry in entries]

    def has_patches(self):
        return any(part.get("patches") for part in [self.values, *self.extensions, *self.components])

    def languages(self):
        words = " ".join([self.easyblock, str(self.values.get("exts_defaultclass"))])
        return [name for name, sign in {"R": "RPackage", "Perl": "Perl", "Cargo": "Cargo"}.items() if sign in words]

    def files(self):
        found = self.files_of(self.values, self.easyblock, None)
        for part in self.components:
            default = self.values.get("default_easyblock", self.easyblock)
            found += self.files_of(part, part.get("easyblock", default), None)
        for part in self.extensions:
            if not part.get("nosource"):
                default = self.values.get("exts_defaultclass") or self.easyblock
                found += self.files_of(part, part.get("easyblock", default), "%(name)s-%(version)s.tar.gz")
        return found

    def files_of(self, part, easyblock, usual_name):
        def expand(text):
            name, version = part["name"], part["version"]
            numbers = version.split(".")
            values = {"name": name, "namelower": name.lower(), "version": version, "version_major": numbers[0],
                      "version_major_minor": ".".join(numbers[:2]), "version_minor": "".join(numbers[1:2]),
                      "versionsuffix": self.values.get("versionsuffix", ""), "arch": "x86_64",
                      "pymajver": "3", "pyminver": "11", "pyshortver": "3.11"}
            return re.sub(r"%\((\w+)\)s", lambda found: values.get(found[1], found[0]), text)

        def project(source):
            urls = source.get("source_urls") or part.get("source_urls")
            if not urls:
                return part["name"] if "Python" in easyblock else None
            on_index = (expand(url).rstrip("/").split("/")[-1] for url in urls if str(url).startswith(PYTHON_INDEX))
            return next(on_index, part["name"] if "Python" in easyblock and usual_name else None)

        sources = part.get("sources") or part.get("source_tmpl", usual_name) or []
        sources = [one if isinstance(one, dict) else {"filename": one} for one in as_list(sources)]
        checksums = [frozenset(re.findall(r"\b[0-9a-f]{64}\b", str(one))) for one in as_list(part.get("checksums", []))]
        checksums += [frozenset()] * len(sources)
        files = [
            File(expand(one["filename"]), sums, project(one), None, expand(one.get("download_filename", one["filename"])))
            for one, sums in zip(sources, checksums)
        ]
        crates = part.get("crates", [])
        return files + [File(f"{crate[0]}-{crate[1]}.tar.gz", frozenset(), None, tuple(crate)) for crate in crates]


def as_list(value):
    return value if isinstance(value, list) else [value]
