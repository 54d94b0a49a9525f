local LINK = {
  shell = "as -o check.o && ld -shared -o check.so check.o && nm -D check.so | grep 'D answer'",
  stdin = ".data\n.globl answer\nanswer: .long 42\n",
}

---@type Easyblock
return {
  doc = "Builds the GNU assembler, linkers and binary tools.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    install_libiberty = { type = "boolean", default = true, doc = "Install libiberty, which libbfd's users need" },
    use_debuginfod = { type = "boolean", default = false, doc = "Use the system's debuginfod library" },
  },

  environment = function(ctx)
    return {
      CFLAGS = { ctx.env.CFLAGS or "-O2", "-fPIC" },
      CXXFLAGS = { ctx.env.CXXFLAGS or "-O2", "-fPIC" },
      -- Its own libiberty and libbfd must come before those of another binutils, in the build and afterwards.
      CPPFLAGS = false,
      LDFLAGS = "-Wl,-rpath," .. ctx.installdir .. "/lib",
    }
  end,

  configure_options = function(ctx)
    return {
      "--with-sysroot=/", "--enable-shared", "--enable-plugins", "--enable-ld=default", "--disable-werror",
      ctx:stat("gold") and "--enable-gold",
      ctx.params.install_libiberty and "--enable-install-libiberty",
      ctx:has("zlib") and "--with-system-zlib",
      ["--with-debuginfod"] = ctx.params.use_debuginfod or false,
      ["--with-msgpack"] = ctx:has("msgpack-c"),
      ["--with-zstd"] = ctx:has("zstd"),
    }
  end,

  steps = {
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
      programs = { "ar", "as", "ld", "ld.bfd", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip" },
      headers = { "bfd.h" },
      libraries = { "bfd" },
      static_libraries = { ctx.params.install_libiberty and "iberty" },
      commands = { LINK },
    }
  end,
}
