"""Usage: compare.py FOLDER < output of `ebb -x --json`

Compares each rehearsal with EasyBuild's record in FOLDER, and fails on any difference that known.py does not explain.
"""

import collections
import functools
import json
import os
import re
import sys
from pathlib import Path

from known import KNOWN, NOT_COMPARED, ONLY_OURS, ONLY_THEIRS


@functools.lru_cache(maxsize=10_000)
def plain(text, side):
    """`text` without what depends on where the tool builds."""
    for pattern, replacement in side:
        text = re.sub(pattern, replacement, text)
    text = re.sub(r"(BUILD\S*?)/\.?(?=\s|$)|(INSTALL)/(?=\s|$)", lambda found: found[1] or found[2], text)
    text = re.sub(r"/\S*/sources/\w/[^/]+/(extensions/)?", "SOURCES/", text)
    return " ".join(text.split())


def root_variable(found):
    return "$EBROOT" + found[1].replace("+", "plus").replace("-", "min").replace(".", "").upper()


def their_places(record):
    builddir = [(re.escape(record["builddir"]), "BUILD")] if record["builddir"] != record["installdir"] else []
    temporary = (r"/tmp/eb-\w+/__ROOT__", ""), (r"/tmp/eb-\w+/tmp\w+", "TEMP")
    return (re.escape(record["installdir"]), "INSTALL"), *builddir, *temporary


def our_places(rehearsal):
    prefix = re.escape(rehearsal["installdir"].split("/software/")[0])
    build = prefix + "/build/[^/]+"
    return (
        (re.escape(rehearsal["installdir"]), "INSTALL"),
        (build + r"/extensions/\d+-([^/\s]+)", lambda found: "BUILD/" + re.sub(r"\W", "", found[1], flags=re.A)),
        (build + "/source", "BUILD"),
        (prefix + r"/software/([^/]+)/[^/\s:'\";]+", root_variable),
    )


def words(command):
    """Its words, less the quotes that make no difference."""
    command = re.sub(r"(?<![\w$])(python3?|[^\s'\"=]*/bin/python3?)(?=\s)", "python", command)
    return [re.sub(r"""['"]([\w$./:+=,@\[\] -]*)['"]""", r"\1", word) for word in command.split()]


def by_part(commands, places, only_here):
    parts = collections.defaultdict(list)
    for one in commands:
        command = " ".join(words(plain(one["command"], places)))
        if not any(re.search(pattern, command) for pattern in only_here):
            compared = [pair for pair in one["environment"].items() if not NOT_COMPARED.fullmatch(pair[0])]
            environment = {name: plain(value, places) for name, value in compared}
            parts[one["part"]].append((command, os.path.normpath(plain(one["folder"], places)), environment))
    return parts


def our_commands(rehearsal):
    for step in rehearsal["steps"]:
        for action in step["actions"]:
            if "command" in action and step["step"] not in ("extract", "prefetch"):
                part = step["part"] and re.sub(r"( \S+)? \(\d+/\d+\)$", "", step["part"])
                yield action | {"part": part}


def command_differences(theirs, ours, exported):
    def programs(commands):
        return " | ".join(command[:70] for command, *_ in commands)

    for part in dict.fromkeys([*theirs, *ours]):
        if len(theirs[part]) != len(ours[part]):
            yield "count", f"{len(theirs[part])} commands for {len(ours[part])}", f"{programs(theirs[part])} FOR {programs(ours[part])}"
            continue
        for (one, folder, env), (other, our_folder, our_env) in zip(theirs[part], ours[part]):
            yield from sets("word", collections.Counter(one.split()), collections.Counter(other.split()), f"{one} FOR {other}")
            if folder != our_folder:
                yield "folder", f"{folder} for {our_folder}", one
            # EasyBuild loads the unfinished module for the extensions too, but not in a dry run.
            names = env.keys() | (our_env.keys() - exported)
            for name in (name for name in names if env.get(name) != our_env.get(name)):
                values = (set(re.split("[ :]", each.get(name, ""))) - {""} for each in (env, our_env))
                yield from sets(f"variable {name}", *values, f"{env.get(name)} FOR {our_env.get(name)}")


