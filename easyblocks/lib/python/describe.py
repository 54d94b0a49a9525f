"""Prints, as JSON, what the easyblocks need to know about this interpreter. Python 2 must be able to run it."""

import glob
import json
import os
import sys
import sysconfig


def is_usable(package):
    # type: (str) -> bool
    """Before version 10, which moved its code to `_internal`, pip lacks options that every install needs."""
    return os.path.isdir(os.path.join(package, "_internal"))


def find_pip():
    # type: () -> list[str] | None
    """The arguments that start pip: the installed one, or else the wheel that ensurepip would install."""
    if any(is_usable(os.path.join(folder, "pip")) for folder in sys.path if folder):
        return ["-m", "pip"]
    bundled = os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    for folder in (sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled):
        wheels = sorted(glob.glob(os.path.join(folder, "pip-[1-9][0-9]*.whl"))) if folder else []
        if wheels:
            return [os.path.join(wheels[-1], "pip")]
    return None


facts = {
    "program": sys.executable,
    "version": ".".join(str(part) for part in sys.version_info[:3]),
    "ldshared": sysconfig.get_config_var("LDSHARED") or "",
    "pip": find_pip() or False,
}
print(json.dumps(facts))
