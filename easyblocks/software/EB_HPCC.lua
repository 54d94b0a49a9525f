local checks = require("lib.checks")
local options = require("lib.options")
local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

-- HPC Challenge has no configure script; it reads this file instead.
local SETTINGS = [[
CD = cd
MKDIR = mkdir -p
RM = rm -f
TOUCH = touch
ARCH = $(arch)
TOPdir = ../../..
INCdir = $(TOPdir)/include
HPLlib = $(TOPdir)/lib/$(ARCH)/libhpl.a
HPL_DEFS = -DHPL_CALL_CBLAS -I$(INCdir) -I$(INCdir)/$(ARCH)
HPL_LIBS = $(HPLlib) @BLAS@ -lm
CC = @MPICC@
CCNOOPT = $(HPL_DEFS)
CCFLAGS = $(HPL_DEFS) @CFLAGS@
LINKER = $(CC)
LINKFLAGS = @CFLAGS@ @LDFLAGS@
ARCHIVER = ar
ARFLAGS = r
RANLIB = ranlib
]]

---@type Easyblock
return {
  doc = "Builds the HPC Challenge benchmarks on the toolchain's MPI and BLAS.",
  parent = "ConfigureMake",
  revision = 1,
  takes = { configure_options = false },

  steps = {
    configure = function(ctx)
      options.no_configure(ctx)
      local values = {
        MPICC = toolchain.need(ctx, "MPICC"),
        BLAS = toolchain.need(ctx, "LIBBLAS"),
        CFLAGS = ctx.env.CFLAGS or "-O2",
        LDFLAGS = ctx.env.LDFLAGS or "",
      }
      ctx:write("hpl/Make.UNKNOWN", (SETTINGS:gsub("@(%u+)@", values)))
      -- MPI 3 removed these names. A recipe may have replaced them with a patch already.
      ctx:substitute("hpl/src/comm/HPL_packL.c", [[\bMPI_Address\b]], "MPI_Get_address", { optional = true })
      ctx:substitute("hpl/src/comm/HPL_packL.c", [[\bMPI_Type_struct\b]], "MPI_Type_create_struct", { optional = true })
    end,

    install = function(ctx)
      for _, file in ipairs({ "hpcc", "_hpccinf.txt" }) do
        ctx:copy(file, ctx.installdir .. "/bin/" .. file)
      end
    end,
  },

  sanity = function(ctx)
    -- The sample input, made smaller and for a grid of 1 by 2. Each benchmark checks its own result.
    local run = shell.join(
      [[sed -e 's/^[0-9]* *Ns/400 Ns/' -e 's/^[0-9]* *Ps/1 Ps/']],
      ebb.quote(ctx.installdir .. "/bin/_hpccinf.txt") .. " >hpccinf.txt && " .. checks.two_ranks(),
      "hpcc && grep -x CommWorldProcs=2 hpccoutf.txt && grep 'Ax-b.*PASSED' hpccoutf.txt",
      "&& grep -x Success=1 hpccoutf.txt"
    )
    return { programs = { "hpcc" }, files = { "bin/_hpccinf.txt" }, commands = { run } }
  end,
}
