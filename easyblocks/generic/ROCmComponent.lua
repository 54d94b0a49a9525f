local rocm = require("lib.rocm")

-- The dependency that compiles for each platform's GPUs.
local COMPILERS = { amd = "ROCm-LLVM", nvidia = "CUDA" }

---@type Easyblock
return {
  doc = "Builds a library or tool of ROCm with CMake, for AMD's GPUs or for NVIDIA's.",
  parent = "CMakeMake",
  revision = 1,
  parameters = {
    hip_platform = { type = "string", default = "amd", doc = "Whose GPUs HIP is for: amd or nvidia" },
    ignore_system_rocm = { type = "boolean", default = true, doc = "Keep CMake out of /opt/rocm" },
  },
  settings = rocm.settings,

  cmake_options = function(ctx)
    local platform, gpus = ctx.params.hip_platform, rocm.gpus(ctx)
    local needed = COMPILERS[platform] or ctx:fail(("hip_platform is '%s'"):format(platform), "use amd or nvidia")
    ctx:expect(ctx:has(needed), ("hip_platform is %s, and %s is not loaded"):format(platform, needed), "depend on it")
    local targets = platform == "amd" and #gpus > 0 and gpus or nil
    return {
      HIP_PLATFORM = platform,
      -- ROCm's projects are moving from the first name to the second.
      AMDGPU_TARGETS = targets,
      GPU_TARGETS = targets,
      CMAKE_IGNORE_PREFIX_PATH = ctx.params.ignore_system_rocm and "/opt/rocm" or nil,
    }
  end,
}
