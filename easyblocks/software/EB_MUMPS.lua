local blas = require("lib.blas")
local copying = require("lib.copying")
local options = require("lib.options")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

--- The ordering libraries, beside MUMPS's own PORD.
---@param ctx Context
---@return table
local function orderings(ctx)
  local mpi, scotch = ctx.toolchain.options.usempi, ctx:root("SCOTCH")
  local parmetis = ctx:root("ParMETIS")
  local metis = parmetis or ctx:root("METIS")
  return {
    ORDERINGSF = {
      "-Dpord", scotch and (mpi and "-Dptscotch" or "-Dscotch"), parmetis and "-Dparmetis" or metis and "-Dmetis",
    },
    ISCOTCH = { scotch and "-I" .. scotch .. "/include" },
    LSCOTCH = {
      scotch and mpi and "-lptesmumps -lptscotch -lptscotcherr", scotch and "-lesmumps -lscotch -lscotcherr",
    },
    IMETIS = { metis and "-I" .. metis .. "/include" },
    LMETIS = { parmetis and "-lparmetis", metis and "-lmetis" },
  }
end

---@type Easyblock
return {
  doc = "Builds MUMPS with the SCOTCH and METIS among its dependencies; in parallel with the usempi option.",
  parent = "ConfigureMake",
  revision = 1,
  takes = { configure_options = false },

  make_options = function(ctx)
    local env, mpi, intel = ctx.env, ctx.toolchain.options.usempi, toolchain.family(ctx) == "Intel"
    local fortran, solvers = toolchain.compiler(ctx, "F77"), blas.flags(ctx, mpi and "SCALAPACK" or "LAPACK")
    local sequential = not mpi and ("%s -L%s/libseq -lmpiseq"):format(solvers, ctx.start_dir)
    return tables.merged(orderings(ctx), {
      CC = toolchain.compiler(ctx, "CC"), FC = fortran, FL = fortran,
      -- make reads the flags from the environment, where prebuildopts may have changed them.
      OPTC = "$(CFLAGS)",
      OPTF = { "$(FFLAGS) -DALLOW_NON_INIT", intel and "-Dintel_ -nofor-main" },
      -- The patches' rules for shared libraries allow no undefined symbol, and do not read LIBSEQ.
      OPTL = { "$(LDFLAGS)", ctx.toolchain.options.openmp and "-fopenmp", intel and "-nofor-main", sequential },
      LIBBLAS = blas.flags(ctx, "BLAS"),
      LIBOTHERS = env.LIBS,
      LAPACK = solvers,
      SCALAP = mpi and solvers or "",
      INCPAR = "",
      LIBPAR = mpi and solvers or "",
      INCSEQ = mpi and "" or "-I" .. ctx.start_dir .. "/libseq",
      LIBSEQ = sequential or "",
    })
  end,

  steps = {
    configure = function(ctx)
      options.no_configure(ctx)
      -- Upstream's patches add the rules for shared libraries to these files.
      local system = toolchain.family(ctx) == "Intel" and "INTEL" or "debian"
      local kind = ctx.toolchain.options.usempi and "PAR" or "SEQ"
      ctx:copy(("Make.inc/Makefile.%s.%s"):format(system, kind), "Makefile.inc")
    end,

    install = function(ctx)
      for _, folder in ipairs({ "doc", "include", "lib" }) do
        copying.folder(ctx, folder, ctx.installdir .. "/" .. folder)
      end
      copying.matches(ctx, ctx.toolchain.options.usempi and {} or { "libseq/libmpiseq*" }, "lib")
    end,
  },

  sanity = function()
    return {
      headers = { "cmumps_c.h", "dmumps_c.h", "dmumps_struc.h", "smumps_c.h", "zmumps_c.h" },
      static_libraries = { "cmumps", "dmumps", "smumps", "zmumps", "mumps_common", "pord" },
    }
  end,
}
