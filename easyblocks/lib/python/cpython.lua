-- What the builds of Python's own source share.

local tables = require("lib.tables")

local cpython = {}

--- The flags that compile and link with the Tcl and Tk among the dependencies.
---@param ctx Context
---@return string? compile
---@return string? link
local function tk_flags(ctx)
  local tcl, tk = ctx:root("Tcl"), ctx:root("Tk")
  if not (tcl and tk) then
    return nil, nil
  end
  local version = ctx.deps.Tcl.version:match("^%d+%.%d+")
  local library = ctx:has("Tk", ">=9") and ("tcl%stk"):format(version:match("^%d+")) or "tk"
  -- Such a Tcl lacks the functions for large numbers that Python would take from it.
  local numbers = ctx:has("libtommath") and " -DTCL_WITH_EXTERNAL_TOMMATH" or ""
  return ("-I%s/include -I%s/include%s"):format(tcl, tk, numbers),
    ("-L%s/lib -L%s/lib -ltcl%s -l%s%s"):format(tcl, tk, version, library, version)
end

--- The `environment`. From 3.11 it says where Tk is.
---@param ctx Context
---@return table
function cpython.environment(ctx)
  local values = { PYTHONPATH = false, PYTHONHOME = false, PYTHONNOUSERSITE = 1 }
  if ctx:version_is(">=3.11") then
    values.TCLTK_CFLAGS, values.TCLTK_LIBS = tk_flags(ctx)
  end
  return values
end

--- The options on which an interpreter and a module that is built for it later must agree, and where Tk is.
---@param ctx Context
---@return string[]
function cpython.configure_options(ctx)
  local compile, link = tk_flags(ctx)
  local names_tk = compile and ctx:version_is("<3.11")
  return tables.items({
    "--enable-shared",
    ctx:version_is("<3") and "--enable-unicode=ucs4",
    names_tk and "--with-tcltk-includes=" .. compile,
    names_tk and "--with-tcltk-libs=" .. link,
  })
end

return cpython
