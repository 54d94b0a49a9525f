-- The options of Kokkos, which LAMMPS carries inside it.

local toolchain = require("lib.toolchain")

-- By the first digits of a compute capability.
local GPUS = {
  ["5"] = "MAXWELL", ["6"] = "PASCAL", ["70"] = "VOLTA", ["72"] = "VOLTA", ["75"] = "TURING", ["8"] = "AMPERE",
  ["89"] = "ADA", ["9"] = "HOPPER", ["10"] = "BLACKWELL", ["12"] = "BLACKWELL",
}

local kokkos = {}

---@type table<string, Parameter>
kokkos.parameters = {
  kokkos_arch = {
    type = "string",
    doc = "Kokkos's name for the CPU, such as ZEN3; by default the target's flags decide",
  },
}

---@param ctx Context
---@return table<string, boolean>
function kokkos.options(ctx)
  -- The wrappers turn the -march=native that this stands for into the target's flags.
  local set = { ["Kokkos_ARCH_" .. (ctx.params.kokkos_arch or "NATIVE")] = true }
  set.Kokkos_ENABLE_OPENMP, set.Kokkos_ENABLE_CUDA = ctx.toolchain.options.openmp or false, ctx:has("CUDA")
  if ctx:has("CUDA") then
    local numbers = toolchain.gpu_numbers(ctx)
    local newest = numbers[#numbers]:match("%d+")
    local name = GPUS[newest] or GPUS[newest:sub(1, -2)] or ctx:fail("Kokkos has no name for the GPU sm_" .. newest)
    set["Kokkos_ARCH_" .. name .. newest] = true
    if #numbers > 1 then
      ctx:warn(("Kokkos is compiled for one GPU, so this build runs only on sm_%s"):format(newest))
    end
  end
  return set
end

return kokkos
