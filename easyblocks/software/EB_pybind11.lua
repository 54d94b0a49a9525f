local make = require("lib.make")
local options = require("lib.options")
local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")

local HAS_HEADERS = "import os, pybind11; assert os.path.isfile(pybind11.get_include() + '/pybind11/pybind11.h')"

--- The sources on the Python index hold only the Python package, which is all that an extension installs.
---@param ctx Context
---@return string? folder  Where CMake builds
local function cmake_folder(ctx)
  return ctx.kind ~= "extension" and not python.is_wheel(ctx) and ctx.builddir .. "/easybuild_obj" or nil
end

---@type Easyblock
return {
  doc = "Installs pybind11 for Python, and its headers and CMake files. Runs its tests unless runtest is false.",
  parent = "PythonPackage",
  revision = 1,
  takes = { cmake_options = true },

  cmake_options = function(ctx)
    local program = python.find(ctx).program
    return {
      CMAKE_INSTALL_PREFIX = ctx.installdir,
      CMAKE_BUILD_TYPE = "Release",
      PYBIND11_TEST = ctx.params.runtest ~= false,
      PYTHON_EXECUTABLE = program,
      Python_EXECUTABLE = program,
    }
  end,

  steps = {
    configure = function(ctx)
      local folder, params = cmake_folder(ctx), ctx.params
      if folder then
        local given = options.cmake(ctx, params.configopts)
        ctx:sh(shell.join(params.preconfigopts, "cmake -S . -B", ebb.quote(folder), given))
      end
    end,

    test = function(ctx, super)
      local folder, params = cmake_folder(ctx), ctx.params
      if not folder or type(params.runtest) == "string" then
        super()
      elseif params.runtest ~= false then
        make.parallel(ctx, params.pretestopts, "make check", params.testopts, { cwd = folder })
      end
    end,

    install = function(ctx, super)
      super()
      if cmake_folder(ctx) then
        ctx:run({ "cmake", "--install", cmake_folder(ctx) })
      end
    end,
  },

  sanity = function(ctx, super)
    return tables.extended(super(), {
      headers = { cmake_folder(ctx) and "pybind11/pybind11.h" },
      files = { cmake_folder(ctx) and "share/cmake/pybind11/pybind11Config.cmake" },
      always = { python.command(ctx, HAS_HEADERS) },
    })
  end,
}
