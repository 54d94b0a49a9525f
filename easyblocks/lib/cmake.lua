-- The options that every CMake project gets.

local paths = require("lib.paths")
local toolchain = require("lib.toolchain")

local cmake = {}

---@param ctx Context
---@return string
local function build_type(ctx)
  local options = ctx.toolchain.options
  return ctx.params.build_type or options.noopt and "Debug" or options.debug and "RelWithDebInfo" or "Release"
end

--- CMake reads compilers and flags from the environment, but not once it has a cache.
---@param ctx Context
---@param set table<string, string?>
local function add_compilers(ctx, set)
  local cached = ctx:stat("CMakeCache.txt")
  for language, names in pairs({ C = { "CC", "CFLAGS" }, CXX = { "CXX", "CXXFLAGS" }, Fortran = { "FC", "FFLAGS" } }) do
    local command = ctx.env[names[1]]
    if command and (cached or ctx.params.abs_path_compilers) then
      set["CMAKE_" .. language .. "_COMPILER"] =
        ctx.params.abs_path_compilers and toolchain.path(ctx, command) or command
    end
    if cached then
      set["CMAKE_" .. language .. "_FLAGS"] = ctx.env[names[2]]
    end
  end
end

--- Points CMake at the dependencies for which it would prefer the system's copy.
---@param ctx Context
---@param set table<string, string?>
local function add_dependencies(ctx, set)
  local python, boost = ctx.deps.Python, ctx.deps.Boost
  if python then
    for _, name in ipairs({ "PYTHON", "Python", "Python" .. python.version:sub(1, 1) }) do
      set[name .. "_EXECUTABLE"] = python.root .. "/bin/python"
    end
  end
  if boost and not ctx.params.allow_system_boost then
    set.BOOST_ROOT, set.Boost_NO_SYSTEM_PATHS = boost.root, "ON"
  end
  if ctx.deps.CUDA then
    set.CMAKE_CUDA_ARCHITECTURES = table.concat(toolchain.gpus(ctx), ";"):gsub("%.", "")
    -- By its bare name it is the wrapper, which knows the GPU.
    set.CMAKE_CUDA_COMPILER = ctx.target.gpu and "nvcc" or ctx:which("nvcc")
    set.CMAKE_CUDA_HOST_COMPILER = ctx.env.CXX
  end
end

--- The definitions that hold unless an easyblock or the recipe gives others.
---@param ctx Context
---@return table<string, string>
function cmake.defaults(ctx)
  local params = ctx.params
  local set = {
    CMAKE_INSTALL_PREFIX = paths.below(ctx.installdir, params.install_target_subdir),
    ["CMAKE_INSTALL_LIBDIR:PATH"] = params.install_libdir,
    CMAKE_BUILD_TYPE = build_type(ctx),
    CMAKE_SYSROOT = ctx.settings.sysroot ~= "" and ctx.settings.sysroot or nil,
    CMAKE_POSITION_INDEPENDENT_CODE = ctx.toolchain.options.pic and "ON" or nil,
    -- Otherwise the build folder's path shapes every program's build id, although the install removes it.
    CMAKE_BUILD_RPATH_USE_ORIGIN = "ON",
    CMAKE_VERBOSE_MAKEFILE = "ON",
    CMAKE_FIND_USE_PACKAGE_REGISTRY = "OFF",
  }
  -- For a prefix in /opt or /usr, GNUInstallDirs would put these outside the install.
  if ctx.installdir:match("^/opt") or ctx.installdir:match("^/usr") then
    set.CMAKE_INSTALL_SYSCONFDIR = ctx.installdir .. "/etc"
    set.CMAKE_INSTALL_LOCALSTATEDIR = ctx.installdir .. "/var"
    set.CMAKE_INSTALL_RUNSTATEDIR = ctx.installdir .. "/var/run"
  end
  add_compilers(ctx, set)
  add_dependencies(ctx, set)
  return set
end

--- Lets `find_path` and `find_library` see what the compiler sees.
---@param ctx Context
function cmake.set_search_paths(ctx)
  ctx.env.CMAKE_INCLUDE_PATH = ctx.env.CPATH
  ctx.env.CMAKE_LIBRARY_PATH = ctx.env.LIBRARY_PATH
end

return cmake
