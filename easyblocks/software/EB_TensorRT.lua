local copying = require("lib.copying")
local pip = require("lib.python.pip")
local python = require("lib.python")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Installs NVIDIA's archive of TensorRT, and the wheels in it that fit the Python dependency.",
  parent = "PythonPackage",
  revision = 1,
  defaults = { source_urls = {}, exts_defaultclass = "PythonPackage" },

  steps = {
    install = function(ctx)
      copying.folder(ctx, ctx.srcdir, ctx.installdir)
      local tag = python.find(ctx).short_version:gsub("%.", "")
      local patterns = { ("python/tensorrt-%s*-cp%s-*.whl"):format(ctx.version, tag) }
      if ctx:version_is("<10") then
        patterns = tables.appended({ "graphsurgeon/graphsurgeon-*.whl", "uff/uff-*.whl" }, patterns)
      end
      for _, pattern in ipairs(patterns) do
        local wheels = ctx:glob(pattern)
        local message = ("the archive has %d files like %s"):format(#wheels, pattern)
        ctx:expect(#wheels == 1, message, "use a Python that this TensorRT has a wheel for")
        pip.install(ctx, ebb.quote(wheels[1] or pattern))
      end
    end,
  },

  sanity = function(_, super)
    return tables.extended(super(), { programs = { "trtexec" }, libraries = { "nvinfer" }, headers = { "NvInfer.h" } })
  end,
}
