local toolchain = require("lib.toolchain")

local SUITES = { GCC = "gcc", Intel = "intel", LLVM = "clang", NVHPC = "nvhpc" }
local MPIS = { OpenMPI = "openmpi3", impi = "intel3", MPICH = "mpich4" }

--- The folder of a dependency's programs, or else false, so that configure takes none from the system.
---@param ctx Context
---@param name string
---@return string|false
local function programs_of(ctx, name)
  return ctx:root(name, "bin") or false
end

---@param ctx Context
---@return table
local function score_p(ctx)
  local params, papi = ctx.params, ctx:version_is(">=10") and "--with-libpapi" or "--with-papi"
  local has_shmem = ctx:has("OpenMPI") and ctx:stat(ctx:root("OpenMPI", "bin/oshcc") --[[@as string]])
  local set = {
    ["--with-mpi"] = MPIS[toolchain.mpi(ctx)] or false,
    ["--with-shmem"] = has_shmem and "openmpi3" or false,
    ["--with-cubelib"] = programs_of(ctx, "CubeLib"),
    ["--with-cubew"] = programs_of(ctx, "CubeWriter"),
    ["--with-opari2"] = programs_of(ctx, "OPARI2"),
    ["--with-otf2"] = programs_of(ctx, "OTF2"),
    ["--with-llvm"] = ctx:root("LLVM", "bin"),
    ["--with-libbfd-include"] = ctx:root("binutils", "include"),
    ["--with-libbfd-lib"] = ctx:root("binutils", "lib"),
    ["--with-libunwind"] = ctx:root("libunwind") or false,
    ["--with-libamdhip64"] = ctx:root("HIP") or false,
    ["--with-librocm_smi64"] = ctx:root("rocm-smi") or false,
    ["--with-libroctracer64"] = ctx:root("rocTracer") or false,
    ["--enable-cuda"] = ctx:has("CUDA"),
    ["--with-libcudart"] = ctx:root("CUDA"),
    [papi .. (ctx:version_is(">=10") and "-include" or "-header")] = ctx:root("PAPI", "include"),
    [papi .. "-lib"] = ctx:root("PAPI", "lib"),
  }
  if not ctx:has("PAPI") then
    set[papi] = false
  end
  if ctx:version_is(">=9") then
    set["--with-libgotcha"] = ctx:root("GOTCHA") or false
  else
    set["--with-pdt"] = programs_of(ctx, "PDT")
  end
  if ctx:version_is(">=10") then
    set["--enable-download-externals"], set["--enable-fortran"] = false, params.enable_fortran
    set["--enable-mpif08"] = params.enable_mpi_f08 and toolchain.mpi(ctx) ~= nil
    set["--enable-rocm-adapter"] = false
  end
  local plugin = ({ GCC = "gcc", LLVM = ctx:version_is(">=9") and "llvm" })[toolchain.family(ctx)]
  if plugin then
    set["--enable-" .. plugin .. "-plugin"] = params.enable_compiler_plugin
  end
  return set
end

---@type table<string, fun(ctx: Context): table>
local OPTIONS = {
  ["Score-P"] = score_p,
  Scalasca = function(ctx)
    local mpi = MPIS[toolchain.mpi(ctx)] or false
    return {
      ["--with-mpi"] = mpi,
      ["--with-cubew"] = programs_of(ctx, "CubeWriter"),
      ["--with-otf2"] = programs_of(ctx, "OTF2"),
    }
  end,
  OTF2 = function(ctx) return { ["--with-sionlib"] = programs_of(ctx, "SIONlib") } end,
  CubeGUI = function(ctx) return { ["--with-qt"] = ctx:root("Qt6", "bin") or ctx:root("Qt5", "bin") } end,
  CubeLib = function(ctx) return { ["--with-frontend-zlib"] = ctx:root("zlib") or false } end,
  CubeWriter = function(ctx) return { ["--with-backend-zlib"] = ctx:root("zlib") or false } end,
}

---@type Easyblock
return {
  doc = "Builds Score-P, Scalasca, OTF2 or a part of Cube, for the toolchain's compilers and MPI.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    enable_compiler_plugin = { type = "boolean", default = true, doc = "Build Score-P's plugin for GCC or LLVM" },
    enable_fortran = { type = "boolean", default = true, doc = "From Score-P 10, support Fortran" },
    enable_mpi_f08 = { type = "boolean", default = true, doc = "From Score-P 10, support MPI's Fortran 2008 module" },
  },

  -- Its configure scripts would build these into the tools that link users' programs.
  environment = function()
    return { CPPFLAGS = false, LDFLAGS = false, LIBS = false }
  end,

  configure_options = function(ctx)
    local names = "Score-P, Scalasca, OTF2, CubeGUI, CubeLib and CubeWriter"
    local set = (OPTIONS[ctx.name] or ctx:fail("this easyblock builds only " .. names, "use ConfigureMake"))(ctx)
    set["--with-nocross-compiler-suite"] = ctx.toolchain.options.oneapi and "oneapi" or SUITES[toolchain.family(ctx)]
    return set
  end,

  steps = {
    configure = function(ctx, super)
      -- Before 8.5, configure takes any folder with `yes` or `no` in its path for that answer.
      if ctx.name == "Score-P" and ctx:version_is(">=8 <8.5") then
        for _, script in ipairs(ctx:glob("build-*/configure")) do
          ctx:substitute(script, [[\*yes\*\|\*no\*]], "yes*|no*|*yes|*no", { optional = true })
        end
      end
      super()
    end,
  },
}
