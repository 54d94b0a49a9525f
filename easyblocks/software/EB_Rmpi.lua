local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

local TYPES = { OpenMPI = "OPENMPI", impi = "INTELMPI" }

---@type Easyblock
return {
  doc = "Installs R's Rmpi on the toolchain's MPI.",
  parent = "RPackage",
  revision = 1,

  steps = {
    configure = function(ctx)
      local mpi = toolchain.mpi(ctx)
      local arguments = mpi and shell.quoted({
        "--with-mpi=" .. ctx:root(mpi),
        "--with-Rmpi-include=" .. ctx.env.MPI_INC_DIR,
        "--with-Rmpi-libpath=" .. ctx.env.MPI_LIB_DIR,
        "--with-Rmpi-type=" .. (TYPES[mpi] or "MPICH"),
      })
      local option = arguments and ebb.quote("--configure-args=" .. arguments)
      ctx.params.installopts = shell.join(option, ctx.params.installopts)
    end,
  },
}
