local checks = require("lib.checks")
local options = require("lib.options")
local shell = require("lib.shell")
local tables = require("lib.tables")

local MKL_LIBRARIES = "mkl_gf_lp64;mkl_gnu_thread;mkl_core;gomp;pthread;m;dl"

-- By dependency: FlexiBLAS's name for the backend, and its libraries.
local BACKENDS = {
  OpenBLAS = { name = "OpenBLAS", libraries = "openblas" },
  BLIS = { name = "BLIS", libraries = "blis" },
  ["AOCL-BLAS"] = { name = "AOCL_mt", libraries = "blis-mt" },
  NVPL = { name = "NVPL", libraries = "nvpl_blas_lp64_gomp;nvpl_blas_core" },
  imkl = { name = "imkl", libraries = MKL_LIBRARIES },
}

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
  local text = "[IMKL]\nlibrary = libflexiblas_imkl_gnu_thread.so\n"
  for _, kind in ipairs({ "gnu_thread", "intel_thread", "sequential" }) do
    text = text .. ("[IMKL_%s]\nlibrary = libflexiblas_imkl_%s.so\n"):format(kind:upper(), kind)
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
  defaults = { runtest = "test" },
  steps = {
    configure = function(ctx, super)
      local params, names = ctx.params, {}
      for index, backend in ipairs(backends(ctx)) do
        names[index] = backend.name
        options.add(ctx, "configopts", ("-D%s_LIBRARY=%s"):format(backend.name, backend.libraries))
      end
      local default = params.flexiblas_default or names[1] or ctx.rehearsal and "BACKEND"
      if not default then
        ctx:fail("FlexiBLAS has no BLAS to call", "add OpenBLAS or BLIS to dependencies")
      end
      options.add(
        ctx,
        "configopts",
        "-DEXTRA=" .. table.concat(names, ";"),
        "-DFLEXIBLAS_DEFAULT=" .. (BACKENDS[default] and BACKENDS[default].name or default),
        "-DLAPACK=" .. (params.enable_lapack and "ON" or "OFF"),
        "-DBLAS_AUTO_DETECT=" .. (params.blas_auto_detect and "ON" or "OFF")
      )
      super()
    end,

    test = function(ctx, super)
      -- The tests' RPATH leads to the install, which is still empty.
      shell.prepend_path(ctx, "LD_LIBRARY_PATH", ctx.srcdir .. "/lib")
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
    return { files = { "bin/flexiblas", "etc/flexiblasrc", "lib/libflexiblas.so" }, dirs = {}, always = always }
  end,

  module = function(_, super)
    local module = super()
    module.paths.CPATH = tables.appended(module.paths.CPATH, { "include/flexiblas" })
    return module
  end,
}
