---@param what string
---@return Parameter
local function part(what)
  return { type = "boolean", default = false, doc = ("Keep %s; always so on top of nvidia-compilers"):format(what) }
end

-- lib/nvhpc.lua acts on these parameters where an easyblock declares them.
---@type Easyblock
return {
  doc = "Installs NVIDIA's HPC SDK. On top of nvidia-compilers, it adds MPI, NCCL, NVSHMEM and the maths libraries.",
  parent = "EB_nvidia_minus_compilers",
  revision = 1,
  parameters = {
    module_nvhpc_own_mpi = part("HPC-X, the SDK's Open MPI"),
    module_add_math_libs = part("cuBLAS, cuFFT and their kin"),
    module_add_nccl = part("the SDK's NCCL"),
    module_add_nvshmem = part("NVSHMEM"),
  },
}
