local checks = require("lib.checks")
local options = require("lib.options")
local shell = require("lib.shell")

-- The libraries that CMake bundles, by the dependency that replaces them.
local BUNDLED = { bzip2 = "BZIP2", cURL = "CURL", expat = "EXPAT", libarchive = "LIBARCHIVE", zlib = "ZLIB" }

---@param ctx Context
---@param bootstrap_options string
---@return string
local function definitions(ctx, bootstrap_options)
  local words = {
    "-DCMAKE_USE_OPENSSL=" .. (ctx.params.use_openssl and "ON" or "OFF"),
    "-DBUILD_TESTING=" .. (ctx.params.runtest and "ON" or "OFF"),
  }
  for name, library in ebb.sorted_pairs(BUNDLED) do
    local dependency = ctx.deps[name]
    local chosen = shell.mentions(bootstrap_options, "-system-" .. name:lower())
    if dependency and dependency.direct and not dependency.build_only and not chosen then
      words[#words + 1] = ("-DCMAKE_USE_SYSTEM_%s=ON"):format(library)
    end
  end
  return table.concat(words, " ")
end

---@type Easyblock
return {
  doc = "Bootstraps CMake. In configopts, what follows ` -- ` goes to CMake itself.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    use_openssl = { type = "boolean", default = true, doc = "Give the bundled curl https" },
  },
  steps = {
    configure = function(ctx, super)
      local given = " " .. ctx.params.configopts .. " "
      local for_bootstrap, for_cmake = given:match("^(.-) %-%- (.*)$")
      for_bootstrap = for_bootstrap or given
      ctx:with_cores(function(cores)
        ctx.params.configopts =
          shell.join("--parallel=" .. cores, for_bootstrap, "--", definitions(ctx, for_bootstrap), for_cmake)
        super()
      end)
    end,

    install = function(ctx, super)
      super()
      -- Red Hat's names, such as cmake3, which would otherwise find the system's older copy.
      for _, program in ipairs({ "ccmake", "cmake", "cpack", "ctest" }) do
        local path = ctx.installdir .. "/bin/" .. program
        if ctx:stat(path) then
          ctx:symlink(program, path .. ctx.version:match("^%d+"))
        end
      end
    end,
  },

  sanity = function(ctx)
    return {
      files = checks.each("bin/%s", options.list("cmake", "cpack", "ctest", ctx.deps.ncurses and "ccmake")),
      dirs = {},
      commands = {
        {
          shell = "cat >CMakeLists.txt && cmake . && ctest",
          stdin = "cmake_minimum_required(VERSION 3.10)\nproject(check NONE)\nenable_testing()\nadd_test(runs true)\n",
        },
      },
    }
  end,
}
