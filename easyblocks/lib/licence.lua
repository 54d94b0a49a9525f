-- Where a recipe says that its software's licence is.

local tables = require("lib.tables")

local licence = {}

--- The recipe's licence files and then its server, as FlexLM's variables list them.
---@param ctx Context
---@return string[]
function licence.places(ctx)
  local server, port = ctx.params.license_server, ctx.params.license_server_port
  if port and not server then
    ctx:fail("the recipe sets license_server_port, but no license_server", "name the server too")
  end
  return tables.appended(tables.list(ctx.params.license_file), { server and ("%s@%s"):format(port or "", server) })
end

return licence
