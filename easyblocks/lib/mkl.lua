-- The FFTW interfaces that MKL ships as source, for the easyblocks imkl and imkl-FFTW.

local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

-- What ends a library's name. The makefiles do not know NVHPC, whose libraries are built by the GCC beneath it.
local SUFFIXES = { Intel = "intel", GCC = "gnu", NVHPC = "nvhpc" }
-- The makefiles' default is Intel MPI.
local MPI_NAMES = { OpenMPI = "openmpi", NVHPC = "openmpi", MPICH = "mpich2", MVAPICH2 = "mpich2", psmpi = "mpich2" }

local mkl = {}

--- One static library, which is built twice: the second is position-independent, and its name ends in `_pic`.
---@class Interface
---@field folder string
---@field name string
---@field options string[]  For make

---@param ctx Context
---@return Interface[]
local function interfaces(ctx)
  local family, mpi, list = toolchain.family(ctx), toolchain.mpi(ctx), {}
  local suffix = SUFFIXES[family]
    or ctx:fail(("MKL's FFTW interfaces cannot be built with %s"):format(family), "use Intel's compilers or GCC")
  local function add(folder, ending, ...)
    list[#list + 1] = { folder = folder, name = ("lib%s_%s"):format(folder, ending), options = tables.items({ ... }) }
  end
  for _, language in ipairs({ "c", "f" }) do
    add("fftw2x" .. language, "double_" .. suffix, "PRECISION=MKL_DOUBLE")
    add("fftw2x" .. language, "single_" .. suffix, "PRECISION=MKL_SINGLE")
    add("fftw3x" .. language, suffix)
  end
  for _, integers in ipairs(mpi and { "lp64", "ilp64" } or {}) do
    local width, which = "interface=" .. integers, MPI_NAMES[mpi] and "mpi=" .. MPI_NAMES[mpi]
    add("fftw2x_cdft", "DOUBLE_" .. integers, "PRECISION=MKL_DOUBLE", width, which)
    add("fftw2x_cdft", "SINGLE_" .. integers, "PRECISION=MKL_SINGLE", width, which)
    add("fftw3x_cdft", integers, width, which)
  end
  return list
end

--- The names of the files that `build_interfaces` makes.
---@param ctx Context
---@return string[]
function mkl.interface_files(ctx)
  local names = {}
  for _, interface in ipairs(interfaces(ctx)) do
    names = tables.appended(names, { interface.name .. ".a", interface.name .. "_pic.a" })
  end
  return names
end

--- The folder of MKL's sources and tools.
---@param root string  MKLROOT
---@param version string
---@return string
function mkl.shared(root, version)
  return ebb.compare_versions(version, "2024") >= 0 and root .. "/share/mkl" or root
end

--- Builds them in a copy, since the MKL may be another install.
---@param ctx Context
---@param root string  MKLROOT
---@param version string  MKL's
---@param into string
function mkl.build_interfaces(ctx, root, version, into)
  local work, family = paths.new_folder(ctx, "interfaces"), toolchain.family(ctx)
  local compiler = family == "Intel" and "compiler=intel" or "compiler=gnu"
  ctx:copy(mkl.shared(root, version) .. "/interfaces", work)
  for _, interface in ipairs(interfaces(ctx)) do
    for _, is_pic in ipairs({ false, true }) do
      local name, flags = interface.name .. (is_pic and "_pic" or ""), is_pic and "-fPIC" or ""
      local out = work .. "/built/" .. name
      ctx:mkdir(out)
      local words = { "make", "-f", "makefile", "libintel64", compiler, "MKLROOT=" .. root, "INSTALL_DIR=" .. out }
      local command = shell.quoted(tables.appended(words, interface.options))
      ctx:sh(shell.join(ctx.params.prebuildopts, command, ctx.params.buildopts), {
        cwd = work .. "/" .. interface.folder,
        -- Each makefile reads its flags from another of these.
        env = { CFLAGS = flags, COPTS = flags, SPEC_OPT = flags, OMPI_CC = family == "NVHPC" and "gcc" or nil },
      })
      local made = ctx:expect(ctx:glob("*.a", out)[1], "make left no library in " .. out, "see the log")
      ctx:copy(made or out .. "/*.a", ("%s/%s.a"):format(into, name))
    end
  end
end

return mkl
