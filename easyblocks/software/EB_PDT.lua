local paths = require("lib.paths")
local toolchain = require("lib.toolchain")

local COMPILERS = { Intel = "-icpc", LLVM = "-clang", NVHPC = "-pgCC" }

---@type Easyblock
return {
  doc = "Builds the Program Database Toolkit, and links bin and lib to the folders of its CPU family.",
  parent = "ConfigureMake",
  revision = 1,
  defaults = { prefix_opt = "-prefix=" },

  configure_options = function(ctx)
    return { COMPILERS[toolchain.family(ctx)] or "-GNU", ["-useropt"] = ctx.env.CXXFLAGS }
  end,

  steps = {
    -- It starts to fill the install.
    configure = function(ctx, super)
      ctx:mkdir(ctx.installdir)
      super()
    end,

    -- `make install` builds it.
    build = function() end,

    install = function(ctx, super)
      super()
      for _, library in ipairs(ctx:glob("*/lib/libpdb.a", ctx.installdir)) do
        local family = paths.parent(paths.parent(library))
        for _, folder in ipairs(select(2, ctx:stat(family)) and {} or { "bin", "lib" }) do
          if not ctx:stat(ctx.installdir .. "/" .. folder) then
            ctx:symlink(paths.name(family) .. "/" .. folder, ctx.installdir .. "/" .. folder)
          end
        end
      end
    end,
  },

  sanity = function()
    return { programs = { "cparse" }, headers = { "pdb.h" }, static_libraries = { "pdb" } }
  end,
}
