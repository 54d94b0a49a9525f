-- The FFTW interfaces that MKL ships as source, for the easyblocks imkl and imkl-FFTW.

local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

-- What ends a library's name. The makefiles do not know NVHPC, whose libraries are built by the GCC beneath it.
local SUFFIXES = { Intel = "intel", GCC = "gnu", NVHPC = "nvhpc" }
-- The makefiles' default is Intel MPI.
local MPI_NAMES = { OpenMPI = "openmpi", NVHPC = "openmpi", MPICH = "mpich2", MVAPICH2 = "mpich2", psmpi = "mpich2" }
local DOUBLE, SINGLE = "PRECISION=MKL_DOUBLE", "PRECISION=MKL_SINGLE"

local mkl = {}

--- One static library. Each has a position-independent twin, whose name ends in `_pic`.
---@class Interface
---@field folder string
---@field name string
---@field options string[]  For make
---@field flags string  For the compiler

---@param ctx Context
---@return Interface[]
local function interfaces(ctx)
  local family, mpi, list = toolchain.family(ctx), toolchain.mpi(ctx), {}
  local suffix = SUFFIXES[family]
    or ctx:fail(("MKL's FFTW interfaces cannot be built with %s"):format(family), "use Intel's compilers or GCC")
  --- Each variant is the end of a library's name, and then its options.
  local function add(folder, variants)
    for _, pic in ipairs({ "", "_pic" }) do
      for _, variant in ipairs(variants) do
        local options = tables.items(variant)
        local name = ("lib%s_%s%s"):format(folder, table.remove(options, 1), pic)
        list[#list + 1] = { folder = folder, name = name, options = options, flags = pic ~= "" and "-fPIC" or "" }
      end
    end
  end
  local precisions = { { "double_" .. suffix, DOUBLE }, { "single_" .. suffix, SINGLE } }
  add("fftw2xc", precisions)
  add("fftw2xf", precisions)
  add("fftw3xc", { { suffix } })
  add("fftw3xf", { { suffix } })
  local older, newer = {}, {}
  for _, integers in ipairs(mpi and { "lp64", "ilp64" } or {}) do
    local width, which = "interface=" .. integers, MPI_NAMES[mpi] and "mpi=" .. MPI_NAMES[mpi]
    older[#older + 1] = { "DOUBLE_" .. integers, DOUBLE, width, which }
    older[#older + 1] = { "SINGLE_" .. integers, SINGLE, width, which }
    newer[#newer + 1] = { integers, width, which }
  end
  add("fftw2x_cdft", older)
  add("fftw3x_cdft", newer)
  return list
end

--- The names of the files that `build_interfaces` makes.
---@param ctx Context
---@return string[]
function mkl.interface_files(ctx)
  local names = {}
  for index, interface in ipairs(interfaces(ctx)) do
    names[index] = interface.name .. ".a"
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
    local out, flags = work .. "/built/" .. interface.name, interface.flags
    ctx:mkdir(out)
    local words = { "make", "-f", "makefile", "libintel64", compiler, "MKLROOT=" .. root, "INSTALL_DIR=" .. out }
    -- FFTW 3's makefiles have a second name for that folder.
    words[#words + 1] = interface.folder:find("^fftw3x[cf]") and "install_to=" .. out or nil
    local command = shell.quoted(tables.appended(words, interface.options))
    ctx:sh(shell.join(ctx.params.prebuildopts, command, ctx.params.buildopts), {
      cwd = work .. "/" .. interface.folder,
      -- Each makefile reads its flags from another of these.
      env = { CFLAGS = flags, COPTS = flags, SPEC_OPT = flags, OMPI_CC = family == "NVHPC" and "gcc" or nil },
    })
    local made = ctx:expect(ctx:glob("*.a", out)[1], "make left no library in " .. out, "see the log")
    ctx:copy(made or out .. "/*.a", ("%s/%s.a"):format(into, interface.name))
  end
end

return mkl
