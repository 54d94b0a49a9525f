"""Usage: run.py prepare|easybuild|ebb|compare STATE OUR_TREE [PATTERN]

One stage of the conformance check, for the recipes in recipes.txt whose names match. Each stage skips what it has done.
"""

import functools
import graphlib
import hashlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

import compare
from recipes import Recipe

STAGE, STATE, OURS = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
THEIRS, SOURCES, STAND_INS = STATE / "by-easybuild", STATE / "sources", STATE / "stand-ins"
UNOPTIMISING = STAND_INS / "unoptimising"
UPSTREAM, HERE = Path(os.environ["UPSTREAM"]), Path(__file__).parent
# What the machine's own packages stand for.
FILTERED = (
    "binutils,CMake,Autotools,Autoconf,Automake,libtool,pkgconf,pkg-config,M4,make,Bison,flex,gettext,help2man,groff,"
    "makeinfo,texinfo,patchelf,git,UnZip,Zip,gzip,wget,zlib,bzip2,XZ,ncurses,libreadline,OpenSSL,cURL,expat,libxml2,"
    "SQLite,libffi,libpng,libjpeg-turbo,GMP,PostgreSQL,MariaDB,HTSlib,PCRE,libidn2,JAGS,XML-LibXML,DB_File"
)
LISTS = ("debian", "filter", "keep", "only", "theirs", "without")
LET_MPI_START = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_plm_rsh_agent": "false"}
SECONDS_FOR_ONE = 3600
AT_ONCE = int(os.environ.get("TEST_JOBS", os.cpu_count()))


class Entry:
    """A recipe in recipes.txt, with options for both tools and lines for its end. That file explains our own words."""

    def __init__(self, text):
        line, _, indented = text.partition("\n")
        self.file, *words = shlex.split(line)
        own = dict(word.split("=", 1) for word in words if not word.startswith("-"))
        lists = {name: own[name].split(",") if name in own else [] for name in LISTS}
        self.debian, self.their_options, self.repacked = lists["debian"], lists["theirs"], own.get("repacked")
        self.optimised = own.get("optimised") != "no"
        self.options = [word for word in words if word.startswith("-")]
        filtered = [name for name in FILTERED.split(",") + lists["filter"] if name not in lists["keep"]]
        self.options.append("--filter-deps=" + ",".join(filtered))
        if self.debian or self.repacked:
            self.options.append("--ignore-checksums")
        if "on" in own:
            self.options += [f"--try-toolchain=GCC,{own['on']}", "--disable-map-toolchains"]
        self.path = next(UPSTREAM.glob(f"{self.file[0].lower()}/*/{self.file}"))
        if lists["only"]:
            self.path = excerpt(self.path, lists["only"])
        if lists["without"]:
            self.path = changed(self.path, f"exts_list = [x for x in exts_list if x[0] not in {lists['without']!r}]")
        if self.repacked:
            self.path = changed(self.path, f"sources, checksums = [{self.repacked!r}], []")
        if indented.strip():
            self.path = changed(self.path, textwrap.dedent(indented))

    @functools.cached_property
    def facts(self):
        note, given = STATE / "facts" / f"{self.file}.json", [self.path.read_text(), *self.options]
        if not note.exists() or json.loads(note.read_text()).get("given") != given:
            note.parent.mkdir(exist_ok=True)
            note.write_text(json.dumps(inspect(self.path, *self.options)[0] | {"given": given}))
        return json.loads(note.read_text())

    def needs(self):
        toolchain = self.facts["toolchain"]
        own = [] if toolchain["name"] == "system" else ["{name}/{version}".format(**toolchain)]
        return own + self.facts["dependencies"] + self.facts["build_dependencies"]

    def is_in(self, tree):
        return (tree / "modules/all" / f"{self.facts['module']}.lua").exists()


def changed(path, more):
    text = f"{path.read_text()}\n{more}\n"
    # Each text has its own file, so that one stage cannot change what another is reading.
    copy = STATE / "excerpts" / hashlib.sha256(text.encode()).hexdigest()[:12] / path.name
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)
    return copy


def excerpt(path, names):
    """The same recipe with only some of its parts, and without the dependencies and checks that are for the others."""
    recipe = Recipe(path)
    key = "components" if recipe.components else "exts_list"
    tools = [one for one in recipe.values.get("builddependencies", []) if one[0] in ("Meson", "Ninja")]
    return changed(path, f"""{key} = [local_part for local_part in {key} if local_part[0] in {names!r}]
dependencies = [local_one for local_one in dependencies if local_one[0] in ['R', 'Perl']]
builddependencies = {tools!r}
sanity_check_paths = {{'files': [], 'dirs': ['.']}}
sanity_check_commands = []""")


def inspect(*arguments):
    command = [os.environ["EBB"], "--inspect", f"--robot-paths={UPSTREAM}", *arguments]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]


def prepare(entries):
    import sources
    from stand_ins import StandIns, write_unoptimising_compilers

    @functools.cache
    def facts(module):
        name, version = module.split("/")
        folder = UPSTREAM / name[0].lower() / name
        # --try-toolchain asks for modules that upstream has only on a larger toolchain.
        elsewhere = sorted(folder.glob(f"{name}-{version.split('-GCC')[0]}-*.eb"))
        return inspect(next(path for path in [folder / f"{name}-{version}.eb", *elsewhere] if path.exists()))[0]

    write_unoptimising_compilers(UNOPTIMISING)
    stand_ins, listed = StandIns(STAND_INS, facts), {entry.facts["module"] for entry in ENTRIES}
    for entry in entries:
        if entry.repacked:
            sources.repack(entry.repacked, SOURCES)
        if missing := sources.fetch(Recipe(entry.path), SOURCES, entry.debian):
            print(f"{entry.file}: nobody serves {', '.join(missing)}", flush=True)
            continue
        for module in set(entry.needs()) - listed:
            stand_ins.need(module)


