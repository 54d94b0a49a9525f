local tables = require("lib.tables")

local HELLO = {
  shell = "cat >Check.java && javac Check.java && java -Xmx64m -cp . Check | grep -x 42",
  stdin = "class Check { public static void main(String[] words) { System.out.println(6 * 7); } }\n",
}

---@type Easyblock
return {
  doc = "Installs a ready-made JDK. Its recipes may use %(jdkarch)s for the CPU family.",
  parent = "PackedBinary",
  revision = 1,
  defaults = {
    -- The virtual machine tests the CPU before it loads its vector libraries.
    cpu_dispatch = { "lib", "jre/lib", "jmods" },
    -- Only programs with windows or sound need these, and compute nodes often lack them.
    optional_libraries = { "libX*.so*", "libasound.so*", "libfreetype.so*" },
  },
  adapt = require("lib.templates")("jdkarch", { x86_64 = "x64" }),

  steps = {
    install = function(ctx, super)
      super()
      ctx:run({ "chmod", "-R", "u+w", ctx.installdir })
    end,
  },

  sanity = function()
    return { programs = { "java", "javac" }, dirs = { "lib" }, commands = { HELLO } }
  end,

  module = function(ctx, super)
    -- Java uses the signals that UCX would otherwise catch as errors.
    return tables.extended(super(), { vars = { JAVA_HOME = ctx.installdir, UCX_ERROR_SIGNALS = "" } })
  end,
}
