local shell = require("lib.shell")
local tables = require("lib.tables")

local FOLDERS = { "-C src/uct/cuda", "-C src/ucm/cuda", "-C src/tools/perf/cuda" }

--- The new plugin for each of UCX's frameworks.
---@param ctx Context
---@return table<string, string?>
local function plugins(ctx)
  return { ucm = "cuda", uct = "cuda", ucx_perftest = "cuda", uct_cuda = ctx:has("GDRCopy") and "gdrcopy" or nil }
end

---@type Easyblock
return {
  doc = "Builds UCX's plugins for CUDA, and has the UCX among the dependencies load them.",
  parent = "ConfigureMake",
  revision = 1,
  defaults = { build_cmd_targets = FOLDERS },

  configure_options = function(ctx)
    return {
      -- The plugins land in ucx/ below this, so the module has no library folder that could hide UCX's own.
      ["--libdir"] = ctx.installdir,
      ["--with-cuda"] = ctx:root("CUDA") or ctx:root("CUDAcore"),
      ["--with-gdrcopy"] = ctx:root("GDRCopy"),
      ["--with-java"] = false,
      ["--enable-doxygen-doc"] = false,
      -- These must be as in UCX's own release build, since they change the layout of what the two share.
      ["--enable-assertions"] = false,
      ["--enable-debug"] = false,
      ["--enable-logging"] = false,
      ["--enable-params-check"] = false,
    }
  end,

  make_options = function()
    return { V = 1 }
  end,

  steps = {
    configure = function(ctx, super)
      if not ctx:has("UCX") or not (ctx:has("CUDA") or ctx:has("CUDAcore")) then
        ctx:fail(ctx.name .. " needs UCX and CUDA", "add both to its dependencies")
      end
      -- The recipes' patches change the makefiles' sources, so that the plugins link to the installed UCX.
      ctx.params.preconfigopts = shell.join(ctx.params.preconfigopts, "autoreconf -i &&")
      super()
    end,

    install = function(ctx, super)
      local given = ctx.params.installopts
      for _, folder in ipairs(FOLDERS) do
        ctx.params.installopts = shell.join(folder, given)
        super()
      end
    end,
  },

  sanity = function(ctx)
    local files = {}
    for framework, plugin in ebb.sorted_pairs(plugins(ctx)) do
      files[#files + 1] = ("ucx/lib%s_%s.so"):format(framework, plugin)
    end
    return { files = files, commands = { "ucx_info -d" } }
  end,

  -- UCX loads only the plugins that it was built with. The patch in its recipes lets these variables replace that list.
  module = function(ctx, super)
    local built = ctx:probe({ ctx:root("UCX", "bin/ucx_info") or "ucx_info", "-b" })
    built = ctx:expect(built, "`ucx_info -b` fails, so UCX's own plugins are unknown", "rebuild UCX") or ""
    local vars = {}
    for framework, plugin in pairs(plugins(ctx)) do
      local own = built:match("#define%s+" .. framework .. '_MODULES%s+"([^"]*)"') or ""
      local is_there = (own .. ":"):find(":" .. plugin .. ":", 1, true)
      vars["EB_UCX_" .. framework .. "_MODULES"] = is_there and own or own .. ":" .. plugin
    end
    return tables.extended(super(), { paths = { UCX_MODULE_DIR = { "ucx" } }, vars = vars })
  end,
}
