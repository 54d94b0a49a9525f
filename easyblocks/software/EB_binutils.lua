local checks = require("lib.checks")
local options = require("lib.options")
local shell = require("lib.shell")
local tables = require("lib.tables")

---@param library string
---@param wanted any
---@return string
local function with(library, wanted)
  return (wanted and "--with-" or "--without-") .. library
end

---@type Easyblock
return {
  doc = "Builds the GNU assembler, linkers and binary tools.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    install_libiberty = { type = "boolean", default = true, doc = "Install libiberty, which libbfd's users need" },
    use_debuginfod = { type = "boolean", default = false, doc = "Use the system's debuginfod library" },
  },
  steps = {
    configure = function(ctx, super)
      local params, deps = ctx.params, ctx.deps
      options.prefer_own_tree(ctx)
      -- The linker must find its own libbfd, whatever other binutils' module is loaded.
      ctx.env.LDFLAGS = "-Wl,-rpath," .. ctx.installdir .. "/lib"
      for _, flags in ipairs({ "CFLAGS", "CXXFLAGS" }) do
        ctx.env[flags] = shell.join(ctx.env[flags] or "-O2", "-fPIC")
      end
      options.add(
        ctx,
        "configopts",
        "--with-sysroot=/",
        "--enable-shared",
        "--enable-plugins",
        "--enable-ld=default",
        "--disable-werror",
        ctx:stat("gold") and "--enable-gold",
        params.install_libiberty and "--enable-install-libiberty",
        deps.zlib and "--with-system-zlib",
        with("debuginfod", params.use_debuginfod),
        with("zstd", deps.zstd),
        with("msgpack", deps["msgpack-c"])
      )
      super()
    end,

    install = function(ctx, super)
      super()
      if ctx.params.install_libiberty then
        for _, header in ipairs({ "demangle.h", "libiberty.h" }) do
          ctx:symlink("libiberty/" .. header, ctx.installdir .. "/include/" .. header)
        end
        -- libiberty alone follows the compiler's choice of lib64.
        if ctx:stat(ctx.installdir .. "/lib64/libiberty.a") and not ctx:stat(ctx.installdir .. "/lib/libiberty.a") then
          ctx:copy(ctx.installdir .. "/lib64", ctx.installdir .. "/lib")
          ctx:remove(ctx.installdir .. "/lib64")
        end
      end
    end,
  },

  sanity = function(ctx)
    return {
      files = tables.appended(
        checks.each("bin/%s", { "ar", "as", "ld", "ld.bfd", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip" }),
        options.list("include/bfd.h", "lib/libbfd.so", ctx.params.install_libiberty and "lib/libiberty.a")
      ),
      dirs = {},
      commands = {
        {
          shell = "as -o check.o && ld -shared -o check.so check.o && nm -D check.so | grep 'D answer'",
          stdin = ".data\n.globl answer\nanswer: .long 42\n",
        },
      },
    }
  end,
}
