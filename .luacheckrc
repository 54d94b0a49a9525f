std = "lua54"
max_line_length = 120

files["easyblocks"] = { read_globals = { "ebb", "NONE" } }
files["easyblocks/types.lua"] = { globals = { "ebb", "NONE" }, unused = false }

-- A recipe is a list of global assignments; ebb itself checks their names.
local recipes = { ignore = { "111", "113", "631" } }
files["easyconfigs"] = recipes
files["tests/long/real-packages"] = recipes
files["tests/long/substitutes/extensions"] = recipes
files["tests/long/substitutes/hook.lua"] = { globals = { "parse_hook" } }
files["tests/long/intel/recipes"] = recipes
files["tests/long/intel/hook.lua"] = { globals = { "parse_hook" } }

-- Lmod runs this one.
files["src/store/init_scripts.lua"] = { read_globals = { "execute", "myShellType" } }
