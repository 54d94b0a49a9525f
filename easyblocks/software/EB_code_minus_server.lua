---@type Easyblock
return {
  doc = "Installs the ready-made code-server. Its recipes may use %(mapped_arch)s for the CPU family.",
  parent = "PackedBinary",
  revision = 1,
  -- Its own Node.js and ripgrep test the CPU, and only optional plugins need a desktop's libraries.
  defaults = {
    cpu_dispatch = { "lib", "node_modules" },
    optional_libraries = { "libX*.so*", "libxkbfile.so*", "libsecret-1.so*", "libglib-2.0.so*", "libc.musl-*" },
    prepend_to_path = {},
  },
  adapt = require("lib.templates")("mapped_arch", { x86_64 = "amd64", aarch64 = "arm64" }),

  sanity = function()
    return { programs = { "code-server" }, dirs = { "lib", "node_modules" }, commands = { "code-server --help" } }
  end,
}
