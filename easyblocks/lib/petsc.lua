-- What PETSc and SLEPc share.

local dependencies = require("lib.dependencies")
local options = require("lib.options")
local shell = require("lib.shell")

local petsc = {}

--- The options that name each listed dependency and its folder.
---@param ctx Context
---@param others table<string, boolean>  The dependencies to leave out
---@return table<string, string|integer>
function petsc.packages(ctx, others)
  local set = {}
  for _, name in ipairs(dependencies.listed(ctx)) do
    if not others[name] then
      set["--with-" .. name:lower()], set["--with-" .. name:lower() .. "-dir"] = 1, ctx:root(name)
    end
  end
  return set
end

--- The `build` step. The top makefile starts the parallel make itself.
---@param ctx Context
function petsc.build(ctx)
  local params = ctx.params
  ctx:with_cores(function(cores)
    ctx:sh(shell.join(params.prebuildopts, params.build_cmd, "MAKE_NP=" .. cores, options.make(ctx, params.buildopts)))
  end)
end

return petsc
