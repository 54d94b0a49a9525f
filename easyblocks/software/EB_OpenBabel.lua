local python = require("lib.python")
local tables = require("lib.tables")

---@param ctx Context
---@return boolean
local function has_bindings(ctx)
  return ctx.params.with_python_bindings and ctx:has("Python")
end

---@type Easyblock
return {
  doc = "Builds Open Babel 3 without its window, and its Python module if Python is a dependency.",
  parent = "CMakeMake",
  revision = 1,
  parameters = { with_python_bindings = { type = "boolean", default = true, doc = "Build the Python module" } },

  cmake_options = function(ctx)
    return tables.merged(has_bindings(ctx) and python.cmake_options(ctx) or {}, {
      BUILD_GUI = false,
      ENABLE_TESTS = not not ctx.params.runtest,
      PYTHON_BINDINGS = has_bindings(ctx),
      RUN_SWIG = has_bindings(ctx),
      EIGEN3_INCLUDE_DIR = ctx:root("Eigen", "include"),
    })
  end,

  sanity = function(ctx)
    return {
      programs = { "obabel" },
      libraries = { "openbabel" },
      dirs = { "share/openbabel" },
      commands = {
        "obabel -:CCO -otxt --append formula | grep C2H6O", has_bindings(ctx) and "python -c 'import openbabel'",
      },
    }
  end,

  module = function(ctx, super)
    local own = "/openbabel/" .. ctx.version
    local vars = { BABEL_LIBDIR = ctx.installdir .. "/lib" .. own, BABEL_DATADIR = ctx.installdir .. "/share" .. own }
    return tables.extended(super(), { vars = vars })
  end,
}
