local checks = require("lib.checks")
local shell = require("lib.shell")
local tables = require("lib.tables")

-- This is the one call that needs no GPU.
local HAS_VERSION = [[
int ncclGetVersion(int *);
int main(void) { int version = 0; return ncclGetVersion(&version) || !version; }
]]

---@type Easyblock
return {
  doc = "Builds NCCL for the GPUs that are named, or else for all that it supports.",
  parent = "ConfigureMake",
  revision = 1,
  settings = { cuda_compute_capabilities = { doc = "The GPUs to compile for" } },

  make_options = function(ctx)
    local codes = {}
    for index, capability in ipairs(ctx.settings.cuda_compute_capabilities) do
      local number = capability:gsub("%.", "")
      codes[index] = ("-gencode=arch=compute_%s,code=sm_%s"):format(number, number)
    end
    return { PREFIX = ctx.installdir, CUDA_HOME = ctx:root("CUDA"), NVCC_GENCODE = codes[1] and codes }
  end,

  steps = {
    configure = function(ctx)
      shell.warn_of_unused(ctx, "NCCL has no configure script", { "preconfigopts", "configopts", "configure_cmd" })
    end,

    install = function(ctx, super)
      super()
      ctx:copy("LICENSE.txt", ctx.installdir .. "/LICENSE.txt")
    end,
  },

  sanity = function()
    return {
      headers = { "nccl.h" },
      libraries = { "nccl" },
      static_libraries = { "nccl_static" },
      files = { "lib/pkgconfig/nccl.pc" },
      commands = { checks.program("gcc -x c", "-lnccl", HAS_VERSION) },
    }
  end,

  module = function(_, super)
    return tables.extended(super(), { paths = { NCCL_HOME = { "" } } })
  end,
}
