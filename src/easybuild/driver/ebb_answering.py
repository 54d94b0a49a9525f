"""Answers ebb's questions while it plans: one line of JSON in, one out."""

import copy
import importlib
import inspect
import json
import os
import pkgutil
import re
import shutil
import sys
from typing import Any, Callable, Dict, Iterator, List

import easybuild.easyblocks.generic
from easybuild.framework.easyblock import EasyBlock
from easybuild.framework.easyconfig import CUSTOM, easyconfig
from easybuild.framework.easyconfig.default import DEFAULT_CONFIG
from easybuild.framework.easyconfig.parser import EasyConfigParser
from easybuild.tools import config, hooks, version
from easybuild.tools.build_log import EasyBuildError
from easybuild.tools.module_naming_scheme.utilities import avail_module_naming_schemes
from easybuild.tools.toolchain.utilities import search_toolchain
from ebb_building import hide_cpu_features
from ebb_watching import Watch, file_hash, is_sites

Json = Dict[str, Any]

MARK = "\x1eebb "
FILE_PARAMETERS = ("sources", "source_urls", "patches", "checksums")
READS_VARIABLE = re.compile(
    r"""(?:getenv\(|environ\[|environ\.get\()\s*['"](\w+)['"]|['"](\w+)['"]\s+(?:not\s+)?in\s+(?:os\.)?environ"""
)
# A file that works out the name of a variable may mean any of its words in capitals.
READS_ANY_VARIABLE = re.compile(r"""(?:getenv\(|environ\[|environ\.get\()\s*(?!['"]\w+['"]\s*[],)])""")
CAPITALS = re.compile(r"""['"]([A-Z][A-Z0-9_]+)['"]""")


class HookRan(BaseException):
    """Ends the reading of a recipe. What follows the hook is slow, and is ebb's to do."""


def serve(request: Json) -> None:
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    watch = Watch()
    oracle = Oracle(request, watch)
    for line in sys.stdin.buffer:
        question = json.loads(line.decode())
        try:
            answer = {"answer": getattr(oracle, question.pop("ask"))(**question)}
        except EasyBuildError as error:
            answer = {"error": error.msg}
        except (Exception, SystemExit) as error:
            answer = {"error": describe(error)}
        answers.write("\n" + MARK + json.dumps(dict(answer, read=watch.take())) + "\n")
        answers.flush()
    shutil.rmtree(request["scratch"], ignore_errors=True)
    os._exit(0)


def describe(error: BaseException) -> str:
    place, trace = "", error.__traceback__
    while trace:
        if is_sites(trace.tb_frame.f_code.co_filename):
            place = f"{os.path.realpath(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}: "
        trace = trace.tb_next
    return f"{place}{type(error).__name__}: {error}"


def plain(value: Any) -> Any:
    """The value in the types that a recipe can spell."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, set)):
        return [plain(item) for item in value]
    if isinstance(value, tuple):
        return tuple(plain(item) for item in value)
    return value if value is None or isinstance(value, (bool, int, float)) else str(value)


def assignments(values: Json) -> str:
    return "".join(f"{name} = {value!r}\n" for name, value in sorted(values.items()))


def parameters(recipe: Any) -> Json:
    values = {name: plain(entry[0]) for name, entry in recipe._config.items()}
    if values["multi_deps"]:
        # EasyBuild has made a list for each build of them, with the multi_deps in front.
        values["builddependencies"] = values["builddependencies"][0][len(values["multi_deps"]) :]
    for old in ("parallel", "_parallelLegacy"):
        values["maxparallel"] = values.pop(old, None) or values["maxparallel"]
    return values


def files_of(kind: type) -> List[str]:
    """The site's files that define a class and its ancestors."""
    modules = (sys.modules.get(ancestor.__module__) for ancestor in kind.__mro__)
    files = (getattr(module, "__file__", "") for module in modules)
    return sorted({os.path.realpath(file) for file in files if is_sites(file)})


def easyblock_classes() -> Iterator[type]:
    for package in (easybuild.easyblocks.generic, easybuild.easyblocks):
        for _, name, is_package in pkgutil.iter_modules(package.__path__):
            try:
                module = None if is_package else importlib.import_module(f"{package.__name__}.{name}")
            except (ImportError, EasyBuildError):
                continue
            for _, kind in inspect.getmembers(module, inspect.isclass):
                if issubclass(kind, EasyBlock) and kind.__module__ == getattr(module, "__name__", ""):
                    yield kind


