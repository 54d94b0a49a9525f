local toolchain = require("lib.toolchain")

---@type Easyblock
return {
  doc = "Builds PoCL as the OpenCL library itself, with its headers, and with a kernel library for the target.",
  parent = "CMakeNinja",
  revision = 1,

  cmake_options = function(ctx)
    -- It would ask LLVM about the build host. GCC and LLVM have the same names for processors, but a
    -- version of Arm's instructions is none.
    local flags = toolchain.cpu_flags(ctx)
    local cpu = flags:match("%-mcpu=([%w_.-]+)") or flags:match("%-march=([%w_.-]+)")
    return {
      LLC_HOST_CPU = cpu and cpu:gsub("^armv.*", "generic"),
      ENABLE_ICD = false,
      INSTALL_OPENCL_HEADERS = true,
      ENABLE_CUDA = ctx:has("CUDA"),
      WITH_LLVM_CONFIG = ctx:root("Clang", "bin/llvm-config") or ctx:root("LLVM", "bin/llvm-config"),
      STATIC_LLVM = ctx:has("Clang") or nil,
    }
  end,

  sanity = function()
    return { programs = { "poclcc" }, headers = { "CL/cl.h" }, libraries = { "OpenCL" }, commands = { "poclcc -h" } }
  end,
}
