-- How environment.lua and lib/toolchain/ count among an install's inputs. Raising it makes every install stale, so
-- raise it only when what was built with the earlier variables is wrong.
return 1
