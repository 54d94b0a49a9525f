local intel = require("lib.intel")
local mkl = require("lib.mkl")

---@type Easyblock
return {
  doc = "Builds the FFTW interfaces of the imkl among its dependencies, for the toolchain's compiler and MPI.",
  revision = 1,

  steps = {
    install = function(ctx)
      local imkl = ctx.deps.imkl or ctx:fail("imkl is not a dependency", "add it to dependencies")
      mkl.build_interfaces(ctx, ctx.env.MKLROOT or imkl.root .. "/mkl/latest", imkl.version, ctx.installdir .. "/lib")
    end,
  },

  sanity = function(ctx)
    return { files = intel.below("lib", mkl.interface_files(ctx)) }
  end,
}
