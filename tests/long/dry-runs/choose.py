"""Usage: choose.py COUNT < output of `ebb --inspect`

Prints a seeded sample of the recipes that ebb builds with generic easyblocks alone. It first covers each parameter in
use with each easyblock, each toolchain and each toolchain option.
"""

import json
import random
import sys
from pathlib import Path

from easybuild.tools.filetools import decode_class_name

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from recipes import CONSTANTS, Recipe

OWN_EASYBLOCKS = {decode_class_name(path.stem) for path in Path(__file__).parents[3].glob("easyblocks/software/*")}


def features(line):
    recipe = Recipe(line["path"])
    parts = recipe.extensions + recipe.components
    easyblocks = [line["easyblock"]] + [part.get("easyblock") or ("EB_" * (part["name"] in OWN_EASYBLOCKS)) for part in parts]
    if any(name.startswith("EB_") for name in easyblocks):
        return None
    found = {(line["easyblock"], key) for key in recipe.values if key not in CONSTANTS and not key.startswith(("_", "local_"))}
    found |= {(line["easyblock"], part.get("easyblock"), key) for part in parts for key in part}
    return found | {line["toolchain"]["name"], *map(str, recipe.values.get("toolchainopts", {}).items())}


lines = sorted((json.loads(line) for line in sys.stdin), key=lambda line: line["file"])
random.Random(1).shuffle(lines)
covering, others, covered = [], [], set()
for line in lines:
    if not line["blockers"] and (found := features(line)):
        (others if found <= covered else covering).append(line["path"])
        covered |= found
print(*covering + others[: max(0, int(sys.argv[1]) - len(covering))], sep="\n")
