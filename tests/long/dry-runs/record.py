"""Usage: record.py PREFIX FOLDER CHOSEN

Writes what `eb -x` would do for each recipe in the file CHOSEN to FOLDER, as JSON. It runs under EasyBuild's Python, with no network.

Left alone, `eb -x` shows no command of an extension, and drops the rest of any step that looks for a file or asks a
program. So it is given the stand-ins that `ebb -x` has: a source folder, a Python and a Perl. No module is installed.
"""

import json
import os
import re
import sys
import tempfile
import traceback
from pathlib import Path

import cases
import easybuild.framework.easyblock as framework
import easybuild.framework.extensioneasyblock
import scenery
from easybuild.framework.easyconfig.easyconfig import process_easyconfig
from easybuild.tools import filetools, modules, run
from easybuild.tools.filetools import change_dir
from easybuild.tools.options import set_up_configuration

PREFIX, FOLDER, CHOSEN = sys.argv[1:]
OPTIONS = ["-x", f"--prefix={PREFIX}", f"--robot-paths={os.environ['UPSTREAM']}", "--optarch=-march=nehalem", "--parallel=2"]
OPTIONS += ["--disable-rpath", "--ignore-osdeps", "--cuda-compute-capabilities=8.0", "--disable-trace", "--accept-eula-for=.*"]
OPTIONS += ["--amdgcn-capabilities=gfx90a"]
set_up_configuration(args=OPTIONS, silent=True)
record = {"commands": [], "errors": []}
now = {"part": None, "step": None, "block": None, "cases": []}


def everywhere(name, replacement):
    """EasyBuild's files import each other's functions by name."""
    for module in list(sys.modules.values()):
        if module.__name__.startswith("easybuild") and callable(vars(module).get(name)):
            setattr(module, name, replacement)


def note_command(message, **_):
    if found := re.fullmatch(r'  running .*? "(.*)"\n  \(in (.*)\)', message, re.S):
        command = {"command": found[1], "folder": found[2], "environment": dict(os.environ)}
        record["commands"].append(command | {"part": now["part"], "step": now["step"]})


def unpack(file, into, cmd=None, **_):
    block = now["block"]
    is_first = not os.path.isdir(into) or not os.listdir(into)
    top = Path(into, f"{block.name}-{block.version}") if is_first else None
    if top is None:
        return into
    top.mkdir(parents=True)
    for name in ("Makefile.PL", "go.mod", "go.sum"):
        (top / name).touch()
    return str(top)


def make_start_dir(original):
    def guess(block):
        top = block.src[0].get("finalpath") if block.src else None
        start = block.cfg["start_dir"] or ""
        if top and os.path.samefile(top, block.builddir) or not top and block is not now["main"]:
            # The rehearsal would go on to a folder that it makes up.
            block.cfg["start_dir"] = os.path.normpath(os.path.join(block.builddir, start))
        folder = os.path.join(top or block.builddir, block.cfg["start_dir"] or "")
        if not (top or "").endswith(start):
            os.makedirs(folder, exist_ok=True)
        os.makedirs(block.cfg["start_dir"], exist_ok=True) if os.path.isabs(block.cfg["start_dir"] or "") else None
        block.dry_run = False
        try:
            original(block)
        finally:
            block.dry_run = True

    return guess


def in_step(original):
    def run_step(block, step, methods):
        before = dict(now)
        now.update(step=step, block=block, part=None if block is now["main"] else block.name)
        scenery.make_files(now["cases"], block)
        original(block, step, methods)
        now.update(before)

    return run_step


def install_extensions(block, install=True):
    start = dict(os.environ)
    for extension in block.ext_instances:
        now.update(part=extension.name, block=extension, step="extension")
        os.environ.clear(), os.environ.update(start)
        change_dir(block.builddir)
        # Otherwise it only names its steps.
        extension.dry_run = False
        try:
            if extension.version:
                for substep in ("pre_install_extension", "install_extension", "post_install_extension"):
                    extension.install_extension_substep(substep)
        except Exception as error:
            note_error(str(error))
        extension.dry_run = True
    os.environ.clear(), os.environ.update(start)


def enter_extension(original):
    def set_start_dir(extension):
        os.makedirs(os.path.join(extension.ext_dir or extension.builddir, extension.start_dir or ""), exist_ok=True)
        original(extension)
        scenery.make_files(now["cases"], extension)

    return set_start_dir


def note_checks(block, custom_paths=None, custom_commands=None, **_):
    paths, _, commands = block._sanity_check_step_common(custom_paths, custom_commands)
    checks = record.setdefault("checks", {"files": [], "dirs": [], "commands": []})
    for kind in ("files", "dirs"):
        checks[kind] += [[one] if isinstance(one, str) else list(one) for one in paths[kind]]
    checks["commands"] += commands


