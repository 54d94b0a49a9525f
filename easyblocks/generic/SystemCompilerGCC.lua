local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")

---@param ctx Context
---@return string root
---@return string version
---@return string program
local function find_compiler(ctx)
  local program = shell.need(ctx, "gcc", "GCC")
  local version = ctx:probe({ program, "-dumpfullversion", "-dumpversion" })
  version = ctx:expect(version, program .. " does not tell its version") or ctx.version
  if ctx.version ~= "system" and ctx.version ~= version then
    ctx:fail(
      ("the recipe is for GCC %s, but %s is %s"):format(ctx.version, program, version),
      'set version = "system" to take whichever is there'
    )
  end
  return paths.parent(paths.parent(ctx:realpath(program) or program)), version, program
end

--- Those of these folders that exist.
---@param ctx Context
---@param root string
---@param ... string
---@return string[]
local function existing(ctx, root, ...)
  local found = {}
  for _, folder in ipairs({ ... }) do
    found[#found + 1] = ctx:stat(root .. "/" .. folder) and root .. "/" .. folder or nil
  end
  return found
end

---@type Easyblock
return {
  doc = "A module for the GCC that is on PATH, so that it can be a toolchain. The version `system` accepts any.",
  parent = "Bundle",
  revision = 1,
  parameters = {
    generate_standalone_module = {
      type = "boolean",
      default = false,
      doc = "For a GCC outside /usr, export its link and manual folders too",
    },
  },

  module = function(ctx, super)
    local root, version, program = find_compiler(ctx)
    local module = tables.merged(super(), { root = root, version = version, host_files = { program } })
    -- The system's folders would hide those of every module that was loaded before.
    if root ~= "/usr" and root ~= "/usr/local" and root ~= "/" then
      local libraries = existing(ctx, root, "lib", "lib64")
      module.paths = { PATH = existing(ctx, root, "bin"), LD_LIBRARY_PATH = libraries }
      if ctx.params.generate_standalone_module then
        module.paths.LIBRARY_PATH, module.paths.MANPATH = libraries, existing(ctx, root, "share/man")
      end
    end
    return module
  end,
}
