local checks = require("lib.checks")
local toolchain = require("lib.toolchain")

local CREATE = [[
use netcdf
integer :: file
if (nf90_create("check.nc", NF90_CLOBBER, file) /= NF90_NOERR) stop 1
if (nf90_close(file) /= NF90_NOERR) stop 1
end
]]

---@type Easyblock
return {
  doc = "Builds netCDF's Fortran library.",
  parent = "ConfigureMake",
  revision = 1,

  environment = function(ctx)
    return { CPPFLAGS = { ctx.env.CPPFLAGS, toolchain.family(ctx) == "GCC" and "-DgFortran" } }
  end,

  configure_options = function(ctx)
    return { ctx.toolchain.options.pic and "--with-pic", FC = toolchain.compiler(ctx, "F90"), FCFLAGS = ctx.env.FFLAGS }
  end,

  steps = { test = checks.with_ranks },

  sanity = function()
    local build = "cat >check.f90 && $(nf-config --fc) $(nf-config --fflags) check.f90 -o check -lnetcdff -lnetcdf"
    return {
      programs = { "nf-config" },
      headers = { "netcdf.inc", "netcdf.mod" },
      libraries = { "netcdff" },
      commands = { { shell = build .. " && ./check", stdin = CREATE } },
    }
  end,
}
