local checks = require("lib.checks")
local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")

local ROUND_TRIP = "from netCDF4 import Dataset; file = Dataset('check.nc', 'w'); file.note = 'kept'; file.close(); "
  .. "assert Dataset('check.nc').note == 'kept'"

---@type Easyblock
return {
  doc = "Builds netCDF's Python package on the libraries among its dependencies, and tests it unless runtest is false.",
  parent = "PythonPackage",
  revision = 1,
  defaults = { modulename = "netCDF4" },

  environment = function(ctx)
    return {
      NETCDF4_DIR = ctx:root("netCDF"),
      HDF5_DIR = ctx:root("HDF5"),
      SZIP_DIR = ctx:root("Szip"),
      JPEG_DIR = ctx:root("libjpeg-turbo"),
      CURL_DIR = ctx:root("cURL"),
      NO_NET = 1,
    }
  end,

  steps = {
    test = function(ctx, super)
      local params = ctx.params
      if (params.runtest == nil or params.runtest == true) and not python.is_wheel(ctx) then
        local launcher = ctx.toolchain.options.usempi and checks.ranks(1)
        params.runtest = shell.join("cd test &&", launcher, ebb.quote(python.find(ctx).program), "run_all.py")
        params.testinstall = true
      end
      super()
    end,
  },

  sanity = function(ctx, super)
    local programs = { "nc3tonc4", "nc4tonc3", "ncinfo" }
    return tables.extended(super(), { programs = programs, always = { python.command(ctx, ROUND_TRIP) } })
  end,
}
