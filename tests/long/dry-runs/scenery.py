"""Shows EasyBuild's easyblocks for one package what they would find in a real build, as their cases describe it."""

import contextlib
import hashlib
import inspect
import os
import pkgutil
import re
import shutil
from pathlib import Path

from easybuild.framework.easyconfig.easyconfig import resolve_template
from easybuild.tools import run


def digest(cases):
    """Changes when a record that was made with these cases is out of date."""
    stubs = [(name, inspect.getsource(stub) if callable(stub) else stub) for case in cases for name, stub in case.stubs.items()]
    text = repr([(case.files, case.answers) for case in cases if case.files or case.answers] + stubs)
    return hashlib.sha256((text + Path(__file__).read_text()).encode()).hexdigest()


def without_missing_files(function):
    def call(*arguments, **options):
        with contextlib.suppress(FileNotFoundError):
            return function(*arguments, **options)

    return call


def set_up(cases, scratch, everywhere):
    """`scratch` are the folders that the rehearsal may fill."""

    def enter(folder, real=os.chdir):
        if os.path.abspath(folder).startswith(scratch):
            os.makedirs(folder, exist_ok=True)
        real(folder)

    def answered(command, *arguments, real=run.run_shell_cmd, **options):
        result = real(command, *arguments, **options)
        answers = (answer for case in cases for pattern, answer in case.answers.items() if re.search(pattern, str(command)))
        return result._replace(output=next(answers, result.output))

    os.chdir = enter
    for module, names in ((os, "symlink rename remove chmod"), (shutil, "copy copy2 copyfile copytree move rmtree")):
        for name in names.split():
            setattr(module, name, without_missing_files(getattr(module, name)))
    everywhere("run_shell_cmd", answered)
    for name, stub in (pair for case in cases for pair in case.stubs.items()):
        owner, attribute = name.rsplit(".", 1)
        owner = pkgutil.resolve_name(f"easybuild.easyblocks.{owner}")
        getattr(owner, attribute)
        setattr(owner, attribute, stub if callable(stub) else lambda *_, result=stub, **__: result)


def make_files(cases, block):
    source = getattr(block, "ext_dir", None) or block.cfg["start_dir"] or os.path.join(block.builddir, f"{block.name}-{block.version}")
    roots = {"SOURCE": source, "BUILD": block.builddir, "INSTALL": block.installdir}
    usual = [(f"INSTALL/{folder}/", "") for folder in ("bin", "include", "lib") if cases]
    for name, text in usual + [pair for case in cases for pair in case.files.items()]:
        root, rest = resolve_template(name, block.cfg.template_values).split("/", 1)
        path = Path(roots[root], rest)
        if os.path.isdir(roots[root]) or root == "INSTALL":
            (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.write_text(text)
