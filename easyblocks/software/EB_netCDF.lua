local checks = require("lib.checks")
local dependencies = require("lib.dependencies")

local ROUND_TRIP = {
  shell = "ncgen -k nc4 -o check.nc && ncdump check.nc | grep 'answer = 42'",
  stdin = "netcdf check { variables: int answer; data: answer = 42; }\n",
}

---@type Easyblock
return {
  doc = "Builds netCDF's C library on the HDF5 and the other libraries among its dependencies.",
  parent = "CMakeMake",
  revision = 1,

  environment = function(ctx)
    return { HDF5_ROOT = ctx:root("HDF5") }
  end,

  cmake_options = function(ctx)
    local set = {
      HDF5_INCLUDE_DIR = ctx:root("HDF5", "include"),
      HDF5_C_LIBRARY = dependencies.library(ctx, "HDF5", "hdf5"),
      HDF5_HL_LIBRARY = dependencies.library(ctx, "HDF5", "hdf5_hl"),
      [ctx:version_is(">=4.9.3") and "NETCDF_ENABLE_PNETCDF" or "ENABLE_PNETCDF"] = ctx:has("PnetCDF") or nil,
    }
    for name, library in pairs({ bzip2 = "bz2", cURL = "curl", libxml2 = "xml2", Szip = "sz", zlib = "z" }) do
      set[name:upper() .. "_INCLUDE_DIR"] = ctx:root(name, name == "libxml2" and "include/libxml2" or "include")
      set[name:upper() .. "_LIBRARY"] = dependencies.library(ctx, name, library)
    end
    return set
  end,

  steps = { test = checks.with_ranks },

  sanity = function()
    return {
      programs = { "nc-config", "nccopy", "ncdump", "ncgen", "ncgen3" },
      headers = { "netcdf.h" },
      files = { { "lib/libnetcdf.so", "lib/libnetcdf.a" } },
      commands = { ROUND_TRIP },
    }
  end,
}
