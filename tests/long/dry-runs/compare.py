"""Usage: compare.py FOLDER CHOSEN PATTERN < output of `ebb -x --json`

Compares each rehearsal with EasyBuild's record in FOLDER, and fails on any difference that neither known.py nor the
case of one of its easyblocks explains. CHOSEN lists all recipes of the easyblocks that match PATTERN.
"""

import collections
import functools
import json
import os
import re
import shlex
import sys
from pathlib import Path

import cases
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


@functools.cache
def settings(command):
    """Counts its words. A value of several words counts once for each, and CMake's spellings of a switch are one."""
    try:
        found = shlex.split(command)
    except ValueError:
        found = command.split()
    counted = collections.Counter()
    for word in re.sub(r"(^|\0)-D\0", r"\1-D", "\0".join(found)).split("\0"):
        word = re.sub(r"^(-D[\w-]+):[A-Z]+=", r"\1=", word)
        word = re.sub(r"(?i)^(-D[\w-]+=)(?:(on|true|yes|1)|off|false|no|0)$", lambda switch: switch[1] + ("ON" if switch[2] else "OFF"), word)
        name, value = re.fullmatch(r"([\w-]+=|)(.*)", word, re.S).groups()
        counted.update(name + piece for piece in value.split() or [""])
    return counted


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


def paired(theirs, ours):
    """Pairs the commands in their order, so that they share the most words. One without a partner has None."""
    if len(theirs) == len(ours):
        return list(zip(theirs, ours))

    @functools.cache
    def best(left, right):
        if left == len(theirs) or right == len(ours):
            return 0, [(one, None) for one in theirs[left:]] + [(None, other) for other in ours[right:]]
        one, other = set(settings(theirs[left][0])), set(settings(ours[right][0]))
        ways = [(len(one & other) / len(one | other) - 0.01, 1, 1), (0, 1, 0), (0, 0, 1)]
        gain, down, across = max(ways, key=lambda way: way[0] + best(left + way[1], right + way[2])[0])
        score, rest = best(left + down, right + across)
        return gain + score, [(theirs[left] if down else None, ours[right] if across else None), *rest]

    return best(0, 0)[1]


def command_differences(theirs, ours, exported):
    for part in dict.fromkeys([*theirs, *ours]):
        for pair in paired(theirs[part], ours[part]):
            if None in pair:
                yield "command", f"-{pair[0][0]}" if pair[0] else f"+{pair[1][0]}", part or "the main package"
                continue
            (one, folder, env), (other, our_folder, our_env) = pair
            yield from sets("word", settings(one), settings(other), f"{one} FOR {other}")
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


def report(found):
    """Shows each kind of difference once, in the first recipe that has it, with the number of those that do."""
    places = collections.defaultdict(list)
    for (kind, _), examples in found.items():
        name, (item, context) = min(examples.items())
        places[name, kind, context].append(f"{item[:500]} ({len(examples)})")
    for (name, kind, context), items in sorted(places.items()):
        print(f"{name}: {kind}: {'  '.join(sorted(items))}" + (f"\n    IN {context[:1500]}" if context else ""))


def main():
    found, count, chosen = collections.defaultdict(dict), 0, cases.read_chosen(sys.argv[2])
    known = re.compile("|".join(f"(?:{pattern})" for patterns in KNOWN.values() for pattern in patterns), re.S)
    own = {name: [re.compile(pattern, re.S) for each in case.known.values() for pattern in each] for name, case in cases.load().items()}
    unused = {(name, pattern) for name, patterns in own.items() if re.fullmatch(sys.argv[3], name) for pattern in patterns}
    for rehearsal in map(json.loads, sys.stdin):
        name, count = Path(rehearsal["recipe"]).name, count + 1
        record = json.loads(Path(sys.argv[1], f"{name}.json").read_text())
        if "builddir" not in record:
            found["their error", record["errors"][0]["message"]][name] = record["errors"][0]["message"], ""
            continue
        patterns = [(easyblock, pattern) for easyblock in chosen[rehearsal["recipe"]] for pattern in own.get(easyblock, [])]
        for kind, item, context in differences(record, rehearsal):
            if known.match(text := f"{kind}: {item} IN {context} OF {name}"):
                continue
            if explaining := next((pair for pair in patterns if pair[1].match(text)), None):
                unused.discard(explaining)
                continue
            found[kind, re.sub(r"\d[\d.]*", "N", item)[:60]].setdefault(name, (item, context))
    for easyblock, pattern in sorted(unused, key=str):
        print(f"{easyblock}: this pattern explains nothing: {pattern.pattern}")
    report(found)
    differing = {name for examples in found.values() for name in examples}
    print(f"{count - len(differing)} of {count} rehearsals are EasyBuild's but for the known differences")
    sys.exit(bool(found or unused))


if __name__ == "__main__":
    main()
