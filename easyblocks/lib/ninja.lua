-- Running Ninja on the cores that the run shares between its builds.

local shell = require("lib.shell")

local ninja = {}

--- Ninja joins a jobserver from 1.13 on, and only by FIFO. A make before 4.4 that it starts would stop at that.
---@param ctx Context
---@return boolean
local function can_share(ctx)
  if not ctx.jobserver or ebb.compare_versions(shell.version_of(ctx, "ninja") or "0", "1.13") < 0 then
    return false
  end
  if ebb.compare_versions(shell.version_of(ctx, "make") or "4.4", "4.4") >= 0 then
    return true
  end
  local rules = ctx:read("build.ninja")
  return rules ~= nil and not ebb.match(rules, [[\bg?make\b]])
end

--- Runs the shell text `before program -j N after`.
---@param ctx Context
---@param before string?
---@param program string
---@param after string?
---@return RunResult
function ninja.parallel(ctx, before, program, after)
  if program:match("^ninja%f[%s\0]") and shell.runs_alone(before, shell.join(program, after)) and can_share(ctx) then
    return ctx:sh(shell.join(before, program, after), { jobserver = "fifo" })
  end
  return ctx:with_cores(function(cores)
    return ctx:sh(shell.join(before, program, "-j " .. cores, after))
  end)
end

---@param ctx Context
function ninja.install(ctx)
  local params = ctx.params
  ninja.parallel(ctx, params.preinstallopts, params.install_cmd, shell.join(params.installopts, "install"))
end

return ninja
