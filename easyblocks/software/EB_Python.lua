local copying = require("lib.copying")
local cpython = require("lib.python.cpython")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

-- Valid in Python 2 and 3.
local SITECUSTOMIZE = [[
"""Adds the packages of each prefix in EBPYTHONPREFIXES: after a virtual environment's, before Python's own."""
import os
import site
import sys


def _add_prefixes(prefixes):
    own = os.path.dirname(os.path.abspath(__file__))
    before = len(sys.path)
    for prefix in prefixes:
        folder = os.path.join(prefix, "lib", "python%d.%d" % sys.version_info[:2], "site-packages")
        if prefix and os.path.isdir(folder):
            site.addsitedir(folder)
    if own in sys.path[:before]:
        sys.path.remove(own)
        sys.path.append(own)


if os.environ.get("EBPYTHONPREFIXES"):
    _add_prefixes(os.environ["EBPYTHONPREFIXES"].split(os.pathsep))
]]

-- Python's build goes on without a module whose library it cannot find.
local MODULE_OF = { bzip2 = "bz2", libreadline = "readline", SQLite = "sqlite3", Tk = "_tkinter", XZ = "lzma" }

---@param ctx Context
---@return string  Such as 3.11
local function short_version(ctx)
  return ctx.version:match("^%d+%.%d+")
end

---@type Easyblock
return {
  doc = "Builds Python with its shared library and pip, and Python packages as its extensions.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    optimized = { type = "boolean", default = true, doc = "Build twice, the second time guided by a profile" },
    use_lto = { type = "boolean", doc = "Optimise at link time; by default with GCC 8 and later" },
    install_pip = { type = "boolean", default = true, doc = "Install the pip that comes with the source" },
    ebpythonprefixes = { type = "boolean", default = true, doc = "Find packages through EBPYTHONPREFIXES" },
    ulimit_unlimited = { type = "boolean", default = false, doc = "Build with the largest stack allowed" },
    patch_ctypes_ld_library_path = {
      type = "string",
      own = true,
      doc = "A patch that lets ctypes find libraries; applied last, and only if modules set no LD_LIBRARY_PATH",
    },
  },
  defaults = { exts_defaultclass = "PythonPackage", fix_python_shebang_for = { "bin/*" }, exts_formatter = "pip" },
  environment = cpython.environment,

  adapt = function(params, host)
    local filtered = host.filter_env_vars
    -- The patch has ctypes search LIBRARY_PATH instead.
    local applies = tables.has(filtered, "LD_LIBRARY_PATH") and not tables.has(filtered, "LIBRARY_PATH")
    local patch = applies and params.patch_ctypes_ld_library_path
    return { params = { patches = patch and tables.appended(tables.list(params.patches), { patch }) or nil } }
  end,

  configure_options = function(ctx)
    local params, lto = ctx.params, ctx.params.use_lto
    if lto == nil then
      lto = ctx:version_is(">=3.7") and toolchain.is_gcc(ctx, toolchain.compiler(ctx, "CC"), "8")
    end
    return tables.extended(cpython.configure_options(ctx), {
      params.optimized and ctx:version_is(">=3.5.4") and "--enable-optimizations",
      lto and "--with-lto",
      ["--with-ensurepip"] = params.install_pip and "upgrade" or "no",
      ["--with-openssl"] = ctx:version_is(">=3.7") and ctx:root("OpenSSL") or nil,
    })
  end,

  steps = {
    build = function(ctx, super)
      if ctx.params.ulimit_unlimited then
        ctx.params.prebuildopts = shell.join("ulimit -s hard &&", ctx.params.prebuildopts)
      end
      super()
    end,

    install = function(ctx, super)
      super()
      local version = short_version(ctx)
      copying.alias(ctx, "python" .. version, "python")
      copying.alias(ctx, "python" .. version .. "-config", "python-config")
      copying.alias(ctx, "pip" .. version, "pip")
      if ctx.params.ebpythonprefixes then
        ctx:write(("%s/lib/python%s/site-packages/sitecustomize.py"):format(ctx.installdir, version), SITECUSTOMIZE)
      end
    end,
  },

  sanity = function(ctx)
    local version, modules = short_version(ctx), { "ctypes", "hashlib", "ssl", "zlib" }
    for dependency, module in ebb.sorted_pairs(MODULE_OF) do
      if ctx:has_direct(dependency) and (module ~= "lzma" or ctx:version_is(">=3.3")) then
        modules[#modules + 1] = module
      end
    end
    return {
      programs = { "python", "python-config", ctx.params.install_pip and "pip" },
      files = { { ("lib/libpython%s.so"):format(version), ("lib/libpython%sm.so"):format(version) } },
      dirs = { ("lib/python%s/lib-dynload"):format(version) },
      commands = {
        "python -c 'import " .. table.concat(modules, ", ") .. "'",
        ctx.params.install_pip and "python -m pip --version",
      },
    }
  end,

  module = function(_, super)
    -- Python finds its own packages, and on PYTHONPATH they would hide a virtual environment's.
    return tables.extended(super(), { without = { "PYTHONPATH" } })
  end,
}
