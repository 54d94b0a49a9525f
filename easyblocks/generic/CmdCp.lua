local paths = require("lib.paths")

---@param ctx Context
---@param filename string
---@return string?
local function command_for(ctx, filename)
  for _, entry in ipairs(ctx.params.cmds_map) do
    if type(entry) ~= "table" or type(entry[1]) ~= "string" or type(entry[2]) ~= "string" then
      ctx:fail("cmds_map: cannot read " .. ebb.to_json(entry), "an entry is { pattern, command }")
    end
    if ebb.match(filename, [[\A(?:]] .. entry[1] .. ")") then
      return entry[2]
    end
  end
  ctx:fail(("no pattern in cmds_map matches the source %s"):format(filename), 'the pattern ".*" matches any source')
end

---@type Easyblock
return {
  doc = "Runs one command for each source, then copies the listed files.",
  parent = "MakeCp",
  revision = 1,
  parameters = {
    cmds_map = {
      type = "list",
      default = { { ".*", "$CC $CFLAGS %%(source)s -o %%(target)s" } },
      doc = "{ pattern, command } pairs; the first whose regular expression matches a source's name builds it. "
        .. "%%(source)s is that file and %%(target)s its name without the ending",
    },
  },
  takes = { make_options = false },
  steps = {
    build = function(ctx)
      for _, source in ipairs(ctx.sources) do
        local name = paths.name(source.filename)
        local values = { source = ebb.quote(source.path), target = ebb.quote((name:gsub("(.)%.[^.]*$", "%1"))) }
        ctx:sh((command_for(ctx, name):gsub("%%+%((%a+)%)s", values):gsub("%%%%", "%%")))
      end
    end,
  },
}
