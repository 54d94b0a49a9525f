local r = require("lib.r")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Installs R's XML package, on the zlib among the dependencies.",
  parent = "RPackage",
  revision = 1,

  -- Its configure script passes over LDFLAGS when it looks for zlib.
  environment = function(ctx)
    return ctx:has("zlib") and { LIBS = { ctx.env.LIBS, "-L" .. ctx:root("zlib", "lib") } } or {}
  end,

  sanity = function(_, super)
    local code = 'stopifnot(XML::xmlValue(XML::xmlRoot(XML::xmlParse("<a>42</a>"))) == "42")'
    return tables.extended(super(), { always = { r.command(code) } })
  end,
}
