local copying = require("lib.copying")
local options = require("lib.options")
local shell = require("lib.shell")

-- The libraries that CMake bundles, by the dependency that replaces them.
local BUNDLED = { bzip2 = "BZIP2", cURL = "CURL", expat = "EXPAT", libarchive = "LIBARCHIVE", zlib = "ZLIB" }

local RUN_A_TEST = {
  shell = "cat >CMakeLists.txt && cmake . && ctest",
  stdin = "cmake_minimum_required(VERSION 3.10)\nproject(check NONE)\nenable_testing()\nadd_test(runs true)\n",
}

---@type Easyblock
return {
  doc = "Bootstraps CMake. In configopts, what follows ` -- ` goes to CMake itself.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    use_openssl = { type = "boolean", default = true, doc = "Give the bundled curl https" },
  },
  takes = { cmake_options = true },

  cmake_options = function(ctx)
    local values = { CMAKE_USE_OPENSSL = ctx.params.use_openssl or false, BUILD_TESTING = not not ctx.params.runtest }
    for name, library in pairs(BUNDLED) do
      local is_chosen = shell.mentions(ctx.params.configopts, "-system-" .. name:lower())
      if ctx:has_direct(name) and not ctx.deps[name].build_only and not is_chosen then
        values["CMAKE_USE_SYSTEM_" .. library] = true
      end
    end
    return values
  end,

  steps = {
    configure = function(ctx, super)
      local given = " " .. ctx.params.configopts .. " "
      local for_bootstrap, for_cmake = given:match("^(.-) %-%- (.*)$")
      for_cmake = options.cmake(ctx, for_cmake)
      ctx:with_cores(function(cores)
        ctx.params.configopts = shell.join("--parallel=" .. cores, for_bootstrap or given, "--", for_cmake)
        super()
      end)
    end,

    install = function(ctx, super)
      super()
      -- Red Hat's names, such as cmake3, which would otherwise find the system's older copy.
      for _, program in ipairs({ "ccmake", "cmake", "cpack", "ctest" }) do
        copying.alias(ctx, program, program .. ctx.version:match("^%d+"))
      end
    end,
  },

  sanity = function(ctx)
    return { programs = { "cmake", "cpack", "ctest", ctx:has("ncurses") and "ccmake" }, commands = { RUN_A_TEST } }
  end,
}
