local checks = require("lib.checks")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

-- BLIS's configurations. Its own choice, `auto`, would be for the build host.
local CONFIGURATIONS = {
  { "zen5", "zen5" }, { "zen4", "zen5" }, { "zen4", "zen4" }, { "zen3", "zen5" }, { "zen3", "zen4" },
  { "zen3", "zen3" }, { "zen2", "zen2" }, { "zen", "zen" },
  { "bulldozer", "bulldozer" }, { "piledriver", "piledriver" }, { "steamroller", "steamroller" },
  { "skx", "avx512vl" }, { "haswell", "avx2" }, { "sandybridge", "avx" }, { "penryn", "ssse3" },
  { "a64fx", "a64fx" }, { "thunderx2", "thunderx2" }, { "armsve", "sve" }, { "cortexa57", "asimd" },
  { "power10", "power10le" }, { "power9", "power9le" },
}

---@type Easyblock
return {
  doc = "Builds BLIS, or AMD's AOCL-BLAS, with the kernels of the target.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    cpu_architecture = { type = "string", default = "auto", doc = "BLIS's configuration; auto is the target's" },
    enable_cblas = { type = "boolean", default = true, doc = "Also build the interface for C" },
    enable_shared = { type = "boolean", default = true, doc = "Also build the shared library" },
    threading_implementation = { type = "string", default = "openmp", doc = "openmp, pthreads or single" },
  },

  environment = function(ctx)
    -- BLIS would set the sizes of the cache's sectors, which not every system lets a program do.
    return ctx.target.name == "a64fx" and { CFLAGS = { ctx.env.CFLAGS, "-DCACHE_SECTOR_SIZE_READONLY" } } or {}
  end,

  configure_options = function(ctx)
    return {
      ["--enable-cblas"] = ctx.params.enable_cblas,
      ["--enable-shared"] = ctx.params.enable_shared,
      ["--enable-threading"] = ctx.params.threading_implementation,
    }
  end,

  steps = {
    configure = function(ctx, super)
      local name = ctx.params.cpu_architecture
      if name == "auto" then
        name = toolchain.for_target(ctx, CONFIGURATIONS, function(one)
          return ctx.rehearsal or ctx:stat("config/" .. one)
        end)
      end
      ctx.params.configopts = shell.join(ctx.params.configopts, name or "generic")
      super()
    end,
  },

  sanity = function(ctx)
    local params = ctx.params
    local name = ctx.name == "AOCL-BLAS" and params.threading_implementation ~= "single" and "blis-mt" or "blis"
    return {
      headers = { "blis/blis.h", params.enable_cblas and "blis/cblas.h" },
      libraries = { params.enable_shared and name },
      static_libraries = { name },
      commands = { params.enable_cblas and checks.matrix_product("-l" .. name .. " -lm -fopenmp") },
    }
  end,

  module = function(_, super)
    return tables.extended(super(), { paths = { CPATH = { "include/blis" } } })
  end,
}
