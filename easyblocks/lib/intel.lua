-- The layout that Intel's installers leave, with a folder for each product and version.

local paths = require("lib.paths")
local tables = require("lib.tables")

local intel = {}

--- A product's folder below the install, such as `mkl/2025.2`. Its name is often not the recipe's version.
---@param ctx Context
---@param product string
---@return string
function intel.folder(ctx, product)
  local latest = ctx:realpath(("%s/%s/latest"):format(ctx.installdir, product))
  return product .. "/" .. (latest and paths.name(latest) or "latest")
end

--- These paths below a folder, without those that are false.
---@param folder string
---@param names (string|false)[]
---@return string[]
function intel.below(folder, names)
  local found = {}
  for index, name in ipairs(tables.items(names)) do
    found[index] = folder .. "/" .. name
  end
  return found
end

--- The `sanity` of a profiler or debugger.
---@param folder string
---@param programs string[]
---@return Sanity
function intel.tool_sanity(folder, programs)
  return {
    files = intel.below(folder .. "/bin64", programs),
    dirs = intel.below(folder, { "include", "lib64" }),
    commands = { programs[1] .. " --version" },
  }
end

--- Its `module`. It carries copies of common libraries, which other programs must not find.
---@param base Module
---@param folder string
---@return Module
function intel.tool_module(base, folder)
  return tables.extended(base, {
    paths = { PATH = { folder .. "/bin64" }, MANPATH = { folder .. "/man" } },
    without = { "CPATH", "LD_LIBRARY_PATH", "LIBRARY_PATH" },
  })
end

return intel