def build(entries, tree, command):
    (tree / "logs").mkdir(parents=True, exist_ok=True)
    passed = {name: value for name, value in os.environ.items() if name.startswith(("EASYBUILD_", "EB_", "LMOD_CMD", "GIT_CEILING_"))}
    env = passed | {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": str(STATE / "home"), "USER": "someone"}
    # The sanity checks of EasyBuild leave it to the user to let Open MPI start.
    env |= LET_MPI_START
    env["MODULEPATH"] = f"{tree}/modules/all:{STAND_INS}/modules"
    common = [f"--prefix={tree}", f"--sourcepath={SOURCES}", f"--robot-paths={UPSTREAM}", "--optarch=-march=nehalem", "--ignore-osdeps"]

    def build_one(entry):
        log = tree / "logs" / f"{entry.file}.log"
        # EasyBuild's failures are remembered too; remove the log to try again.
        if entry.is_in(tree) or (log.exists() if tree == THEIRS else not entry.is_in(THEIRS)):
            return
        start, draft = time.monotonic(), log.with_suffix(".part")
        with draft.open("w") as output:
            arguments = [*command, entry.path, *common, *entry.options, *(entry.their_options if tree == THEIRS else [])]
            own = env if entry.optimised else env | {"PATH": f"{UNOPTIMISING}:{env['PATH']}"}
            process = subprocess.Popen(arguments, env=own, cwd=env["HOME"], stdout=output, stderr=output, process_group=0)
            try:
                process.wait(SECONDS_FOR_ONE)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGTERM)
                process.wait()
        draft.rename(log)
        outcome = "built" if entry.is_in(tree) else f"failed; see {log}"
        print(f"{entry.file}: {outcome} ({time.monotonic() - start:.0f} s)", flush=True)

    each_after_its_needs(entries, build_one)


def each_after_its_needs(entries, action):
    by_module = {entry.facts["module"]: entry for entry in entries}
    order = graphlib.TopologicalSorter({entry: [by_module[one] for one in entry.needs() if one in by_module] for entry in entries})
    order.prepare()
    ready, running = [], {}
    with ThreadPoolExecutor(AT_ONCE) as pool:
        while order.is_active():
            ready = sorted([*ready, *order.get_ready()], key=entries.index)
            while ready and len(running) < AT_ONCE:
                entry = ready.pop(0)
                running[pool.submit(action, entry)] = entry
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                order.done(running.pop(future))


def failures_in_use(entry):
    """Runs the script in uses/ that is named as the recipe starts, if there is one, on ebb's install."""
    script = next((one for one in (HERE / "uses").glob("*.sh") if entry.file.startswith(f"{one.stem}-")), None)
    if not script:
        return []
    settings = shlex.join(f"{name}={value}" for name, value in LET_MPI_START.items())
    with tempfile.TemporaryDirectory() as folder:
        command = f"HOME=$PWD {settings} timeout 300 bash -e {shlex.quote(str(script))}"
        done = compare.with_module(OURS, entry.facts["module"], STAND_INS / "modules", command, folder)
    return [f"uses/{script.name} fails: {done.stdout}{done.stderr}"] if done.returncode else []


def judge(entries):
    built, same = [entry for entry in entries if entry.is_in(THEIRS)], []
    for entry in built:
        module, verdict = entry.facts["module"], OURS / "same" / entry.file
        if not verdict.exists():
            found = compare.differences(THEIRS, OURS, module, STAND_INS / "modules") if entry.is_in(OURS) else ["- everything"]
            if compare.report(module, found or failures_in_use(entry)):
                continue
            verdict.parent.mkdir(exist_ok=True)
            verdict.touch()
        same.append(entry)
    modules = {entry.facts["module"] for entry in same}
    kinds = {
        "": lambda entry, recipe: True,
        " with extensions or components": lambda entry, recipe: recipe.extensions or recipe.components,
        " with patches": lambda entry, recipe: recipe.has_patches(),
        " on others of them": lambda entry, recipe: modules.intersection(entry.needs()),
        **{f" of {name}": lambda entry, recipe, name=name: name in recipe.languages() for name in ("R", "Perl", "Cargo")},
    }
    recipes = [(entry, Recipe(entry.path)) for entry in same]
    for words, counts in kinds.items():
        print(f"{len({recipe.name for entry, recipe in recipes if counts(entry, recipe)})} packages{words} are the same")
    print(f"EasyBuild built {len(built)} of {len(entries)} recipes, and {len(built) - len(same)} of those differ")
    sys.exit(len(same) != len(entries))


(STATE / "home").mkdir(parents=True, exist_ok=True)
LISTED = re.sub(r"(?m)^ *#.*\n", "", (HERE / "recipes.txt").read_text()).strip()
ENTRIES = [Entry(text) for text in re.split(r"\n(?=\S)", LISTED)]
chosen = [entry for entry in ENTRIES if re.search("".join(sys.argv[4:]), entry.file)]
if STAGE == "prepare":
    prepare(chosen)
elif STAGE == "easybuild":
    build(chosen, THEIRS, [os.environ["EB"]])
elif STAGE == "ebb":
    build(chosen, OURS, [os.environ["EBB"], "--offline", "--disable-emulation"])
else:
    judge(chosen)
