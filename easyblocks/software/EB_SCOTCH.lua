local copying = require("lib.copying")
local options = require("lib.options")
local paths = require("lib.paths")
local toolchain = require("lib.toolchain")

local FEATURES = "-fPIC -Drestrict=__restrict -DCOMMON_FILE_COMPRESS_GZ -DCOMMON_PTHREAD -DCOMMON_RANDOM_FIXED_SEED "
  .. "-DSCOTCH_RENAME -DIDXSIZE64"

---@type Easyblock
return {
  doc = "Builds SCOTCH and PT-SCOTCH 7, each with its interface for MUMPS.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = { threadedmpi = { type = "boolean", default = false, doc = "Use threads, which MPI must then allow" } },
  -- Its makefiles are not safe to run in parallel.
  defaults = { build_cmd_targets = { "scotch", "ptscotch", "esmumps", "ptesmumps" }, maxparallel = 1 },
  takes = { configure_options = false },

  make_options = function(ctx)
    local mpicc, wide = toolchain.need(ctx, "MPICC"), ctx.toolchain.options.i8
    return {
      CCS = toolchain.serial(ctx, "CC"), CCP = mpicc, CCD = mpicc,
      CFLAGS = { ctx.env.CFLAGS, FEATURES, wide and "-DINTSIZE64", ctx.params.threadedmpi and "-DSCOTCH_PTHREAD" },
      LDFLAGS = { ctx.env.LDFLAGS, "-lz -lm -lrt -pthread" },
    }
  end,

  steps = {
    configure = function(ctx)
      options.no_configure(ctx)
      ctx.srcdir = ctx.srcdir .. "/src"
      ctx:copy("Make.inc/Makefile.inc.x86-64_pc_linux2", "Makefile.inc")
    end,

    install = function(ctx)
      for _, folder in ipairs({ "bin", "include", "lib", "man" }) do
        copying.folder(ctx, ctx.start_dir .. "/" .. folder, ctx.installdir .. "/" .. folder)
      end
      -- These would hide the real METIS's.
      ctx:remove(ctx.installdir .. "/include/metis.h")
      ctx:remove(ctx.installdir .. "/include/parmetis.h")
      local archives = {}
      for index, path in ipairs(ctx:glob("lib/*.a", ctx.installdir)) do
        archives[index] = paths.name(path)
      end
      ctx:write(ctx.installdir .. "/lib/libscotch_group.a", ("GROUP (%s)\n"):format(table.concat(archives, " ")))
    end,
  },

  sanity = function()
    return {
      programs = { "dgord", "dgpart", "gmap", "gord", "gpart", "gtst" },
      headers = { "esmumps.h", "ptscotch.h", "ptscotchf.h", "scotch.h", "scotchf.h" },
      static_libraries = { "esmumps", "ptesmumps", "ptscotch", "ptscotcherr", "scotch", "scotch_group", "scotcherr" },
      commands = { "gmk_m2 4 4 | gpart 2 | head -n 1 | grep -x 16" },
    }
  end,
}
