local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local SUITES = { GCC = "gcc", Intel = "intel", LLVM = "clang", NVHPC = "nvhpc" }
local MPIS = { OpenMPI = "openmpi3", impi = "intel3", MPICH = "mpich4" }

--- A dependency's folder, or else false, so that configure takes none from the system. It looks for a filtered one.
---@param ctx Context
---@param name string
---@param folder? string
---@return string|false|nil
local function only_from(ctx, name, folder)
  if not tables.has(ctx.settings.filtered_deps, name) then
    return ctx:root(name, folder) or false
  end
end

---@param ctx Context
---@return table
local function score_p(ctx)
  local params, papi = ctx.params, ctx:version_is(">=10") and "--with-libpapi" or "--with-papi"
  local has_shmem = ctx:has("OpenMPI") and ctx:stat(ctx:root("OpenMPI", "bin/oshcc") --[[@as string]])
  local set = {
    ["--with-mpi"] = MPIS[toolchain.mpi(ctx)] or false,
    ["--with-shmem"] = has_shmem and "openmpi3" or false,
    ["--with-cubelib"] = only_from(ctx, "CubeLib", "bin"),
    ["--with-cubew"] = only_from(ctx, "CubeWriter", "bin"),
    ["--with-opari2"] = only_from(ctx, "OPARI2", "bin"),
    ["--with-otf2"] = only_from(ctx, "OTF2", "bin"),
    ["--with-llvm"] = ctx:root("LLVM", "bin"),
    ["--with-libbfd-include"] = ctx:root("binutils", "include"),
    ["--with-libbfd-lib"] = ctx:root("binutils", "lib"),
    ["--with-libunwind"] = only_from(ctx, "libunwind"),
    ["--with-libamdhip64"] = only_from(ctx, "HIP"),
    ["--with-librocm_smi64"] = only_from(ctx, "rocm-smi"),
    ["--with-libroctracer64"] = only_from(ctx, "rocTracer"),
    ["--enable-cuda"] = ctx:has("CUDA"),
    ["--with-libcudart"] = ctx:root("CUDA"),
    [papi .. (ctx:version_is(">=10") and "-include" or "-header")] = ctx:root("PAPI", "include"),
    [papi .. "-lib"] = ctx:root("PAPI", "lib"),
  }
  if not ctx:has("PAPI") then
    set[papi] = only_from(ctx, "PAPI")
  end
  if ctx:version_is(">=9") then
    set["--with-libgotcha"] = only_from(ctx, "GOTCHA")
  else
    set["--with-pdt"] = only_from(ctx, "PDT", "bin")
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
      ["--with-cubew"] = only_from(ctx, "CubeWriter", "bin"),
      ["--with-otf2"] = only_from(ctx, "OTF2", "bin"),
    }
  end,
  OTF2 = function(ctx) return { ["--with-sionlib"] = only_from(ctx, "SIONlib", "bin") } end,
  CubeGUI = function(ctx) return { ["--with-qt"] = ctx:root("Qt6", "bin") or ctx:root("Qt5", "bin") } end,
  CubeLib = function(ctx) return { ["--with-frontend-zlib"] = only_from(ctx, "zlib") } end,
  CubeWriter = function(ctx) return { ["--with-backend-zlib"] = only_from(ctx, "zlib") } end,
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
