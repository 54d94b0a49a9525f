local extension = require("lib.extension")
local r = require("lib.r")
local shell = require("lib.shell")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Installs an R package with R CMD INSTALL.",
  revision = 1,
  parameters = r.parameters,
  steps = {
    prepare = function(ctx, super)
      super()
      r.prepare(ctx)
    end,

    install = function(ctx)
      r.install(ctx)
    end,
  },

  requires = function(ctx)
    -- A recipe's own commands may use anything that came before, and so may a part of the main source.
    if shell.join(ctx.params.preinstallopts) == "" and #ctx.sources > 0 then
      return r.requirements(ctx)
    end
  end,

  provides = r.own_name,

  owns = function(ctx)
    local name = r.own_name(ctx)
    return { r.library(ctx) .. "/" .. name, r.library(ctx) .. "/00LOCK-" .. name }
  end,

  import_check = r.import_check,

  sanity = function(ctx, super)
    local package = (extension.module_names(ctx, ctx.name) or { ctx.name })[1]
    local subdir = ctx.params.exts_subdir
    return tables.merged(super(), { files = {}, dirs = { subdir == "" and package or subdir .. "/" .. package } })
  end,

  module = r.module,
}
