local bazel = require("lib.bazel")
local copying = require("lib.copying")
local options = require("lib.options")
local shell = require("lib.shell")
local tables = require("lib.tables")

---@param ctx Context
local function configure(ctx)
  shell.need(ctx, "bazel", "Bazel")
  local params = ctx.params
  if params.configure_cmd then
    ctx:sh(shell.join(params.preconfigopts, params.configure_cmd, params.configopts))
  else
    options.no_configure(ctx)
  end
end

---@type Easyblock
return {
  doc = "Builds with Bazel and copies the listed files. Bazel's downloads are fetched first, so the build is offline.",
  revision = 1,
  parameters = tables.merged(copying.parameters, {
    bazel_targets = { type = "list", own = true, default = { "//..." }, doc = "What to build" },
    test_targets = { type = "list", own = true, default = {}, doc = "What to test; a leading - leaves one out" },
    configure_cmd = { type = "string", own = true, doc = "A command to run first, such as ./configure" },
    bazel_startup_opts = { type = "list", default = {}, doc = "Options that go before Bazel's command" },
    jvm_max_memory = { type = "integer", default = 4096, doc = "The most megabytes for Bazel itself" },
    memory_per_job = { type = "integer", default = 512, doc = "Megabytes for each job, which caps their number" },
    vendor_repositories = {
      type = "list",
      default = {},
      doc = "Globs for the repositories that download past Bazel's cache, as git and pip do; they are kept whole",
    },
  }),
  settings = {
    ["bazel.disk_cache"] = { shapes_result = false, doc = "Use and fill a cache in this folder" },
    ["bazel.remote_cache"] = { shapes_result = false, doc = "Use and fill the cache at this URL" },
    ["bazel.cache_read_only"] = { shapes_result = false, doc = "With true, add nothing to either cache" },
  },
  takes = { bazel_options = true },

  access = function(ctx)
    local cache = bazel.cache(ctx.settings)
    return { network = cache.remote ~= nil, writable = { not cache.read_only and cache.disk or nil } }
  end,

  steps = {
    prefetch = function(ctx)
      configure(ctx)
      bazel.fetch(ctx, ctx.params.bazel_targets)
      -- Apart, because a test target that is left out must not take a built one with it.
      if #ctx.params.test_targets > 0 then
        bazel.fetch(ctx, ctx.params.test_targets)
      end
    end,

    configure = configure,

    build = function(ctx)
      local params = ctx.params
      bazel.run(ctx, {
        command = "build",
        before = params.prebuildopts,
        after = params.buildopts,
        targets = params.bazel_targets,
      })
    end,

    test = function(ctx)
      local params = ctx.params
      if #params.test_targets > 0 and params.runtest ~= false then
        bazel.run(ctx, {
          command = "test",
          words = { "--test_output=errors" },
          before = params.pretestopts,
          after = shell.join(params.buildopts, params.testopts),
          targets = params.test_targets,
        })
      end
    end,

    install = function(ctx)
      copying.install_listed(ctx)
      -- Bazel makes its outputs read-only.
      ctx:run({ "chmod", "-R", "u+w", ctx.installdir })
    end,
  },
}
