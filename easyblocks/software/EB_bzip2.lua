local checks = require("lib.checks")
local make = require("lib.make")
local options = require("lib.options")
local shell = require("lib.shell")
local tables = require("lib.tables")

--- The shared library has a makefile of its own, with no install rule.
---@param ctx Context
local function add_shared_library(ctx)
  make.parallel(ctx, ctx.params.prebuildopts, "make -B -f Makefile-libbz2_so", ctx.state.shared_buildopts)
  local file = "libbz2.so." .. ctx.version
  ctx:copy(file, ctx.installdir .. "/lib/" .. file)
  for _, suffix in ipairs({ "", "." .. ctx.version:match("^%d+"), "." .. ctx.version:match("^%d+%.%d+") }) do
    ctx:symlink(file, ctx.installdir .. "/lib/libbz2.so" .. suffix)
  end
end

---@type Easyblock
return {
  doc = "Builds bzip2 and its static and shared libraries.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    with_shared_libs = { type = "boolean", default = true, doc = "Also build the shared library" },
  },
  steps = {
    configure = options.no_configure,

    build = function(ctx, super)
      -- The makefiles ignore the environment, and their own -fPIC goes with their CFLAGS.
      local compiler, flags = "CC=" .. (ctx.env.CC or "gcc"), shell.join("CFLAGS=$(BIGFILES)", ctx.env.CFLAGS or "-O2")
      ctx.state.shared_buildopts = shell.join(options.quoted({ compiler, flags .. " -fPIC" }), ctx.params.buildopts)
      options.add(ctx, "buildopts", compiler, flags)
      super()
    end,

    install = function(ctx, super)
      options.add(ctx, "installopts", "PREFIX=" .. ctx.installdir)
      super()
      if ctx.params.with_shared_libs then
        add_shared_library(ctx)
      end
    end,
  },

  sanity = function(ctx)
    return {
      files = tables.appended(
        checks.each("bin/%s", { "bunzip2", "bzcat", "bzdiff", "bzgrep", "bzip2", "bzip2recover", "bzmore" }),
        options.list("include/bzlib.h", "lib/libbz2.a", ctx.params.with_shared_libs and "lib/libbz2.so")
      ),
      dirs = {},
      commands = { [[test "$(echo there and back | bzip2 | bunzip2)" = "there and back"]] },
    }
  end,
}
