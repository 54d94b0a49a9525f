local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Installs the ready-made VS Code, or its command line alone as code-cli. Recipes may use %(mapped_arch)s.",
  parent = "Tarball",
  revision = 1,
  -- Chromium tests the CPU itself.
  defaults = { cpu_dispatch = true },
  adapt = require("lib.templates")("mapped_arch", { x86_64 = "x64", aarch64 = "arm64" }),

  sanity = function(ctx)
    local has_editor = ctx.name ~= "code-cli"
    return {
      programs = { has_editor and "code" },
      files = { "code" },
      dirs = { has_editor and "resources" },
      commands = { "code --version" },
    }
  end,

  module = function(ctx, super)
    return tables.extended(super(), { paths = { PATH = ctx.name == "code-cli" and { "" } or nil } })
  end,
}
