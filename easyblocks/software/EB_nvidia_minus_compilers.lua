local nvhpc = require("lib.nvhpc")

---@type Easyblock
return {
  doc = "Installs nvc, nvc++ and nvfortran from NVIDIA's HPC SDK, and its CUDA unless that is a dependency.",
  revision = 1,
  parameters = {
    default_cuda_version = { type = "string", doc = "The version of the SDK's CUDA to use, if none is a dependency" },
    module_add_cuda = { type = "boolean", doc = "Keep the SDK's CUDA; it must agree with the dependencies" },
    module_add_profilers = { type = "boolean", default = false, doc = "Keep Nsight Compute and Nsight Systems" },
  },
  settings = { cuda_compute_capabilities = { doc = "The GPUs that the compilers build for by default" } },
  defaults = {
    cpu_dispatch = true,
    -- Its debugger, profilers and network plugins need libraries that only some hosts have.
    optional_libraries = { "*" },
  },

  steps = {
    extract = function(ctx, super)
      nvhpc.check_recipe(ctx)
      super()
    end,
    install = nvhpc.install,
  },

  sanity = nvhpc.sanity,
  module = nvhpc.module,
}
