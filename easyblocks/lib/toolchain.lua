-- Questions about the toolchain's compilers and libraries.

local toolchain = {}

local USUAL = { CC = "gcc", CXX = "g++", FC = "gfortran", F77 = "gfortran", F90 = "gfortran" }
local NEEDS = { MPICC = "MPI", MPICXX = "MPI", LIBBLAS = "a BLAS", LIBLAPACK = "a LAPACK" }

---@alias CompilerVariable "CC"|"CXX"|"FC"|"F77"|"F90"

--- A compiler's command. With the `usempi` option, that is MPI's wrapper.
---@param ctx Context
---@param variable CompilerVariable
---@return string
function toolchain.compiler(ctx, variable)
  return ctx.env[variable] or USUAL[variable] or error(("there is no compiler %s"):format(variable), 2)
end

--- The same, but never MPI's wrapper.
---@param ctx Context
---@param variable CompilerVariable
---@return string
function toolchain.serial(ctx, variable)
  return ctx.env[variable .. "_SEQ"] or toolchain.compiler(ctx, variable)
end

--- The path that a command has on PATH. For a compiler that is ebb's wrapper, so the target's flags still apply.
---@param ctx Context
---@param command string
---@return string
function toolchain.path(ctx, command)
  for folder in (ctx.env.PATH or ""):gmatch("[^:]+") do
    if ctx:stat(folder .. "/" .. command) == "file" then
      return folder .. "/" .. command
    end
  end
  return command
end

--- The flags that choose the CPU: the recipe's `optarch`, or else the target's.
---@param ctx Context
---@param compiler? string  By default the toolchain's for C
---@return string
function toolchain.cpu_flags(ctx, compiler)
  local optarch = ctx.toolchain.options.optarch
  compiler = compiler or toolchain.serial(ctx, "CC")
  if type(optarch) == "string" and optarch ~= "" then
    return optarch:sub(1, 1) == "-" and optarch or "-" .. optarch
  end
  return optarch ~= false and optarch ~= "" and ctx:which(compiler) and ctx:target_flags(compiler) or ""
end

--- Whether a command is GCC's, and of this version or later.
---@param ctx Context
---@param command string
---@param since? string
---@return boolean
function toolchain.is_gcc(ctx, command, since)
  if command ~= "gcc" and command ~= "g++" and command ~= "gfortran" then
    return false
  end
  return not since or ebb.compare_versions(ctx:probe({ command, "-dumpversion" }) or "0", since) >= 0
end

--- A variable that the toolchain must have set, such as LIBBLAS.
---@param ctx Context
---@param variable string
---@return string
function toolchain.need(ctx, variable)
  local message = ("%s needs %s, and none is loaded"):format(ctx.name, NEEDS[variable] or variable)
  return ctx:expect(ctx.env[variable], message, "use a toolchain that has it, such as foss") or ("$" .. variable)
end

--- The flag that lets Fortran written before argument checks compile with GCC 10 and later.
---@param ctx Context
---@return string?
function toolchain.lenient_fortran(ctx)
  return toolchain.is_gcc(ctx, toolchain.serial(ctx, "FC"), "10") and "-fallow-argument-mismatch" or nil
end

--- The compilers' maker: GCC, Intel, LLVM or NVHPC.
---@param ctx Context
---@return string
function toolchain.family(ctx)
  return require("lib.toolchain.compilers").of(ctx).family
end

--- The name of the loaded MPI's module, such as OpenMPI.
---@param ctx Context
---@return string?
function toolchain.mpi(ctx)
  return (require("lib.toolchain.mpi").of(ctx) or {}).module
end

--- Whether the target has a feature, which may be another family's. No target lists vsx, which every ppc64le has.
---@param ctx Context
---@param feature string
---@return boolean?
function toolchain.target_has(ctx, feature)
  return feature == "vsx" and ctx.target.family == "ppc64le" or rawget(ctx.target.features, feature)
end

--- The CUDA compute capabilities, such as { "8.0" }. The easyblock must declare them in its `settings`.
---@param ctx Context
---@return string[]
function toolchain.gpus(ctx)
  local capabilities = ctx.settings.cuda_compute_capabilities
  if #capabilities == 0 then
    ctx:fail(
      "CUDA is a dependency, but no GPU is named",
      "pass --cuda-compute-capabilities=8.0, for example, or set cuda_compute_capabilities in the recipe"
    )
  end
  return capabilities
end

--- The same without their dots, such as { "80" }, from the oldest to the newest.
---@param ctx Context
---@return string[]
function toolchain.gpu_numbers(ctx)
  local numbers = {}
  for index, capability in ipairs(toolchain.gpus(ctx)) do
    numbers[index] = capability:gsub("%.", "")
  end
  table.sort(numbers, function(one, other)
    return ebb.compare_versions(one, other) < 0
  end)
  return numbers
end

--- The name of the first of these choices that fits the target. Each is a name, and then a CPU's name or a feature.
---@param ctx Context
---@param choices [string, string][]
---@param is_offered? fun(name: string): any
---@return string?
function toolchain.for_target(ctx, choices, is_offered)
  for _, choice in ipairs(choices) do
    local name, needs = choice[1], choice[2]
    if (ctx.target.name == needs or rawget(ctx.target.features, needs)) and (not is_offered or is_offered(name)) then
      return name
    end
  end
end

return toolchain
