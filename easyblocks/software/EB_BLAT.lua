local checks = require("lib.checks")
local options = require("lib.options")

---@type Easyblock
return {
  doc = "Builds BLAT and its tools into the source's bin, from where files_to_copy takes them.",
  parent = "MakeCp",
  revision = 1,

  environment = function(ctx)
    return { MACHTYPE = ctx.target.family }
  end,

  make_options = function(ctx)
    return { BINDIR = ctx.start_dir .. "/bin" }
  end,

  steps = {
    configure = function(ctx)
      options.no_configure(ctx)
      ctx:mkdir("bin")
    end,
  },

  sanity = function()
    local align = " && blat -noHead reference.fa reference.fa check.psl && grep ^400 check.psl"
    return { programs = { "blat" }, always = { checks.GENOME .. align } }
  end,
}
