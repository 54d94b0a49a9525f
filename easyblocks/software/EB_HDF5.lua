local checks = require("lib.checks")
local options = require("lib.options")
local shell = require("lib.shell")
local tables = require("lib.tables")

local PKG_CONFIG = [[
Name: HDF5
Description: Hierarchical Data Format 5
Version: %s
Cflags: -I%s/include
Libs: -L%s/lib %s
]]

local WRITE_A_FILE = [[
#include <hdf5.h>
#include <hdf5_hl.h>
int main(void) {
  hid_t file = H5Fcreate("check.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  return H5LTmake_dataset_string(file, "note", "there and back") < 0 || H5Fclose(file) < 0;
}
]]

---@type Easyblock
return {
  doc = "Builds HDF5 for C, C++ and Fortran with Autotools; in parallel with the usempi option.",
  parent = "ConfigureMake",
  revision = 1,
  steps = {
    configure = function(ctx, super)
      local deps, parallel = ctx.deps, ctx.toolchain.options.usempi
      options.add(
        ctx,
        "configopts",
        "--with-pic",
        "--enable-shared",
        "--enable-cxx",
        "--enable-fortran",
        "--enable-threadsafe",
        -- HDF5 calls thread safety and MPI unsupported beside the C++ and Fortran interfaces.
        "--enable-unsupported",
        parallel and "--enable-parallel" or "--disable-parallel",
        deps.zlib and "--with-zlib=" .. deps.zlib.root,
        deps.Szip and "--with-szlib=" .. deps.Szip.root
      )
      if parallel then
        ctx.env.CXXFLAGS = shell.join(ctx.env.CXXFLAGS, "-DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX")
        ctx.env.RUNPARALLEL = "mpirun -np 3"
      end
      super()
    end,

    install = function(ctx, super)
      super()
      local libraries = shell.join("-lhdf5", ctx.deps.Szip and "-lsz", ctx.deps.zlib and "-lz")
      local text = PKG_CONFIG:format(ctx.version, ctx.installdir, ctx.installdir, libraries)
      ctx:write(ctx.installdir .. "/lib/pkgconfig/hdf5.pc", text)
    end,
  },

  sanity = function(ctx)
    local parallel = ctx.toolchain.options.usempi
    return {
      files = tables.appended(
        checks.each("bin/%s", { "h5c++", "h5diff", "h5dump", "h5ls", "h5repack" }),
        checks.each("bin/%s", parallel and { "h5pcc", "h5pfc", "ph5diff" } or { "h5cc", "h5fc" }),
        checks.each("lib/libhdf5%s.so", { "", "_cpp", "_fortran", "_hl", "_hl_cpp" })
      ),
      dirs = { "include" },
      commands = { checks.program(parallel and "mpicc -x c" or "gcc -x c", "-lhdf5_hl -lhdf5", WRITE_A_FILE) },
    }
  end,

  module = function(ctx, super)
    local module = super()
    module.vars.HDF5_DIR = ctx.installdir
    return module
  end,
}
