local toolchain = require("lib.toolchain")

-- What the FFTW dependency has already.
local SERIAL = { "bin", "share", "lib*/libfftw3.*", "lib*/libfftw3[fl].*", "lib*/pkgconfig", "lib*/cmake" }

---@type Easyblock
return {
  doc = "Builds FFTW's MPI libraries, to go on top of a serial FFTW.",
  parent = "EB_FFTW",
  revision = 1,
  defaults = { with_openmp = false, with_threads = false, with_quad_prec = false },

  steps = {
    configure = function(ctx, super)
      toolchain.need(ctx, "MPICC")
      if not ctx:has("FFTW") then
        ctx:fail("FFTW.MPI holds only the MPI libraries", "add FFTW to dependencies")
      end
      super()
    end,

    install = function(ctx, super)
      super()
      for _, pattern in ipairs(SERIAL) do
        for _, path in ipairs(ctx:glob(pattern, ctx.installdir)) do
          ctx:remove(path)
        end
      end
    end,
  },

  sanity = function(_, super)
    local files = { "include/fftw3-mpi.h" }
    for _, file in ipairs(super().files --[=[@as string[]]=]) do
      files[#files + 1] = file:find("_mpi") and file or nil
    end
    return { files = files }
  end,
}
