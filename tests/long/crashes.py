"""Usage: crashes.py EBB EMPTY_FOLDER [SEED [KILLS]]

Half of the kills hit the process group of the command, as a shell or a batch system does; the worker must then leave
the old state or the new by itself. The others hit every process at once, as a power cut does; then nothing may be half
published, and the next run must bring back the old state or the new.
"""

import collections
import contextlib
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

EBB = str(Path(sys.argv[1]).resolve())
SEED = int(sys.argv[3]) if sys.argv[3:] else 1
KILLS = int(sys.argv[4]) if sys.argv[4:] else 200
FILES = 150
PREFIX = Path(sys.argv[2]) / "prefix"
MODULE = PREFIX / "modules/all/tool/1.lua"
INSTALL = PREFIX / "software/tool/1"
HEAD = 'version = "1"\nhomepage = "https://example.org"\ndescription = "x"\ntoolchain = SYSTEM\neasyblock = "Bundle"\n'


def write_recipe(word):
    script = f"cd %(installdir)s; for i in $(seq {FILES}); do echo {word} > file$i; done"
    Path("tool-1.lua").write_text(
        f'name = "tool"\n{HEAD}postinstallcmds = {{ "{script}" }}\nmodextravars = {{ WORD = "{word}" }}\n'
        f'sanity_check_commands = {{ "grep -x {word} $EBROOTTOOL/file{FILES}" }}\n'
    )


def start(*args):
    command = [EBB, f"--prefix={PREFIX}", *args]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True)


def ebb(*args):
    process = start(*args)
    output = process.communicate()[0]
    assert process.returncode == 0, f"ebb {args} failed:\n{output}"
    return output


def members(session):
    """The live processes of a session that we started."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            fields = stat.read_text().rsplit(") ", 1)[1].split()
            if int(fields[3]) == session and fields[0] != "Z":
                found.append(int(stat.parent.name))
    return found


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def kill(process, everything):
    if everything:
        # Stopped first, so that none sees another die and tidies up. The worker is the one that matters.
        children = Path(f"/proc/{process.pid}/task").glob("*/children")
        with contextlib.suppress(OSError):
            send([process.pid] + [int(pid) for file in children for pid in file.read_text().split()], signal.SIGSTOP)
        send(members(process.pid), signal.SIGSTOP)
        send(sorted(members(process.pid), reverse=True), signal.SIGKILL)
    else:
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    deadline = time.monotonic() + 60
    while members(process.pid):
        assert time.monotonic() < deadline, "a process outlived ebb"
        time.sleep(0.005)


def installed_word():
    """Which build the install is from. It must be whole, and from one build."""
    words = {(INSTALL / f"file{number}").read_text().strip() for number in range(1, FILES + 1)}
    assert len(words) == 1 and (INSTALL / "easybuild/ebb-manifest.json").is_file(), f"a mixed install: {words}"
    return words.pop()


def settled_state():
    hidden = [path for path in PREFIX.glob("[sm]o[fd]*/**/.*~") if ".ebb/" not in str(path)]
    # A rebuild keeps the install that it replaces, for --rollback.
    assert all(path.name.endswith("-previous~") for path in hidden), "a transaction was left"
    assert not list(PREFIX.glob("*/.ebb/journals/*")), "a journal was left"
    assert not list(PREFIX.glob("software/tool/.*kept*")), "ebb took its own files for a user's"
    if not MODULE.exists():
        assert not INSTALL.exists() and not (PREFIX / "modules/base/tool/1.lua").is_symlink(), "half published"
        assert "tool/1" not in ebb("--list-installed"), "a record outlived its module"
        return None
    word = installed_word()
    assert f'"WORD", "{word}"' in (PREFIX / "modules/base/tool/1.lua").read_text(), "the module is another build's"
    ebb("--verify", "tool/1")
    assert "damaged" not in ebb("--list-installed"), "the records are another build's"
    return word


def seconds(*args):
    begin = time.monotonic()
    ebb(*args)
    return time.monotonic() - begin


def kill_at_random_moments():
    chance, outcomes, kills, number = random.Random(SEED), collections.Counter(), 0, 0
    Path("idle-1.lua").write_text(f'name = "idle"\n{HEAD}')
    while kills < KILLS:
        number += 1
        action = ["install", "rebuild", "rebuild", "uninstall"][kills % 4]
        swap = ["--swap=auto", "--swap=move-aside"][kills // 4 % 2]
        everything = kills // 8 % 2 == 1
        # The whole action is timed first, so that the kill falls within it however busy the machine is.
        old, new = f"old{number}", f"new{number}"
        write_recipe(old)
        duration = seconds("tool-1.lua", "--rebuild", swap)
        if action != "rebuild":
            removal = seconds("--uninstall", "tool/1")
            if action == "uninstall":
                duration = removal
                ebb("tool-1.lua", swap)
        write_recipe(new)
        allowed = {"install": [None, new], "rebuild": [old, new], "uninstall": [old, None]}[action]
        process = start("--uninstall", "tool/1") if action == "uninstall" else start("tool-1.lua", "--rebuild", swap)
        # The commit is a small part of the whole, so the end gets more of the kills.
        time.sleep(duration * chance.random() ** 0.5)
        if process.poll() is not None:
            process.communicate()
            continue
        kill(process, everything)
        kills += 1
        if MODULE.exists():
            assert installed_word() in allowed, "the module leads to a broken install"
        if everything or action == "uninstall":
            ebb("idle-1.lua")
        state = settled_state()
        assert state in allowed, f"{action} {swap} left {state}"
        outcomes[action, swap, ["old state", "new state"][allowed.index(state)]] += 1
    for (action, swap, state), count in sorted(outcomes.items()):
        print(f"{action:10} {swap:18} {state}: {count}")
    print(f"{kills} kills with seed {SEED}: nothing lost or half published")


def race():
    graph = {"a": "", "b": "a", "c": "a", "d": "bc", "e": "a", "f": "de"}
    tally = Path("tally").resolve()
    for name, needs in graph.items():
        dependencies = ", ".join(f'{{ "{need}", "1" }}' for need in needs)
        Path(f"{name}-1.lua").write_text(
            f'name = "{name}"\n{HEAD}dependencies = {{ {dependencies} }}\n'
            f'postinstallcmds = {{ "echo {name} >> {tally}/built; sleep 0.2" }}\n'
        )
    options = ["-r", "--installpath=race", f"--sandbox-writable={tally}"]
    for process in [start("f-1.lua", *options) for _ in range(8)]:
        output = process.communicate()[0]
        assert process.returncode == 0, output
    assert sorted((tally / "built").read_text().split()) == sorted(graph), (tally / "built").read_text()
    print(f"8 runs at once: each of {len(graph)} packages was built once")


os.chdir(sys.argv[2])
kill_at_random_moments()
race()
