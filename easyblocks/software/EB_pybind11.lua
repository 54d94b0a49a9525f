local make = require("lib.make")
local options = require("lib.options")
local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")

local HAS_HEADERS = "import os, pybind11; assert os.path.isfile(pybind11.get_include() + '/pybind11/pybind11.h')"

--- An extension's source may be that of the Python index, which holds only the Python package.
---@param ctx Context
---@return string? folder  Where CMake builds
local function cmake_folder(ctx)
  local is_whole = ctx.kind ~= "extension" or ctx.rehearsal or ctx:stat("tests/CMakeLists.txt")
  return is_whole and not python.is_wheel(ctx) and ctx.builddir .. "/easybuild_obj" or nil
end

---@type Easyblock
return {
  doc = "Installs pybind11 for Python, and its headers and CMake files. Runs its tests unless runtest is false.",
  parent = "PythonPackage",
  revision = 2,
  takes = { cmake_options = true },

  cmake_options = function(ctx)
    local program = python.find(ctx).program
    return {
      CMAKE_INSTALL_PREFIX = ctx.installdir,
      CMAKE_BUILD_TYPE = "Release",
      CMAKE_FIND_USE_PACKAGE_REGISTRY = false,
      CMAKE_POSITION_INDEPENDENT_CODE = ctx.toolchain.options.pic or nil,
      CMAKE_VERBOSE_MAKEFILE = true,
      PYBIND11_TEST = ctx.params.runtest ~= false,
      PYTHON_EXECUTABLE = program,
      Python_EXECUTABLE = program,
      Python3_EXECUTABLE = program,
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

  -- Its tests use whatever came before it.
  requires = function(ctx, super)
    return not cmake_folder(ctx) and super() or nil
  end,

  owns = function(ctx, super)
    return not cmake_folder(ctx) and super() or nil
  end,

  sanity = function(ctx, super)
    local is_whole = not python.is_wheel(ctx)
    return tables.extended(super(), {
      headers = { is_whole and "pybind11/pybind11.h" },
      files = { is_whole and "share/cmake/pybind11/pybind11Config.cmake" },
      always = { python.command(ctx, HAS_HEADERS) },
    })
  end,
}
