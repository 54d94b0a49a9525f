-- What PETSc and SLEPc share.

local checks = require("lib.checks")
local dependencies = require("lib.dependencies")
local options = require("lib.options")
local shell = require("lib.shell")

local petsc = {}

--- The options that name each listed dependency and its folder, also one that the toolchain loads too, like hwloc.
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

--- The `test` step. The suite compiles and runs thousands of programs, so it gets the idle cores.
---@param ctx Context
---@param super fun()
function petsc.test(ctx, super)
  ctx:with_cores(function(cores)
    ctx.params.testopts = shell.join(not ctx.params.test_cmd and "-j " .. cores, ctx.params.testopts)
    checks.with_ranks(ctx, super)
  end)
end

return petsc
