-- What the builds of Python's own source share.

local tables = require("lib.tables")

local cpython = {}

--- The options on which an interpreter and a module that is built for it later must agree, and where Tk is.
---@param ctx Context
---@return string[]
function cpython.configure_options(ctx)
  -- Later versions ask pkg-config.
  local tcl, tk = ctx:version_is("<3.11") and ctx:has("Tk") and ctx:root("Tcl"), ctx:root("Tk")
  local version = tcl and ctx.deps.Tcl.version:match("^%d+%.%d+")
  return tables.items({
    "--enable-shared",
    ctx:version_is("<3") and "--enable-unicode=ucs4",
    tcl and ("--with-tcltk-includes=-I%s/include -I%s/include"):format(tcl, tk),
    tcl and ("--with-tcltk-libs=-L%s/lib -L%s/lib -ltcl%s -ltk%s"):format(tcl, tk, version, version),
  })
end

return cpython
