"""Turns the module that EasyBuild writes into plain data. What is not a plain statement stays code."""

import functools
import inspect
import os
import re
from typing import Any, Callable, Dict, List, Optional, Tuple

from easybuild.framework.easyblock import EasyBlock
from easybuild.tools.module_generator import ModuleGeneratorLua, ModuleGeneratorTcl

Json = Dict[str, Any]


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Has `around` called in place of a function, with that function in front of its arguments."""
    real = getattr(owner, name)
    setattr(owner, name, functools.wraps(real)(lambda *args, **kwargs: around(real, *args, **kwargs)))


class ModuleCapture:
    """Notes the meaning of each piece of text that EasyBuild's generator makes, and then looks for it in the module.

    So a piece that a hook has removed does not count, and one that a hook has changed or added is left over as code.
    """

    def __init__(self, job: Json) -> None:
        self._job = job
        self._pieces: List[Tuple[str, Json]] = []
        self._is_writing = False
        self._file: Optional[str] = None
        wrap(EasyBlock, "make_module_step", self._write)
        for generator in (ModuleGeneratorLua, ModuleGeneratorTcl):
            for name, meaning in MEANINGS.items():
                wrap(generator, name, functools.partial(self._note, meaning))

    def _write(self, real: Callable[..., Any], block: Any, fake: bool = False) -> Any:
        if fake:
            return real(block, fake=True)
        self._pieces, self._is_writing, self._file = [], True, block.mod_filepath
        try:
            return real(block, fake=False)
        finally:
            self._is_writing = False

    def _note(self, meaning: Callable[..., Optional[Json]], real: Callable[..., str], *args: Any, **kwargs: Any) -> str:
        text = real(*args, **kwargs)
        if self._is_writing and text.strip():
            given = inspect.signature(real).bind(*args, **kwargs)
            given.apply_defaults()
            data = meaning(*given.arguments.values())
            if data is not None:
                self._pieces.append((text.strip("\n"), data))
        return text

    def described(self) -> Optional[Json]:
        if not self._file or not os.path.isfile(self._file):
            return None
        with open(self._file, encoding="utf-8", errors="replace") as file:
            text = "\n" + file.read() + "\n"
        found = []
        for piece, data in self._pieces:
            is_planned = "load" not in data or data["load"] in self._job["loaded"]
            place = text.find(f"\n{piece}\n")
            if place >= 0 and is_planned:
                # Its room is kept, so that the places of the pieces give their order.
                text = text[: place + 1] + "\0" * len(piece) + text[place + 1 + len(piece) :]
                found.append((place, data))
        lines = [line for line in text.split("\n") if line.strip("\0 ")]
        code = [line for line in lines if not re.match(r"#%Module|(--|#) Built with EasyBuild", line)]
        return {"statements": [data for _, data in sorted(found, key=lambda one: one[0])], "code": "\n".join(code)}


def is_plain(generator: Any, text: str) -> bool:
    """EasyBuild writes values into a module without escapes, so the module's language may read more into them."""
    return not re.search(r"[\\\n]" if generator.SYNTAX == "Lua" else r"[\\\n$\[]", text)


def description(generator: Any, *_: Any) -> Json:
    parts = re.split(r"\n(.+)\n=+\n", "\n" + generator._generate_help_text())
    sections = [[title, text.strip("\n")] for title, text in zip(parts[1::2], parts[2::2])]
    return {"description": {"help": sections, "whatis": generator._generate_whatis_lines()}}


def paths(generator: Any, name: str, entries: Any, prepend: bool, _: bool, expand: bool, separator: str) -> Any:
    entries = [entries] if isinstance(entries, str) else entries
    if not all(is_plain(generator, entry) for entry in entries):
        return None
    whole = [os.path.join(generator.app.installdir, entry) if expand or not entry else entry for entry in entries]
    operation = {"op": "prepend" if prepend else "append", "name": name, "separator": separator}
    return {"environment": [dict(operation, value=entry.rstrip("/") or "/") for entry in whole]}


def variable(generator: Any, name: str, value: Any, is_relative: bool) -> Optional[Json]:
    if name.startswith("EBDEVEL"):
        return {"environment": []}
    options = value if isinstance(value, dict) else {"value": value}
    text = options["value"]
    if not is_plain(generator, text):
        return None
    resolves = options.get("resolve_env_vars", getattr(generator, "DEFAULT_MODEXTRAVARS_RESOLVE_ENV_VARS", False))
    operation = {"op": "set", "name": name, "resolves": resolves and "$" in text, "pushes": bool(options.get("pushenv"))}
    text = os.path.join(generator.app.installdir, text).rstrip("/") if is_relative else text
    return {"environment": [dict(operation, value=text)]}


def load(_: Any, module: str, __: Any, ___: Any, unloads: Any, alternatives: Any) -> Optional[Json]:
    return None if unloads or alternatives else {"load": module}


MEANINGS: Dict[str, Callable[..., Optional[Json]]] = {
    "get_description": description,
    "update_paths": paths,
    "set_environment": variable,
    "load_module": load,
    "set_alias": lambda generator, name, text: {"alias": [name, text]} if is_plain(generator, text) else None,
    "msg_on_load": lambda _, text: {"load_message": text},
    "msg_on_unload": lambda _, text: {"unload_message": text},
}
