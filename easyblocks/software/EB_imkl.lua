local checks = require("lib.checks")
local intel = require("lib.intel")
local mkl = require("lib.mkl")
local paths = require("lib.paths")
local tables = require("lib.tables")

local THREADED = "libmkl_intel_lp64.a libmkl_intel_thread.a libmkl_core.a"
-- Libraries of MKL 10 that old makefiles still name, and what a linker script of that name stands for.
local FORMER_NAMES = {
  ["libmkl.so"] = "-lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core",
  ["libmkl_cdft.a"] = "libmkl_cdft_core.a",
  ["libmkl_em64t.a"] = THREADED,
  ["libmkl_lapack.a"] = THREADED,
  ["libmkl_scalapack.a"] = "libmkl_scalapack_lp64.a",
  ["libmkl_solver.a"] = "libmkl_solver_lp64.a",
}
-- FlexiBLAS's backends, and what MKL's builder calls each.
local BACKENDS =
  { { "sequential", "threading=sequential" }, { "gnu_thread", "parallel=gnu" }, { "intel_thread", "parallel=intel" } }

--- Folders below the install. `runtime` holds the OpenMP library of Intel's compilers.
---@param ctx Context
---@return {root: string, lib: string, examples: string, runtime: string}
local function layout(ctx)
  local root, runtime = "mkl", "lib/intel64"
  if ctx:version_is(">=2021") then
    root = intel.folder(ctx, "mkl")
    runtime = intel.folder(ctx, "compiler") .. (ctx:version_is("<2024") and "/linux/compiler/lib/intel64_lin" or "/lib")
  end
  local examples = root .. (ctx:version_is("<2024") and "/examples" or "/share/doc/mkl/examples")
  return { root = root, lib = root .. "/lib/intel64", examples = examples, runtime = runtime }
end

---@param ctx Context
---@return boolean
local function has_backends(ctx)
  return ctx.params.flexiblas or ctx.params.flexiblas == nil and ctx:version_is(">=2021")
end

--- Has MKL's builder link all of BLAS and LAPACK, in gfortran's calling convention, into one library for each backend.
---@param ctx Context
local function build_backends(ctx)
  local at, top = layout(ctx), ctx.installdir .. "/"
  local builder = mkl.shared(top .. at.root, ctx.version) .. "/tools/builder"
  local into, exported, lists = top .. at.lib .. "/flexiblas", paths.new_folder(ctx, "backends") .. "/functions", {}
  for index, part in ipairs({ "blas", "cblas", "lapack" }) do
    local file = ("%s/%s_example_list"):format(builder, part)
    lists[index] = ctx:expect(ctx:read(file), "this MKL has no " .. file, "set flexiblas = false") or ""
  end
  ctx:write(exported, table.concat(lists))
  ctx:mkdir(into)
  for _, backend in ipairs(BACKENDS) do
    local name, choice = backend[1], backend[2]
    ctx:run(tables.items({
      "make", "libintel64", "IFACE_COMP_PART=gf", "export=" .. exported, choice,
      ("name=%s/libflexiblas_imkl_%s"):format(into, name),
      name == "intel_thread" and "SYSTEM_LIBS=-lm -ldl -L" .. top .. at.runtime,
    }), { cwd = builder })
  end
end

---@type Easyblock
return {
  doc = "Installs Intel's Math Kernel Library, and builds its backends for FlexiBLAS and its FFTW interfaces.",
  parent = "IntelBase",
  revision = 1,
  parameters = {
    flexiblas = { type = "boolean", doc = "Build the backends for FlexiBLAS; by default from version 2021" },
    interfaces = { type = "boolean", default = true, doc = "Build the FFTW interfaces with the toolchain's compiler" },
  },
  defaults = { requires_runtime_license = false },

  steps = {
    post_install = function(ctx)
      local at, top = layout(ctx), ctx.installdir .. "/"
      for _, tarball in ipairs(ctx:glob("examples_*.tgz", top .. at.examples)) do
        ctx:run({ "tar", "--no-same-owner", "-xzf", tarball }, { cwd = top .. at.examples })
      end
      for name, libraries in ebb.sorted_pairs(FORMER_NAMES) do
        local file = top .. at.lib .. "/" .. name
        if not ctx:stat(file) then
          ctx:write(file, ("GROUP (%s)\n"):format(libraries))
        end
      end
      if ctx.params.interfaces then
        mkl.build_interfaces(ctx, top .. at.root, ctx.version, top .. at.lib)
      end
      if has_backends(ctx) then
        build_backends(ctx)
      end
    end,
  },

  sanity = function(ctx)
    local at = layout(ctx)
    local libraries = ctx.params.interfaces and mkl.interface_files(ctx) or {}
    for _, name in ipairs({ "core", "gnu_thread", "intel_thread", "blacs_intelmpi_lp64", "scalapack_lp64" }) do
      libraries[#libraries + 1] = ("libmkl_%s.so"):format(name)
    end
    for _, backend in ipairs(has_backends(ctx) and BACKENDS or {}) do
      libraries[#libraries + 1] = ("flexiblas/libflexiblas_imkl_%s.so"):format(backend[1])
    end
    return {
      files = tables.appended({ at.root .. "/include/mkl.h" }, intel.below(at.lib, libraries)),
      commands = {
        checks.matrix_product("-Wl,--no-as-needed -lmkl_gf_lp64 -lmkl_sequential -lmkl_core -lm -ldl", "mkl_cblas.h"),
      },
    }
  end,

  module = function(ctx, super)
    local at, top = layout(ctx), ctx.installdir .. "/"
    return tables.extended(super(), {
      paths = {
        LD_LIBRARY_PATH = { at.runtime, at.lib },
        LIBRARY_PATH = { at.runtime, at.lib },
        CPATH = intel.below(at.root, { "include", "include/fftw" }),
        CMAKE_PREFIX_PATH = { at.root },
        PKG_CONFIG_PATH = intel.below(at.root, { "bin/pkgconfig", "tools/pkgconfig", "lib/pkgconfig" }),
        MANPATH = ctx:version_is("<2021") and { "man/en_US" } or nil,
        FLEXIBLAS_LIBRARY_PATH = has_backends(ctx) and { at.lib .. "/flexiblas" } or nil,
      },
      vars = { MKLROOT = top .. at.root, MKL_EXAMPLES = top .. at.examples },
      without = { "PATH" },
    })
  end,
}
