"""Runs `pip check`, and fails for the packages that modules provide. The host's own broken ones are not our concern.

Usage: check_requirements.py PREFIX [ARGUMENTS THAT START PIP]. Python 2 must be able to run it.
"""

import io
import itertools
import os
import re
import subprocess
import sys


def canonical(name):
    # type: (str) -> str
    return re.sub(r"[-_.]+", "-", name).lower()


def package_of(metadata):
    # type: (str) -> str
    return canonical(re.split(r"-\d|\.\w+-info$", metadata)[0])


def packages_of_modules():
    # type: () -> set[str]
    roots = [value for name, value in os.environ.items() if name.startswith("EBROOT") and value != "/usr"]
    prefixes = tuple(os.path.join(os.path.realpath(root), "") for root in [sys.argv[1]] + roots)
    folders = [folder for folder in sys.path if os.path.isdir(folder) and os.path.realpath(folder).startswith(prefixes)]
    names = [name for folder in folders for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info"))]
    return set(map(package_of, names))


def fields(file, name):
    # type: (str, str) -> list[str]
    with io.open(file, encoding="utf-8") as text:
        head = itertools.takewhile(lambda line: line.strip("\r\n"), text)
        return [line[len(name) + 1 :].strip() for line in head if line.lower().startswith(name + ":")]


def all_is_met(ours):
    # type: (set[str]) -> bool
    """pip takes long to start, so it is asked only if this finds a fault, or raises an error at what it cannot read."""
    import pip
    from pip._vendor.packaging.requirements import Requirement

    places = {}  # type: dict[str, str]
    for folder in filter(os.path.exists, sys.path):
        for name in os.listdir(folder):
            if name == "EGG-INFO" or name.endswith((".egg", ".egg-link")):
                return False
            if name.endswith((".dist-info", ".egg-info")):
                places.setdefault(package_of(name), os.path.join(folder, name))

    def is_met(text):
        # type: (str) -> bool
        if re.search(r"""; *extra *== *['"][^'"]+['"]$""", text):
            return True
        requirement = Requirement(text)
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            return True
        place = places[canonical(requirement.name)]
        version = fields(os.path.join(place, "METADATA" if place.endswith(".dist-info") else "PKG-INFO"), "version")[0]
        return requirement.specifier.contains(version, prereleases=True)

    # From 24.2, pip also checks that each wheel was made for this platform.
    if [int(number) for number in re.findall(r"\d+", pip.__version__)[:2]] >= [24, 2]:
        from pip._vendor.packaging.tags import sys_tags

        supported = {str(tag) for tag in sys_tags()}
        if any(supported.isdisjoint(fields(os.path.join(places[name], "WHEEL"), "tag")) for name in ours):
            return False
    required = {text for name in ours for text in fields(os.path.join(places[name], "METADATA"), "requires-dist")}
    return all(map(is_met, required))


def problems_by_pip(pip):
    # type: (list[str]) -> list[str]
    check = subprocess.Popen([sys.executable] + pip + ["check"], stdout=subprocess.PIPE, universal_newlines=True)
    lines = check.communicate()[0].splitlines()
    if check.returncode and not lines:
        sys.exit("error: pip check could not run")
    return lines if check.returncode else []


def problems_without_pip():
    # type: () -> list[str]
    """Versions and markers need pip's parser, so this finds only what is always required and wholly missing."""
    from importlib import metadata

    installed = {canonical(package.metadata["Name"] or ""): package for package in metadata.distributions()}
    return [
        name + " requires " + requirement + ", which is not installed."
        for name, package in installed.items()
        for requirement in package.requires or []
        if ";" not in requirement and canonical(re.split(r"[^\w.-]", requirement)[0]) not in installed
    ]


ours = packages_of_modules()
try:
    if all_is_met(ours):
        sys.exit()
except Exception:
    pass
problems = problems_by_pip(sys.argv[2:]) if sys.argv[2:] else problems_without_pip()
problems = [line for line in problems if canonical(line.split(" ")[0]) in ours]
if problems:
    sys.exit("\n".join("error: pip check: " + line for line in problems))
