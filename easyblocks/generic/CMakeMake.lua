local cmake = require("lib.cmake")
local options = require("lib.options")
local paths = require("lib.paths")
local shell = require("lib.shell")

local ONLY_FOR_CONFIGURE =
  { "prefix_opt", "configure_without_installdir", "host_type", "tar_config_opts", "unrecognized_configure_options" }

--- Moves to the folder that CMake builds in, and leaves the source's in `ctx.state.source_dir`.
---@param ctx Context
local function enter_build_folder(ctx)
  local separate = ctx.params.separate_build_dir
  ctx.state.source_dir = ctx.state.source_dir or ctx.srcdir
  if type(separate) == "string" then
    ctx.srcdir = paths.below(ctx.builddir, separate)
    ctx:mkdir(ctx.srcdir)
  elseif separate ~= false then
    -- Recipes refer to this folder by EasyBuild's name for it.
    ctx.srcdir = paths.new_folder(ctx, "easybuild_obj")
  end
end

---@type Easyblock
return {
  doc = "Runs cmake in a separate folder, then make and make install.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    srcdir = { type = "string", own = true, doc = "The folder of CMakeLists.txt, from start_dir" },
    separate_build_dir = {
      type = "boolean|string",
      default = true,
      doc = "Build in a new folder, or in this one below the build folder; false builds in the source",
    },
    build_type = { type = "string", doc = "CMAKE_BUILD_TYPE; by default Release, unless toolchainopts ask to debug" },
    build_shared_libs = { type = "boolean", doc = "BUILD_SHARED_LIBS" },
    generator = { type = "string", doc = "CMake's -G" },
    install_libdir = { type = "string", default = "lib", doc = "CMAKE_INSTALL_LIBDIR" },
    install_target_subdir = { type = "string", doc = "Install into this folder of the install" },
    abs_path_compilers = { type = "boolean", default = false, doc = "Name the compilers to CMake by their paths" },
    allow_system_boost = { type = "boolean", default = false, doc = "Let CMake find the system's Boost too" },
  },
  settings = { cuda_compute_capabilities = { only_with = "CUDA", doc = "CMAKE_CUDA_ARCHITECTURES" } },
  defaults = { configure_cmd = "cmake" },
  takes = { cmake_options = true, configure_options = false },
  steps = {
    configure = function(ctx)
      local params = ctx.params
      shell.warn_of_unused(ctx, "it is for a configure script", ONLY_FOR_CONFIGURE)
      cmake.set_search_paths(ctx)
      enter_build_folder(ctx)
      local shared = params.build_shared_libs
      local given =
        shell.join(params.configopts, shared ~= nil and "-DBUILD_SHARED_LIBS=" .. (shared and "ON" or "OFF"))
      if shell.either(params.configure_cmd, "cmake") ~= "cmake" then
        ctx:sh(shell.join(params.preconfigopts, params.configure_cmd, options.cmake(ctx, given)))
        return
      end
      -- `srcdir` is shell text, and "." stays right after a `cd` in preconfigopts.
      local source = params.separate_build_dir == false and "." or ebb.quote(ctx.state.source_dir)
      ctx:sh(shell.join(
        params.preconfigopts,
        (params.configure_cmd_prefix or "") .. "cmake",
        params.generator and "-G " .. ebb.quote(params.generator),
        options.cmake(ctx, given, cmake.defaults(ctx)),
        paths.below(source, params.srcdir)
      ))
    end,

    test = function(ctx, super)
      local params = ctx.params
      ctx.env.CTEST_OUTPUT_ON_FAILURE = "True"
      if params.runtest == true and not params.test_cmd then
        local recent = ebb.compare_versions(shell.version_of(ctx, "cmake") or "3.17", "3.17") >= 0
        params.test_cmd = recent and "ctest --no-tests=error" or "ctest"
      end
      super()
    end,
  },
}
