"""Notes what the site's code looks at while it gives an answer, so that ebb knows how long the answer holds."""

import builtins
import hashlib
import os
import subprocess
import sys
import sysconfig
from typing import Any, Callable, Dict, List, Optional

import easybuild.easyblocks
import easybuild.framework

_OPEN = builtins.open
_NOT_THE_SITES = tuple(
    os.path.realpath(folder) + os.sep
    for folder in [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    + [os.path.dirname(__file__), os.path.dirname(os.path.dirname(easybuild.framework.__file__))]
    + [folder for folder in easybuild.easyblocks.__path__ if os.path.isfile(os.path.join(folder, "g", "gcc.py"))]
)
_KNOWN: Dict[str, bool] = {}


def is_sites(file: Optional[str]) -> bool:
    """Whether a Python file is neither Python's, nor EasyBuild's, nor a package's."""
    if not file or not file.endswith(".py"):
        return False
    if file not in _KNOWN:
        real = os.path.realpath(file)
        # EasyBuild writes __init__.py files around those that it includes.
        _KNOWN[file] = not real.startswith(_NOT_THE_SITES) and "/included-" not in real
    return _KNOWN[file]


def file_hash(path: str) -> Optional[str]:
    try:
        with _OPEN(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()
    except OSError:
        return None


class Watch:
    """Only one may be made, since it replaces functions for good."""

    def __init__(self) -> None:
        self.variables: List[str] = []
        self.files: List[str] = []
        self.holds = True
        self._is_busy = False
        self._wrap(type(os.environ), "__getitem__", lambda _, name: self._if_sites(self.variables, name))
        self._wrap(type(os.environ), "__iter__", self._looked_around)
        self._wrap(builtins, "open", self._opened)
        for name in ("stat", "lstat", "listdir", "scandir", "system", "getuid"):
            self._wrap(os, name, self._looked_around)
        self._wrap(subprocess.Popen, "__init__", self._ran)

    def take(self) -> Optional[Dict[str, List[str]]]:
        """What was read since the last call, or None if the answer cannot be remembered."""
        read = {"variables": sorted(set(self.variables)), "files": sorted(set(self.files))} if self.holds else None
        self.variables, self.files, self.holds = [], [], True
        return read

    def _wrap(self, owner: Any, name: str, note: Callable[..., None]) -> None:
        real = getattr(owner, name)

        def watched(*args: Any, **kwargs: Any) -> Any:
            if not self._is_busy:
                self._is_busy = True
                try:
                    note(*args[:2])
                finally:
                    self._is_busy = False
            return real(*args, **kwargs)

        setattr(owner, name, watched)

    @staticmethod
    def _callers() -> List[str]:
        """The files of the functions that are running, innermost first, as far as the nearest import."""
        files, frame = [], sys._getframe().f_back
        while frame and "importlib" not in frame.f_code.co_filename:
            files.append(frame.f_code.co_filename)
            frame = frame.f_back
        return files

    def _site_asks(self) -> bool:
        """Whether the site's code made this call, by itself or through Python's library."""
        outside = (file for file in self._callers() if is_sites(file) or "/easybuild/tools/" in file)
        nearest = next((file for file in outside if not file.endswith(("/filetools.py", "/systemtools.py"))), None)
        return is_sites(nearest)

    def _if_sites(self, noted: List[str], what: str) -> None:
        if self._site_asks():
            noted.append(what)

    def _opened(self, path: Any = None, mode: str = "r") -> None:
        if isinstance(path, (str, os.PathLike)) and "r" in mode:
            path = os.path.abspath(path)
            if path.endswith(".eb") or self._site_asks():
                self.files.append(path)

    def _looked_around(self, *_: Any) -> None:
        self.holds = self.holds and not self._site_asks()

    def _ran(self, *_: Any) -> None:
        self.holds = self.holds and not any(map(is_sites, self._callers()))