def family(toolchain: Any) -> Json:
    """As an entry of easyblocks/toolchains/families.lua."""
    below = toolchain.SUBTOOLCHAIN if isinstance(toolchain.SUBTOOLCHAIN, list) else [toolchain.SUBTOOLCHAIN]
    kinds = {"compilers": "COMPILER", "mpi": "MPI", "blas": "BLAS", "lapack": "LAPACK", "fft": "FFT"}
    parts = {key: getattr(toolchain, f"{kind}_MODULE_NAME", None) or [] for key, kind in kinds.items()}
    return dict(
        parts,
        name=toolchain.NAME,
        below=[one for one in below if one not in (None, "system", "dummy")],
        optional=bool(getattr(toolchain, "OPTIONAL", False)),
        single=[module for part in parts.values() for module in part] == [toolchain.NAME],
    )


class Oracle:
    """Each public method answers the question of its name."""

    def __init__(self, request: Json, watch: Watch) -> None:
        self._request, self._watch = request, watch
        self._read_on_loading: List[str] = []
        self._has_started = False
        self._lacking: List[str] = []
        self._optarch = config.build_option("optarch")
        hide_cpu_features(self._lacking)

    def _stand_at(self, place: Json) -> None:
        """Makes the site's code see the tree and the CPU that the question is about."""
        config.ConfigurationVariables()._FrozenDict__dict.update(place["folders"])
        config.update_build_option("optarch", self._optarch or place["optarch"])
        self._lacking[:] = place["lacking_features"]

    def run_hook(self, name: str, place: Json) -> None:
        self._stand_at(place)
        loaded = self._hooks()
        if name != "start_hook":
            loaded[name]()

    def _hooks(self, starts: bool = True) -> Dict[str, Callable[..., Any]]:
        known = len(self._watch.variables)
        loaded: Dict[str, Callable[..., Any]] = hooks.load_hooks(self._request["hooks"])
        if starts and not self._has_started and "start_hook" in loaded:
            self._has_started = True
            loaded["start_hook"]()
        self._read_on_loading += self._watch.variables[known:]
        self._watch.variables += self._read_on_loading
        return loaded

    def _file(self, path: str, text: str) -> str:
        """A file with this text, and if possible the recipe's own, since hooks look at its path."""
        if os.path.isfile(path) and path.endswith(".eb"):
            with open(path, "rb") as own:
                if own.read() == text.encode():
                    return path
        written = os.path.join(self._request["scratch"], os.path.splitext(os.path.basename(path))[0] + ".eb")
        with open(written, "w", encoding="utf-8") as file:
            file.write(text)
        return written

    def site(self) -> Json:
        names = sorted(self._hooks(starts=False))
        has_easyblocks = self._request["has_easyblocks"] or any(map(is_sites, self._easyblock_files()))
        easyblocks = {kind.__name__: files_of(kind) for kind in (easyblock_classes() if has_easyblocks else [])}
        toolchains = [toolchain for toolchain in search_toolchain("")[1] if toolchain.NAME not in (None, "system")]
        schemes = {name: files_of(kind) for name, kind in avail_module_naming_schemes().items()}
        loaded = [getattr(module, "__file__", "") for module in list(sys.modules.values())]
        files = {os.path.realpath(file) for file in loaded + [self._request["hooks"]] if is_sites(file)}
        variables, words = set(self._read_on_loading), set()
        for path in files:
            with open(path, encoding="utf-8", errors="replace") as file:
                code = file.read()
            variables.update("".join(found) for found in READS_VARIABLE.findall(code))
            words.update(CAPITALS.findall(code) if READS_ANY_VARIABLE.search(code) else [])
        self._watch.files += [version.__file__, easybuild.easyblocks.__file__, *files]
        return {
            "version": str(version.VERSION),
            "hooks": names,
            "files": {path: file_hash(path) for path in files},
            "easyblocks": {name: own for name, own in easyblocks.items() if own},
            "toolchains": {toolchain.NAME: files_of(toolchain) for toolchain in toolchains},
            "families": [family(toolchain) for toolchain in toolchains],
            "schemes": schemes,
            "variables": sorted(variables),
            "possible_variables": sorted(words - variables),
        }

    @staticmethod
    def _easyblock_files() -> List[str]:
        """A site may also put its easyblocks on PYTHONPATH."""
        return [os.path.join(folder, "any.py") for folder in easybuild.easyblocks.__path__]

    def parse_hook(self, path: str, text: str, place: Json) -> str:
        """What the site's parse_hook changes, as assignments."""
        self._stand_at(place)
        loaded, changed = self._hooks(), {}
        hook = loaded["parse_hook"]

        def noting(recipe: Any, *args: Any, **kwargs: Any) -> None:
            before = parameters(recipe)
            # The hook may have EasyBuild read other recipes.
            loaded["parse_hook"] = hook
            hook(recipe, *args, **kwargs)
            changed.update({name: new for name, new in parameters(recipe).items() if before.get(name) != new})
            raise HookRan

        file = self._file(path, text)
        loaded["parse_hook"] = noting
        try:
            easyconfig.EasyConfig(file, extra_options=self._own_parameters(text), validate=False)
        except HookRan:
            pass
        finally:
            loaded["parse_hook"] = hook
        return assignments(changed)

    @staticmethod
    def _own_parameters(text: str) -> Json:
        """Those of the recipe's easyblock, and any other that it sets, since ebb may have what EasyBuild lacks."""
        given = EasyConfigParser(rawcontent=text).get_config_dict(validate=False)
        try:
            own = easyconfig.get_easyblock_class(given.get("easyblock"), name=given.get("name")).extra_options()
        except EasyBuildError:
            own = {}
        others = [name for name in given if name not in DEFAULT_CONFIG and not easyconfig.is_local_var_name(name)]
        return dict({name: [None, name, CUSTOM] for name in others}, **own)

    def files(self, path: str, text: str, place: Json, is_hooked: bool) -> str:
        """The recipe's files as assignments, if its easyblock or the site's pre_fetch_hook adds or changes any."""
        self._stand_at(place)
        loaded = self._hooks()
        given = EasyConfigParser(rawcontent=text).get_config_dict(validate=False)
        kind = easyconfig.get_easyblock_class(given.get("easyblock"), name=given.get("name"))
        find = easyconfig.robot_find_subtoolchain_for_dep
        easyconfig.robot_find_subtoolchain_for_dep = lambda *_, **__: None

        def spelt(values: Any) -> Json:
            with values.disable_templating():
                raw = {name: copy.deepcopy(values[name]) for name in FILE_PARAMETERS}
            return plain(easyconfig.resolve_template(raw, values.template_values, expect_resolved=False))  # type: ignore

        try:
            recipe = easyconfig.EasyConfig(self._file(path, text), validate=False, local_var_naming_check="log")
            before = spelt(recipe)
            block = kind(recipe)
        except Exception:
            # An easyblock that refuses the recipe will say so when that is to be built.
            return ""
        finally:
            easyconfig.robot_find_subtoolchain_for_dep = find
        try:
            if is_hooked:
                loaded["pre_fetch_hook"](block)
        finally:
            block.close_log()
        return assignments({name: new for name, new in spelt(block.cfg).items() if before[name] != new})

    def names(self, scheme: str, folders: List[str], path: str = "", text: str = "", dependency: Any = None) -> Json:
        """Where a scheme puts the module of a recipe, or of a dependency that has none."""
        self._hooks()
        naming = easyconfig.ActiveMNS()
        naming.mns = avail_module_naming_schemes()[scheme]()
        config.update_build_option("robot_path", folders)
        subject = dependency
        if not dependency:
            subject = easyconfig.EasyConfig(self._file(path, text), validate=False, local_var_naming_check="log")
        short = naming.det_short_module_name(subject, force_visible=True)
        full = naming.det_full_module_name(subject, force_visible=True)
        subdir = full[: -len(short)].strip("/") if full.endswith(short) else naming.det_module_subdir(subject)
        return {
            "short": short,
            "subdir": subdir,
            "opens": [] if dependency else naming.det_modpath_extensions(subject),
            "tops": [] if dependency else naming.det_init_modulepaths(subject),
        }
