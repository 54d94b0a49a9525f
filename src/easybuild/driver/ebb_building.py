"""Makes EasyBuild build one recipe on ebb's plan, and reports what ebb needs to check and publish the install."""

import atexit
import json
import os
import re
from typing import Any, Callable, Dict, List, Optional

from easybuild.framework import easyblock, extension
from easybuild.framework.easyconfig import easyconfig
from easybuild.tools import filetools, modules, systemtools
from ebb_module import ModuleCapture, wrap

Json = Dict[str, Any]

# These look for the machine's own compilers, and must not find ebb's wrappers.
WITHOUT_WRAPPERS = {"SystemCompiler", "SystemMPI"}


def take_over(job: Json) -> None:
    report: Json = {"step": None, "error": None, "extensions": None}
    report["sanity"] = {"files": [], "dirs": [], "commands": [], "imports": []}
    follow_the_plan(job)
    keep_wrappers_first(job["wrappers"])
    hide_cpu_features(job["lacking_features"])
    note_steps_and_checks(report)
    module = ModuleCapture(job)
    # ebb has fetched the sources, and sets the install's group outside the sandbox.
    easyblock.download_file = filetools.download_file = lambda *_, **__: None
    easyblock.use_group = lambda _: None

    def write_report() -> None:
        with open(job["report"], "w", encoding="utf-8") as file:
            json.dump(dict(report, module=module.described()), file)

    atexit.register(write_report)


def for_one_job(hooks: Dict[str, Callable[..., Any]]) -> Dict[str, Callable[..., Any]]:
    """ebb starts and ends the run outside the sandbox. A job needs only what start_hook does to its process."""

    def start_hook() -> None:
        try:
            hooks["start_hook"]()
        except OSError as error:
            print(f"start_hook cannot do this in the sandbox: {error}")

    own = {name: hook for name, hook in hooks.items() if name != "end_hook"}
    return dict(own, start_hook=start_hook) if "start_hook" in own else own


def follow_the_plan(job: Json) -> None:
    """Each dependency is the module that ebb chose, and one that ebb left out is filtered."""
    with open(job["recipe"], encoding="utf-8") as file:
        text = file.read()

    def planned(dependency: Json) -> Optional[Json]:
        named = [one for one in job["dependencies"] if one["name"] == dependency["name"]]
        exact = [one for one in named if one["version"] == dependency["version"]]
        exact = [one for one in exact if one["install"].endswith(dependency.get("versionsuffix") or "")]
        return min(exact or named, key=lambda one: len(one["install"]), default=None)  # type: ignore

    def name(real: Callable[..., str], naming: Any, subject: Any, *args: Any, **kwargs: Any) -> str:
        if isinstance(subject, easyconfig.EasyConfig):
            found = job if subject["name"] == job["name"] else None
        else:
            found = None if subject.get("external_module") else planned(subject)
        return found["module"] if found else real(naming, subject, *args, **kwargs)

    def is_filtered(_: Any, recipe: Any, dependency: Json, *__: Any) -> bool:
        if recipe.rawtxt != text:
            return False
        if dependency["external_module"]:
            return "%(" not in dependency["full_mod_name"] and dependency["full_mod_name"] not in job["externals"]
        return "%(" not in dependency["name"] and not planned(dependency)

    wrap(easyconfig.ActiveMNS, "det_full_module_name", name)
    wrap(easyconfig.ActiveMNS, "det_short_module_name", name)
    wrap(easyconfig.EasyConfig, "dep_is_filtered", is_filtered)
    easyconfig.robot_find_subtoolchain_for_dep = lambda *_, **__: None
    names = {one["module"]: one["name"] for one in job["dependencies"] + [job]}
    easyconfig.ActiveMNS.is_short_modname_for = lambda _, module, software: (
        names.get(module) == software or software.lower() in module.lower().split("/")
    )


def keep_wrappers_first(folder: str) -> None:
    """Puts ebb's compiler wrappers in front of each module that is loaded, and behind EasyBuild's own wrappers."""
    wanted = [folder]

    def put_first(real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        result = real(*args, **kwargs)
        entries = [entry for entry in os.environ["PATH"].split(":") if entry != folder]
        own = [entry for entry in entries if "/rpath_wrappers/" in entry]
        os.environ["PATH"] = ":".join(own + wanted + [entry for entry in entries if entry not in own])
        # Given a compiler by its bare name, CMake looks in these prefixes before it looks on PATH.
        listed = os.environ.get("CMAKE_PREFIX_PATH", "").split(":")
        prefixes = [entry for entry in listed if entry not in ["", folder, *own]]
        if prefixes:
            os.environ["CMAKE_PREFIX_PATH"] = ":".join(own + wanted + prefixes)
        return result

    def choose(real: Callable[..., Any], block: Any, *args: Any, **kwargs: Any) -> Any:
        if WITHOUT_WRAPPERS & {kind.__name__ for kind in type(block).__mro__}:
            wanted.clear()
        return put_first(real, block, *args, **kwargs)

    wrap(easyblock.EasyBlock, "__init__", choose)
    for tool in (modules.ModulesTool, modules.Lmod):
        if "load" in vars(tool):
            wrap(tool, "load", put_first)


def hide_cpu_features(lacking: List[str]) -> None:
    """Some easyblocks choose their options by what this machine's CPU can do."""

    def read(real: Callable[..., Any], path: str, *args: Any, **kwargs: Any) -> Any:
        text = real(path, *args, **kwargs)
        if path != systemtools.PROC_CPUINFO_FP:
            return text
        return re.sub(r" (\w+)(?= |$)", lambda word: "" if word.group(1) in lacking else word.group(), text, flags=re.M)

    wrap(systemtools, "read_file", read)


def note_steps_and_checks(report: Json) -> None:
    sanity = report["sanity"]

    def run_step(real: Callable[..., Any], block: Any, step: str, *args: Any) -> Any:
        report["step"] = step
        return real(block, step, *args)

    def run_all_steps(real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        try:
            return real(*args, **kwargs)
        except Exception as error:
            report["error"] = getattr(error, "msg", None) or f"{type(error).__name__}: {error}"
            raise

    def skip_extensions(real: Callable[..., Any], block: Any) -> None:
        real(block)
        report["extensions"] = [one.name for one in block.ext_instances]

    def checks(real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        paths, kinds, commands = real(*args, **kwargs)
        if report["step"] == "sanitycheck":
            for kind in ("files", "dirs"):
                sanity[kind] += [[entry] if isinstance(entry, str) else list(entry) for entry in paths[kind]]
            sanity["commands"] += [command for command in commands if command not in sanity["commands"]]
        return paths, kinds, commands

    def imports(real: Callable[..., Any], *args: Any) -> Any:
        commands = real(*args)
        if report["step"] == "sanitycheck":
            name = args[1]["name"] if isinstance(args[1], dict) else args[1].name
            pairs = commands if isinstance(commands, list) else [commands]
            sanity["imports"] += [{"name": name, "command": command, "stdin": stdin} for command, stdin in pairs]
        return commands

    wrap(easyblock.EasyBlock, "run_step", run_step)
    wrap(easyblock.EasyBlock, "run_all_steps", run_all_steps)
    wrap(easyblock.EasyBlock, "skip_extensions", skip_extensions)
    wrap(easyblock.EasyBlock, "_sanity_check_step_common", checks)
    # The second is its name before EasyBuild 5.2.
    names = ("construct_exts_filter_cmds", "resolve_exts_filter_template")
    wrap(extension, next(name for name in names if hasattr(extension, name)), imports)
