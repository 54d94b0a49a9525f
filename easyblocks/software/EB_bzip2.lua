local make = require("lib.make")
local options = require("lib.options")
local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

--- The makefiles ignore the environment.
---@param ctx Context
---@return string
local function flags(ctx)
  return "$(BIGFILES) " .. (ctx.env.CFLAGS or "-O2")
end

--- The shared library has a makefile of its own, with no install rule.
---@param ctx Context
local function add_shared_library(ctx)
  local given = shell.join(ebb.quote("CFLAGS=" .. flags(ctx) .. " -fPIC"), ctx.params.buildopts)
  make.parallel(ctx, ctx.params.prebuildopts, "make -B -f Makefile-libbz2_so", options.make(ctx, given))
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
  takes = { configure_options = false },

  make_options = function(ctx)
    return { CC = toolchain.compiler(ctx, "CC"), CFLAGS = flags(ctx), PREFIX = ctx.installdir }
  end,

  steps = {
    configure = options.no_configure,
    install = function(ctx, super)
      super()
      if ctx.params.with_shared_libs then
        add_shared_library(ctx)
      end
    end,
  },

  sanity = function(ctx)
    return {
      programs = { "bunzip2", "bzcat", "bzdiff", "bzgrep", "bzip2", "bzip2recover", "bzmore" },
      headers = { "bzlib.h" },
      libraries = { ctx.params.with_shared_libs and "bz2" },
      static_libraries = { "bz2" },
      commands = { [[test "$(echo there and back | bzip2 | bunzip2)" = "there and back"]] },
    }
  end,
}
