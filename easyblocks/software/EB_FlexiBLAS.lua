local checks = require("lib.checks")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

-- By dependency: FlexiBLAS's name for the backend, and its libraries.
local BACKENDS = {
  OpenBLAS = { name = "OpenBLAS", libraries = "openblas" },
  BLIS = { name = "BLIS", libraries = "blis" },
  ["AOCL-BLAS"] = { name = "AOCL_mt", libraries = "blis-mt" },
  NVPL = { name = "NVPL", libraries = "nvpl_blas_lp64_gomp;nvpl_blas_core" },
  imkl = { name = "imkl", libraries = "mkl_gf_lp64;mkl_gnu_thread;mkl_core;gomp;pthread;m;dl" },
}
-- Only GCC's threads are those of libgomp.
local MKL_WITHOUT_GCC = "mkl_intel_lp64;mkl_intel_thread;mkl_core;iomp5;pthread;m;dl"

--- The backends to build, in the recipe's order. One that is not loaded, as with --filter-deps, is left out.
---@param ctx Context
---@return table[]
local function backends(ctx)
  local found = {}
  for _, name in ipairs(ctx.params.backends or { "OpenBLAS", "BLIS", "AOCL-BLAS", "NVPL", "imkl" }) do
    if not BACKENDS[name] then
      ctx:fail("FlexiBLAS has no backend " .. name, "use OpenBLAS, BLIS, AOCL-BLAS, NVPL or imkl")
    end
    found[#found + 1] = ctx.deps[name] and BACKENDS[name] or nil
  end
  return found
end

--- The imkl module brings its own backends, so FlexiBLAS needs only their names.
---@param ctx Context
local function announce_mkl(ctx)
  local kinds = {
    IMKL = toolchain.family(ctx) == "GCC" and "gnu_thread" or "intel_thread",
    IMKL_GNU_THREAD = "gnu_thread", IMKL_INTEL_THREAD = "intel_thread",
    IMKL_SEQ = "sequential", IMKL_SEQUENTIAL = "sequential",
  }
  local text = ""
  for name, kind in ebb.sorted_pairs(kinds) do
    text = text .. ("[%s]\nlibrary = libflexiblas_imkl_%s.so\n"):format(name, kind)
  end
  ctx:write(ctx.installdir .. "/etc/flexiblasrc.d/imkl.conf", text)
end

---@type Easyblock
return {
  doc = "Builds FlexiBLAS, with a backend for each BLAS among its dependencies.",
  parent = "CMakeMake",
  revision = 1,
  parameters = {
    backends = { type = "list", doc = "The dependencies to build backends for; imkl need not be one" },
    flexiblas_default = { type = "string", doc = "The backend that is used unless told; by default the first" },
    enable_lapack = { type = "boolean", default = true, doc = "Also wrap LAPACK" },
    blas_auto_detect = { type = "boolean", default = false, doc = "Also take the BLAS libraries of the system" },
  },
  -- These backends are build dependencies, so without an RPATH they work only for who loads their modules.
  defaults = { runtest = "test", optional_libraries = { "libblis*.so*", "libnvpl_*.so*" } },

  cmake_options = function(ctx)
    local params = ctx.params
    local values = { EXTRA = {}, LAPACK = params.enable_lapack or false, BLAS_AUTO_DETECT = params.blas_auto_detect }
    for index, backend in ipairs(backends(ctx)) do
      values.EXTRA[index], values[backend.name .. "_LIBRARY"] = backend.name, backend.libraries
    end
    if values.imkl_LIBRARY and toolchain.family(ctx) ~= "GCC" then
      values.imkl_LIBRARY = MKL_WITHOUT_GCC
    end
    local default = params.flexiblas_default
      or values.EXTRA[1]
      or ctx:fail("FlexiBLAS has no BLAS to call", "add OpenBLAS or BLIS to dependencies")
    return tables.merged(values, { FLEXIBLAS_DEFAULT = BACKENDS[default] and BACKENDS[default].name or default })
  end,

  steps = {
    test = function(ctx, super)
      -- The tests' RPATH leads to the install, which is still empty.
      for _, folder in ipairs({ "/lib64", "/lib" }) do
        shell.prepend_path(ctx, "LD_LIBRARY_PATH", ctx.srcdir .. folder)
      end
      super()
    end,

    install = function(ctx, super)
      super()
      for _, name in ipairs(ctx.params.backends or {}) do
        if name == "imkl" and not ctx.deps.imkl then
          announce_mkl(ctx)
        end
      end
    end,
  },

  sanity = function(ctx)
    local always = { checks.matrix_product("-lflexiblas") }
    for _, backend in ipairs(backends(ctx)) do
      always[#always + 1] = "flexiblas list | grep -i " .. backend.name
    end
    return { programs = { "flexiblas" }, libraries = { "flexiblas" }, files = { "etc/flexiblasrc" }, always = always }
  end,

  module = function(_, super)
    return tables.extended(super(), { paths = { CPATH = { "include/flexiblas" } } })
  end,
}
