-- Lmod loads this as its SitePackage, as init.sh puts this folder on LMOD_PACKAGE_PATH. ebb writes it; do not edit.
-- `module restore` and `module reset` bring back a MODULEPATH that may be another node's, so init.sh runs after them.

local folder = debug.getinfo(1, "S").source:match("^@(.*/)")

-- The site's own SitePackage, or else Lmod's, comes later on the search path.
local others = {}
for pattern in package.path:gmatch("[^;]+") do
  if pattern:sub(1, #folder) ~= folder then
    others[#others + 1] = pattern
  end
end
package.path, package.loaded.SitePackage = table.concat(others, ";"), nil
require("SitePackage")

---@param name string
---@return string
local function quoted_script(name)
  return "'" .. (folder:match("^(.*/)[^/]+/$") .. name):gsub("'", "'\\''") .. "'"
end

local commands = {
  sh = "_ebb_after_restore=1; . " .. quoted_script("init.sh"),
  csh = "setenv _ebb_after_restore 1; source " .. quoted_script("init.csh"):gsub("!", "\\!"),
}

-- Lmod keeps one function for each hook, so to register ours would drop the site's.
local hook = require("Hook")
local apply = hook.apply

---@param name string
---@return any
function hook.apply(name, ...)
  if name == "finalize" and (... == "restore" or ... == "reset") and commands[myShellType()] then
    execute({ cmd = commands[myShellType()], modeA = { "all" } })
  end
  return apply(name, ...)
end