def sets(kind, theirs, ours, context=""):
    yield from ((kind, f"-{item}", context) for item in theirs - ours)
    yield from ((kind, f"+{item}", context) for item in ours - theirs)


def check_differences(theirs, ours, places):
    def entries(checks, kind, side):
        return {" or ".join(plain(path, side) for path in paths) for paths in checks.get(kind, [])}

    for kind in ("files", "dirs"):
        yield from sets(f"check {kind}", entries(theirs, kind, places[0]), entries(ours, kind, places[1]))
    texts = (theirs.get("commands", []), [one["command"] for one in ours.get("commands", [])])
    yield from sets("check command", *({" ".join(words(plain(text, side))) for text in each} for each, side in zip(texts, places)))


def statements(module, places):
    """What a module in Lua does, a line for each call."""
    text = re.sub(r"help\(\[=*\[.*?\]=*\]\)|whatis\((\[=*\[.*?\]=*\]|.*?\"\))\)?", "", module, flags=re.S)
    text = re.sub(r'pathJoin\(root, (.*?)\)', lambda found: '"INSTALL/' + "/".join(re.findall(r'"(.*?)"', found[1])) + '"', text)
    text = re.sub(r'\(os.getenv\((".*?")\) or ".*?"\)', r"os.getenv(\1)", text)
    text = re.sub(r"(?<=, )root\b", '"INSTALL"', text.replace('root .. "', '"INSTALL'))
    calls = re.findall(r"^\s*((?:setenv|pushenv|prepend_path|append_path|depends_on|conflict|set_alias|load)\(.*\))", text, re.M)
    return {re.sub(r'/\.?"', '"', plain(call, places)).replace("\\\"", "'").replace('"', "").replace("'", "") for call in calls}


def differences(record, rehearsal):
    places = their_places(record), our_places(rehearsal)
    for error in record["errors"]:
        yield "their error", plain(error["message"], places[0]), f"{error['step']} step"
    if rehearsal["error"]:
        yield "our error", rehearsal["error"], ""
        return
    theirs = by_part([one for one in record["commands"] if one["step"] not in ("fetch", "extract", "sanitycheck")], places[0], ONLY_THEIRS)
    module = rehearsal["module_file"]["text"]
    exported = set(re.findall(r'(?:env|_path)\("(\w+)"', module))
    yield from command_differences(theirs, by_part(our_commands(rehearsal), places[1], ONLY_OURS), exported)
    yield from check_differences(record.get("checks", {}), rehearsal["checks"] or {}, places)
    yield from sets("module", statements(record.get("module", ""), places[0]), statements(module, places[1]))


def main():
    found, count = collections.defaultdict(dict), 0
    known = re.compile("|".join(f"(?:{pattern})" for patterns in KNOWN.values() for pattern in patterns), re.S)
    for rehearsal in map(json.loads, sys.stdin):
        name, count = Path(rehearsal["recipe"]).name, count + 1
        record = json.loads(Path(sys.argv[1], f"{name}.json").read_text())
        if "builddir" not in record:
            found["their error", record["errors"][0]["message"]][name] = ""
            continue
        for kind, item, context in differences(record, rehearsal):
            if not known.match(f"{kind}: {item} IN {context} OF {name}"):
                alike = "" if kind.startswith(("variable", "folder")) else re.sub(r"\d[\d.]*", "N", item)[:40]
                found[kind, alike].setdefault(name, f"{item} IN {context}")
    for (kind, item), examples in sorted(found.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        name, context = next(iter(examples.items()))
        print(f"{len(examples)} {kind}: {item}\n    {name}: {str(context)[:400]}")
    differing = {name for examples in found.values() for name in examples}
    print(f"{count - len(differing)} of {count} rehearsals are EasyBuild's but for the known differences")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
