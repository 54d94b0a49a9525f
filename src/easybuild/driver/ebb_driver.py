"""The hooks file that ebb gives to a site's EasyBuild. It runs on Python 3.6 and later.

ebb starts EasyBuild with no settings but its flags. The file that EBB_DRIVER_REQUEST names says what is wanted: answers
for a plan (ebb_answering), or one build (ebb_building). The site's own hooks are loaded from here.
"""

import json
import os
import sys

from easybuild.tools import config, environment, hooks

sys.dont_write_bytecode = True
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

with open(os.environ["EBB_DRIVER_REQUEST"], encoding="utf-8") as _file:
    _request = json.load(_file)

# These were only for the start of EasyBuild. The site's code gets the variables that it reads.
for _variables in (os.environ, environment.ORIG_OS_ENVIRON):
    for _name in ("EBB_DRIVER_REQUEST", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "PYTHONPATH", "PYTHONOPTIMIZE"):
        _variables.pop(_name, None)
    _variables.update(_request["variables"])
config.update_build_option("hooks", _request["hooks"])

if "build" in _request:
    import ebb_building

    ebb_building.take_over(_request["build"])
    # EasyBuild looks here for the hooks of the whole run, and in the site's file for the others.
    globals().update(ebb_building.for_one_job(hooks.load_hooks(_request["hooks"])))
else:
    import ebb_answering

    ebb_answering.serve(_request)
