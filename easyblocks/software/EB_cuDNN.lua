local checks = require("lib.checks")
local tables = require("lib.tables")

local SAME_VERSION = [[
#include <stddef.h>
#include <cudnn_version.h>
size_t cudnnGetVersion(void);
int main(void) { return cudnnGetVersion() != CUDNN_VERSION; }
]]

---@type Easyblock
return {
  doc = "Installs NVIDIA's archive of cuDNN. Its recipes may use %(cudnnarch)s for the CPU family.",
  parent = "Tarball",
  revision = 1,

  adapt = function(params, host)
    local is_old = ebb.compare_versions(params.version, "8.3.3") < 0
    local names = is_old and { x86_64 = "x64", aarch64 = "aarch64sbsa" } or { aarch64 = "sbsa" }
    return { templates = { cudnnarch = names[host.family] or host.family } }
  end,

  steps = {
    extract = function(ctx, super)
      ctx:expect_eula("cuDNN", "https://docs.nvidia.com/deeplearning/cudnn/latest/reference/eula.html")
      super()
    end,
  },

  sanity = function()
    return {
      headers = { "cudnn.h" },
      libraries = { "cudnn" },
      commands = { checks.program("gcc -x c", "-lcudnn", SAME_VERSION) },
    }
  end,

  module = function(ctx, super)
    return tables.extended(super(), { vars = { CUDNN_HOME = ctx.installdir, CUDNN_PATH = ctx.installdir } })
  end,
}
