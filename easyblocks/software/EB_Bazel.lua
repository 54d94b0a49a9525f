local bazel = require("lib.bazel")
local options = require("lib.options")
local shell = require("lib.shell")

---@param ctx Context
---@return string
local function own_java(ctx)
  return ctx:version_is(">=7") and "--tool_java_runtime_version=local_jdk" or "--host_javabase=@local_jdk//:jdk"
end

---@type Easyblock
return {
  doc = "Builds Bazel itself. With runtest it has the network, since its tests download rules.",
  revision = 1,
  parameters = { static = { type = "boolean", default = true, doc = "Link the C++ run time into it" } },

  adapt = function(params)
    return { params = { sandbox = params.runtest and rawget(params, "sandbox") == nil and "network" or nil } }
  end,

  environment = function(ctx)
    return {
      -- Bazel clears PATH for its actions, so it must be told where the wrapper is.
      CC = bazel.compiler(ctx),
      EMBED_LABEL = ctx.version,
      VERBOSE = "yes",
      BAZEL_LINKOPTS = ctx.params.static and "-static-libstdc++:-static-libgcc",
      BAZEL_LINKLIBS = ctx.params.static and "-l%:libstdc++.a",
    }
  end,

  steps = {
    -- The archive has no top folder.
    extract = function(ctx)
      ctx:unpack_sources(nil, ctx.builddir .. "/src")
      ctx.srcdir = ctx.builddir .. "/src"
    end,

    configure = function(ctx)
      options.no_configure(ctx)
      local rules = "src/main/java/com/google/devtools/build/lib/BUILD"
      if ctx:stat(rules) then
        ctx:substitute(rules, "`mktemp -d /tmp/tmp.X+`", "`mktemp -d`", { optional = true })
      end
    end,

    build = function(ctx)
      ctx:with_cores(function(cores)
        local more = shell.join("--jobs=" .. cores, "--spawn_strategy=local", own_java(ctx), ctx.params.buildopts)
        ctx:sh(shell.join(ctx.params.prebuildopts, "bash compile.sh"), { env = { EXTRA_BAZEL_ARGS = more } })
      end)
    end,

    test = function(ctx)
      local params = ctx.params
      if params.runtest then
        local program = "output/bazel --batch --output_user_root=" .. ebb.quote(ctx.builddir .. "/bazel-root")
        local command = params.runtest == true and "test" or params.runtest
        local common = ("--jobs=%d --spawn_strategy=local --verbose_failures --build_tests_only"):format(ctx.parallel)
        ctx:sh(shell.join(params.pretestopts, program, command, common, own_java(ctx), params.testopts))
      end
    end,

    install = function(ctx)
      ctx:copy("output/bazel", ctx.installdir .. "/bin/bazel")
    end,
  },

  sanity = function(ctx)
    return { programs = { "bazel" }, commands = { "bazel --version | grep -F " .. ebb.quote(ctx.version) } }
  end,
}
