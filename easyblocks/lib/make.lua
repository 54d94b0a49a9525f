-- Running make on the cores that the run shares between its builds.

local shell = require("lib.shell")
local tables = require("lib.tables")

local make = {}

--- Runs the shell text `before program -j N after`. A `-j` in `after` wins, with the jobserver or without.
---@param ctx Context
---@param before string?
---@param program string  Such as `make all`
---@param after string?
---@param options? RunOptions
---@return RunResult
function make.parallel(ctx, before, program, after, options)
  local is_make = ebb.match(program, [[^\s*g?make(\s|$)]])
  if ctx.jobserver and is_make and shell.runs_alone(before, shell.join(program, after)) then
    return ctx:sh(shell.join(before, program, after), tables.merged(options or {}, { jobserver = "pipe" }))
  end
  return ctx:with_cores(function(cores)
    return ctx:sh(shell.join(before, program, cores > 1 and "-j " .. cores, after), options)
  end)
end

return make
