local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

-- A ring of four vertices falls into halves by cutting two edges.
local HALVES = {
  shell = "cat >ring && gpmetis -ptype=rb ring 2 | grep 'Edgecut: 2,'",
  stdin = "4 4\n2 4\n1 3\n2 4\n1 3\n",
}

---@type Easyblock
return {
  doc = "Builds METIS 5. configopts go to `make config`, such as shared=1.",
  parent = "ConfigureMake",
  revision = 1,
  takes = { configure_options = false },

  environment = function()
    return { CMAKE_POLICY_VERSION_MINIMUM = "3.5" }
  end,

  steps = {
    configure = function(ctx)
      local settings = shell.quoted({ "prefix=" .. ctx.installdir, "cc=" .. toolchain.compiler(ctx, "CC") })
      ctx:sh(shell.join(ctx.params.preconfigopts, "make config", settings, ctx.params.configopts))
    end,
  },

  sanity = function()
    return {
      programs = { "cmpfillin", "gpmetis", "graphchk", "m2gmetis", "mpmetis", "ndmetis" },
      headers = { "metis.h" },
      files = { { "lib/libmetis.a", "lib/libmetis.so" } },
      commands = { HALVES },
    }
  end,
}
