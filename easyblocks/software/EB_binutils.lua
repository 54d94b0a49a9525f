local LINK = {
  shell = "as -o check.o && ld -shared -o check.so check.o && nm -D check.so | grep 'D answer'",
  stdin = ".data\n.globl answer\nanswer: .long 42\n",
}

-- Where ld looks when it is called without a compiler. By itself it knows only the folders without Debian's triple.
local SEARCHED = "/usr/local/lib/TRIPLE:/lib/TRIPLE:/usr/lib/TRIPLE:/usr/local/lib64:/lib64:/usr/lib64"
  .. ":/usr/local/lib:/lib:/usr/lib"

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
      LIB_PATH = (SEARCHED:gsub("TRIPLE", ctx.target.family:gsub("^ppc", "powerpc") .. "-linux-gnu")),
    }
  end,

  configure_options = function(ctx)
    return {
      "--with-sysroot=/", "--enable-shared", "--enable-plugins", "--enable-ld=default", "--disable-werror",
      -- From 2.44, only a special tarball has it.
      (ctx:version_is("<2.44") or ctx:stat("gold")) and "--enable-gold",
      ctx.params.install_libiberty and "--enable-install-libiberty",
      -- A zlib that is there only to build may be gone later. Its own copy is linked statically.
      ctx:has("zlib") and not ctx.deps.zlib.build_only and "--with-system-zlib",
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
      programs = {
        "addr2line", "ar", "as", "c++filt", "ld", "ld.bfd", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip",
      },
      headers = { "bfd.h", "dis-asm.h", ctx.params.install_libiberty and "libiberty.h" },
      libraries = { "bfd", "opcodes" },
      static_libraries = { ctx.params.install_libiberty and "iberty" },
      commands = { LINK },
    }
  end,
}
