"""Usage: choose.py COUNT|PATTERN < output of `ebb --inspect`

With a count, prints a seeded sample of the recipes that ebb builds with generic easyblocks alone. It first covers each
parameter in use with each easyblock, each toolchain and each toolchain option. With a pattern, prints every recipe that
uses an easyblock for one package whose whole name matches, and after tabs the names of all such that it uses.
"""

import json
import random
import re
import sys
from pathlib import Path

from easybuild.tools.filetools import decode_class_name

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from recipes import CONSTANTS, Recipe

OWN_EASYBLOCKS = {decode_class_name(path.stem): path.stem for path in Path(__file__).parents[3].glob("easyblocks/software/*")}


def easyblocks_for_one_package(line, recipe):
    names = [part.get("easyblock") or OWN_EASYBLOCKS.get(part["name"], "") for part in recipe.extensions + recipe.components]
    return {name for name in [line["easyblock"], *names] if name.startswith("EB_")}


def features(line, recipe):
    found = {(line["easyblock"], key) for key in recipe.values if key not in CONSTANTS and not key.startswith(("_", "local_"))}
    found |= {(line["easyblock"], part.get("easyblock"), key) for part in recipe.extensions + recipe.components for key in part}
    return found | {line["toolchain"]["name"], *map(str, recipe.values.get("toolchainopts", {}).items())}


wanted = sys.argv[1]
lines = sorted((json.loads(line) for line in sys.stdin), key=lambda line: line["file"])
random.Random(1).shuffle(lines)
covering, others, covered = [], [], set()
for line in (line for line in lines if not line["blockers"]):
    recipe = Recipe(line["path"])
    own = easyblocks_for_one_package(line, recipe)
    if not own if wanted.isdigit() else any(re.fullmatch(wanted, name) for name in own):
        found = features(line, recipe)
        (others if found <= covered else covering).append("\t".join([line["path"], *sorted(own)]))
        covered |= found
print(*covering + (others[: max(0, int(wanted) - len(covering))] if wanted.isdigit() else others), sep="\n")
