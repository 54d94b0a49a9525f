local shell = require("lib.shell")
local tables = require("lib.tables")

-- The highest level whose features the target has.
local AMD64_LEVELS = {
  { "v4", { "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl" } },
  { "v3", { "avx2", "bmi1", "bmi2", "fma", "f16c", "movbe" } },
  { "v2", { "sse4_2", "ssse3", "popcnt" } },
}

---@param target Target
---@return string
local function amd64_level(target)
  for _, level in ipairs(AMD64_LEVELS) do
    local has_all = true
    for _, feature in ipairs(level[2]) do
      has_all = has_all and target.features[feature]
    end
    if has_all then
      return level[1]
    end
  end
  return "v1"
end

--- Gives a project from before Go's modules a go.mod, and keeps it for the build.
---@param ctx Context
---@param env table<string, string>
local function make_module(ctx, env)
  if not ctx.params.modulename then
    ctx:fail("the source has no go.mod", "set modulename to the project's import path, or correct start_dir")
  end
  ctx:run({ "go", "mod", "init", ctx.params.modulename }, { env = env })
  for _, dependency in ipairs(ctx.params.forced_deps) do
    ctx:run({ "go", "get", table.concat(dependency, "@") }, { env = env })
  end
  ctx:run({ "go", "mod", "tidy" }, { env = env })
  for _, file in ipairs(ctx:glob("go.[ms][ou][dm]")) do
    ctx:copy(file, ctx.download_cache .. "/made/" .. file:match("[^/]*$"))
  end
end

---@type Easyblock
return {
  doc = "Installs a Go program with go install. The modules that it needs are downloaded beforehand.",
  revision = 1,
  parameters = {
    forced_deps = { type = "list", default = {}, doc = "Without a go.mod, { module, version } pairs to put in it" },
  },
  -- Go's runtime picks among its routines by the processor that it runs on.
  defaults = { cpu_dispatch = true },
  steps = {
    prefetch = function(ctx)
      local env = { GOMODCACHE = ctx.download_cache .. "/modules" }
      if not ctx:stat("go.mod") and not ctx.rehearsal then
        make_module(ctx, env)
      elseif not ctx:stat("vendor/modules.txt") then
        ctx:run({ "go", "mod", "download" }, { env = env })
      end
    end,

    prepare = function(ctx, super)
      super()
      shell.need(ctx, "go", "Go")
      local env = ctx.env
      env.GOPATH, env.GOCACHE, env.GOBIN = ctx.tmpdir .. "/go", ctx.tmpdir .. "/go-cache", ctx.installdir .. "/bin"
      env.GOFLAGS, env.GOTOOLCHAIN = "-modcacherw -trimpath", "local"
      env.GOAMD64 = ctx.target.family == "x86_64" and amd64_level(ctx.target) or nil
    end,

    configure = function(ctx)
      if not ctx:stat("go.mod") and ctx:stat(ctx.download_cache .. "/made") then
        ctx:copy(ctx.download_cache .. "/made", ctx.srcdir)
      end
    end,

    install = function(ctx)
      -- What was downloaded has a proxy's layout, and go.sum still checks it.
      ctx.env.GOPROXY, ctx.env.GOSUMDB = "file://" .. ctx.download_cache .. "/modules/cache/download", "off"
      ctx:with_cores(function(cores)
        ctx:sh(shell.join(ctx.params.preinstallopts, "go install -v -p " .. cores, ctx.params.installopts))
      end)
    end,
  },

  sanity = function(ctx, super)
    local program = ctx.name:lower()
    return tables.merged(super(), { files = { "bin/" .. program }, dirs = {}, commands = { { program, "--help" } } })
  end,
}
