local paths = require("lib.paths")
local toolchain = require("lib.toolchain")

-- What the FFTW dependency has already.
local SERIAL = { "bin", "share", "lib*/libfftw3.*", "lib*/libfftw3[fl].*", "lib*/pkgconfig", "lib*/cmake" }
local FOR_LINKERS = { "lib/libfftw3.*", "lib/libfftw3[fl].*" }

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

    -- Some software takes one folder for both kinds of library. Programs still load the serial ones from FFTW.
    post_install = function(ctx, super)
      for _, pattern in ipairs(FOR_LINKERS) do
        for _, path in ipairs(ctx:glob(pattern, ctx:root("FFTW"))) do
          if not paths.name(path):find(".so.", 1, true) then
            ctx:symlink(path, ctx.installdir .. "/lib/" .. paths.name(path))
          end
        end
      end
      super()
    end,
  },

  sanity = function(_, super)
    local files = { "include/fftw3-mpi.f03", "include/fftw3-mpi.h", "include/fftw3.h" }
    for _, file in ipairs(super().files --[=[@as string[]]=]) do
      files[#files + 1] = file:find("_mpi") and file or nil
    end
    return { files = files }
  end,
}
