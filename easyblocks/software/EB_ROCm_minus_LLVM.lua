local llvm = require("lib.llvm")
local rocm = require("lib.rocm")
local tables = require("lib.tables")

---@param ctx Context
---@return string[]
local function back_ends(ctx)
  local chosen = llvm.back_ends(ctx, { ctx:has("CUDA") and "NVPTX" })
  for _, name in ipairs(chosen) do
    if name == "AMDGPU" or name == "all" then
      return chosen
    end
  end
  return tables.appended(chosen, { "AMDGPU" })
end

---@type Easyblock
return {
  doc = "Builds AMD's fork of LLVM, with amdclang and the libraries for its GPUs.",
  parent = "EB_LLVM",
  revision = 2,
  settings = rocm.settings,

  -- The offloading run time looks for the device libraries, which an earlier component of the bundle installs.
  environment = function(ctx)
    return { AMDDeviceLibs_DIR = ctx.installdir .. "/lib/cmake/AMDDeviceLibs" }
  end,

  cmake_options = function(ctx)
    local gpus = rocm.gpus(ctx)
    if #gpus == 0 then
      ctx:fail("no AMD GPU is named", "pass --easyblock-setting=rocm.gpus=gfx90a, or set amdgcn_capabilities")
    elseif not ctx.state.source_dir then
      -- This is the first stage. It has no compiler-rt, so it could link nothing with these options.
      return {}
    end
    -- The parent would offload to all GPUs of both makers.
    local only_amd = ctx.params.build_openmp_offload and not ctx:has("CUDA") or nil
    return {
      LIBOMPTARGET_PLUGINS_TO_BUILD = only_amd and { "host", "amdgpu" },
      LIBOMPTARGET_DLOPEN_PLUGINS = only_amd and "amdgpu",
      LIBOMPTARGET_DEVICE_ARCHITECTURES = only_amd and ctx:version_is("<20") and gpus or nil,
      LLVM_TARGETS_TO_BUILD = back_ends(ctx),
      LLVM_EXTERNAL_PROJECTS = "device-libs",
      LLVM_EXTERNAL_DEVICE_LIBS_SOURCE_DIR = ctx.state.source_dir .. "/amd/device-libs",
      LLVM_ENABLE_PER_TARGET_RUNTIME_DIR = true,
      CLANG_DEFAULT_RTLIB = "compiler-rt",
      CLANG_DEFAULT_UNWINDLIB = "libgcc",
      CLANG_ENABLE_AMDCLANG = true,
      DEFAULT_ROCM_PATH = ctx.installdir,
      LIBOMP_COPY_EXPORTS = false,
      LIBOMP_OMPD_SUPPORT = true,
      LIBOMPTARGET_AMDGCN_GFXLIST = ctx:version_is("<20") and gpus or nil,
      LIBOMPTARGET_FORCE_DLOPEN_LIBHSA = false,
    }
  end,

  steps = {
    configure = function(ctx, super)
      -- The bundle gives all its components one `srcdir`, which is meant for the others.
      ctx.params.srcdir = "llvm"
      super()
    end,
  },

  sanity = function(_, super)
    return tables.extended(super(), { programs = { "amdclang", "amdclang++" }, dirs = { "amdgcn/bitcode" } })
  end,
}