def note_error(message, trace=None, **_):
    record["errors"].append({"part": now["part"], "step": now["step"], "message": message, "trace": trace or traceback.format_exc()})


def python_version(*_):
    return modules.get_software_version("Python") or "3.11.2"


def stand_in_for_the_machine():
    for name in os.listdir(Path(easybuild.__path__[0], "easyblocks/generic")):
        if name.endswith(".py") and name != "__init__.py":
            __import__(f"easybuild.easyblocks.generic.{name[:-3]}")
    lmod = modules.modules_tool()
    tool = type(lmod)
    tool.run_module = lambda *_, **options: "" if options.get("return_output") or options.get("return_stderr") else []
    tool.list = lambda _: [{"mod_name": now["main"].short_mod_name}] if now["step"] == "sanitycheck" else []
    # Where a dependency's root would be, there is a variable's name.
    os.path.exists = lambda path, real=os.path.exists: bool(re.fullmatch(r"\$EBROOTIMKL.*\.a", str(path))) or real(path)
    os.path.isdir = lambda path, real=os.path.isdir: bool(re.fullmatch(r"\$EBROOT\w+/(lib|include)", str(path))) or real(path)
    tool.exist = lambda _, names, **__: [False] * len(names)
    for name, replacement in {
        "modules_tool": lambda *_, **__: lmod,
        "adjust_permissions": lambda *_, **__: None,
        "apply_patch": lambda *_, **__: None,
        "compute_checksum": lambda *_, **__: "",
        "verify_checksum": lambda *_, **__: True,
        "download_file": lambda *_, **__: None,
        "obtain_config_guess": lambda **_: None,
        "extract_file": unpack,
        "dry_run_warning": note_error,
        "which": lambda command, *_, **__: command,
        "find_python_cmd_from_ec": lambda *_, **__: "python",
        "get_pylibdirs": lambda **_: ["lib/python{}.{}/site-packages".format(*python_version().split("."))],
        "det_pylibdir": lambda *_, **__: "lib/python{}.{}/site-packages".format(*python_version().split(".")),
        "det_python_version": python_version,
        "det_pip_version": lambda **_: "24.0",
        "det_py_install_scheme": lambda **_: "posix_prefix",
        "det_cmake_version": lambda: modules.get_software_version("CMake") or "3.25.1",
        "get_major_perl_version": lambda: "5",
        "get_site_suffix": str.upper,
        "run_pip_check": lambda **_: None,
        "run_pip_list": lambda *_, **__: None,
    }.items():
        everywhere(name, replacement)
    run.dry_run_msg = note_command
    block, extension = framework.EasyBlock, easybuild.framework.extensioneasyblock.ExtensionEasyBlock
    block.run_step, block.guess_start_dir = in_step(block.run_step), make_start_dir(block.guess_start_dir)
    block.install_extensions_sequential, block._sanity_check_step_dry_run = install_extensions, note_checks
    block.install_extensions_parallel, block.get_checksums_from_json = install_extensions, lambda *_, **__: {}
    sys.modules["easybuild.easyblocks.generic.cargo"].Cargo.extract_step = block.extract_step
    block.skip_step = lambda self, step, skippable, original=block.skip_step: step == "cleanup" or original(self, step, skippable)
    extension._set_start_dir = enter_extension(extension._set_start_dir)
    framework.run_hook = lambda name, _, args=(), **__: record.update(module=args[2]) if name == "module_write" else None


def rehearse(recipe):
    if now["cases"]:
        scenery.set_up(now["cases"], (PREFIX, tempfile.gettempdir()), everywhere)
    now["main"] = now["block"] = block = framework.get_easyblock_instance(process_easyconfig(recipe)[0])
    record.update(builddir=block.builddir, installdir=block.installdir)
    block.run_all_steps(run_test_cases=False)


stand_in_for_the_machine()
CASES = cases.load()
for recipe, easyblocks in cases.read_chosen(CHOSEN).items():
    result = Path(FOLDER, Path(recipe).name + ".json")
    now["cases"] = [CASES.get(name, cases.Case()) for name in easyblocks]
    record["scenery"] = scenery.digest(now["cases"]) if easyblocks else None
    if result.exists() and json.loads(result.read_text()).get("scenery") == record["scenery"]:
        continue
    # Each in a process of its own, since EasyBuild changes the environment and the working folder.
    if os.fork() == 0:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        try:
            rehearse(recipe)
        except Exception as error:
            note_error(f"stopped: {error}", trace=traceback.format_exc())
        result.write_text(json.dumps(record))
        filetools.remove_dir(record.get("builddir", "/nonexistent"))
        os._exit(0)
    os.wait()
