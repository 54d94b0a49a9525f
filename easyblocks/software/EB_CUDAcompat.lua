local paths = require("lib.paths")
local tables = require("lib.tables")

local LIBRARIES = { "cuda", "nvidia-nvvm", "nvidia-ptxjitcompiler" }

--- Copies one library, with the names that the loader and the linker ask for.
---@param ctx Context
---@param library string
local function install_library(ctx, library)
  local name, lib = "lib" .. library .. ".so", ctx.installdir .. "/lib/"
  local pattern = name .. "." .. (library == "nvidia-nvvm" and "*.*" or ctx.params.nv_version)
  local found = ctx:expect(ctx:glob(pattern)[1], "the driver's archive has no " .. pattern, "check nv_version")
  local file = paths.name(found or pattern)
  -- Those that are numbered like the driver all have the interface 1.
  local soname = file ~= name .. "." .. ctx.params.nv_version and file:match("^.*%.so%.%d+") or name .. ".1"
  ctx:copy(file, lib .. file)
  ctx:symlink(file, lib .. soname)
  ctx:symlink(soname, lib .. name)
end

---@type Easyblock
return {
  doc = "Installs the libraries of a newer NVIDIA driver, so that its CUDA runs on an older kernel module.",
  revision = 1,
  parameters = {
    nv_version = { type = "string", doc = "The version of the driver whose archive is the source" },
    compatible_driver_versions = {
      type = "list",
      default = {},
      doc = "The oldest version of each branch of the driver that it works with; the test step checks this machine's",
    },
  },

  steps = {
    extract = function(ctx)
      ctx:expect_eula("NVIDIA-driver", "https://www.nvidia.com/content/DriverDownload-March2009/licence.php?lang=us")
      if not ctx.params.nv_version or #ctx.sources ~= 1 then
        ctx:fail(ctx.name .. " needs nv_version, and that driver's .run file as its only source")
      end
      if tables.has(ctx.settings.filter_env_vars, "LD_LIBRARY_PATH") then
        ctx:fail(ctx.name .. " works only through LD_LIBRARY_PATH", "take that out of --filter-env-vars")
      end
      local folder = ctx.builddir .. "/driver"
      ctx:run({ "sh", ctx.sources[1].path, "--extract-only", "--tmpdir=" .. ctx.tmpdir, "--target", folder })
      ctx.sources[1].dir, ctx.srcdir = folder, folder
    end,

    test = function(ctx)
      local oldest = ctx.params.compatible_driver_versions
      local answer = ctx:probe({ "nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader" })
      local driver = (answer or ""):match("^%d+%.[%d.]+")
      if not driver or #oldest == 0 then
        return ctx:log("no driver was checked")
      end
      for _, version in ipairs(oldest) do
        if version:match("^%d+") == driver:match("^%d+") and ebb.compare_versions(driver, version) >= 0 then
          return
        end
      end
      ctx:fail(
        ("%s %s does not work with this machine's driver, %s"):format(ctx.name, ctx.version, driver),
        ("it needs one of %s, or a later one of the same branch"):format(table.concat(oldest, ", "))
      )
    end,

    install = function(ctx)
      for _, library in ipairs(LIBRARIES) do
        install_library(ctx, library)
      end
    end,
  },

  sanity = function()
    return { libraries = LIBRARIES }
  end,

  -- Programs are linked to CUDA's stubs, so that they do not depend on these.
  module = function()
    return { without = { "LIBRARY_PATH" } }
  end,
}
