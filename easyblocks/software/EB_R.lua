local tables = require("lib.tables")

local SOLVE = "m <- matrix(c(2, 1, 1, 3), 2); stopifnot(all.equal(solve(m) %*% m, diag(2)))"

---@type Easyblock
return {
  doc = "Builds R on the toolchain's BLAS and LAPACK, and R packages as its extensions.",
  parent = "ConfigureMake",
  revision = 1,
  defaults = { exts_defaultclass = "RPackage" },

  configure_options = function(ctx)
    return {
      "--enable-R-shlib",
      ctx:has("cairo") and "--with-cairo",
      ctx:has("libjpeg-turbo") and "--with-jpeglib",
      ctx:has("libpng") and "--with-libpng",
      ctx:has("LibTIFF") and "--with-libtiff",
      -- With no value of its own, --with-lapack takes the LAPACK in the BLAS.
      ctx.env.LIBLAPACK and "--with-lapack",
      ["--with-blas"] = ctx.env.LIBLAPACK,
      ["--with-x"] = ctx:has("X11"),
      ["--with-tcl-config"] = ctx:root("Tcl", "lib/tclConfig.sh"),
      ["--with-tk-config"] = ctx:root("Tk", "lib/tkConfig.sh"),
    }
  end,

  steps = {
    configure = function(ctx, super)
      super()
      if not ctx.env.LIBLAPACK then
        ctx:warn("the toolchain has no BLAS, so R uses its own slow one")
      elseif (ctx:read("etc/Makeconf") or ""):find("\nBLAS_LIBS = [^\n]*%-lRblas") then
        ctx:fail("R's configure rejected the toolchain's BLAS (" .. ctx.env.LIBLAPACK .. ")", "config.log says why")
      end
    end,
  },

  sanity = function()
    return {
      programs = { "R", "Rscript" },
      files = { { "lib/R/include/R.h", "lib64/R/include/R.h" }, { "lib/R/lib/libR.so", "lib64/R/lib/libR.so" } },
      commands = { { "Rscript", "-e", SOLVE } },
    }
  end,

  module = function(_, super)
    return tables.extended(super(), { paths = { LD_LIBRARY_PATH = { "lib/R/lib" }, LIBRARY_PATH = { "lib/R/lib" } } })
  end,
}
