local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Installs Intel's Trace Analyzer and Collector straight into the install, where nothing links to it unasked.",
  parent = "IntelBase",
  revision = 1,
  parameters = { preferredmpi = { type = "string", default = "impi3", doc = "The module's VT_MPI" } },
  defaults = { requires_runtime_license = false },

  steps = {
    install = function(ctx, super)
      super()
      local folder = ("%s/itac/%s"):format(ctx.installdir, ctx.version)
      ctx:copy(folder, ctx.installdir)
      ctx:remove(ctx.installdir .. "/itac")
    end,
  },

  sanity = function()
    return { headers = { "VT.h", "VT.inc" }, dirs = { "bin", "lib", "slib" } }
  end,

  module = function(ctx, super)
    return tables.extended(super(), {
      paths = { PATH = { "bin/intel64", "bin64" }, LD_LIBRARY_PATH = { "lib/intel64", "slib" } },
      vars = {
        VT_ADD_LIBS = "-ldwarf -lelf -lvtunwind -lnsl -lm -ldl -lpthread",
        VT_LIB_DIR = ctx.installdir .. "/lib",
        VT_MPI = ctx.params.preferredmpi,
        VT_ROOT = ctx.installdir,
        VT_SLIB_DIR = ctx.installdir .. "/slib",
      },
      without = { "CPATH", "LIBRARY_PATH" },
    })
  end,
}
