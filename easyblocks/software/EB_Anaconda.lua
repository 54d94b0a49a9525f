local shell = require("lib.shell")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Runs the installer of Anaconda or Miniconda. Its module hides their libraries and headers.",
  parent = "Binary",
  revision = 1,
  -- Its packages are built for any CPU and choose their kernels when they run. Some are for a desktop.
  defaults = {
    cpu_dispatch = true,
    optional_libraries = { "lib*GL*.so*", "libX*.so*", "libxcb*.so*", "libasound.so*" },
  },

  steps = {
    install = function(ctx)
      local installer = ctx.sources[1] or ctx:fail("the recipe has no installer", "name it in sources")
      local command = shell.quoted({ "bash", "./" .. installer.filename, "-b", "-f", "-p", ctx.installdir })
      ctx:sh(shell.join(ctx.params.preinstallopts, command, ctx.params.installopts))
    end,
  },

  sanity = function()
    return {
      programs = { "conda", "python" },
      dirs = { "etc", "lib", "pkgs" },
      commands = { "conda list | grep ^python" },
    }
  end,

  module = function(_, super)
    local hidden = { "CPATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CMAKE_LIBRARY_PATH", "CMAKE_PREFIX_PATH" }
    return tables.extended(super(), { without = hidden })
  end,
}
