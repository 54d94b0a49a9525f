local extension = require("lib.extension")
local shell = require("lib.shell")
local tables = require("lib.tables")

---@param ctx Context
---@return boolean
local function is_packed(ctx)
  return ctx.sources[1] ~= nil and ctx.sources[1].filename:find("%.gem$") ~= nil
end

--- The gem's file, made from the unpacked source if need be.
---@param ctx Context
---@return string
local function gem_file(ctx)
  if is_packed(ctx) then
    return ctx.sources[1].path
  end
  local file = ctx.params.gem_file or ctx:glob("*.gem")[1]
  if not file then
    file = ctx.name:lower() .. ".gem"
    local description = ctx:expect(ctx:glob("*.gemspec")[1], "the source has no gem and no gemspec", "set gem_file")
    ctx:run({ "gem", "build", description or "GEMSPEC", "--output", file })
  end
  return file
end

---@type Easyblock
return {
  doc = "Installs a Ruby gem from its file, or from a source with a gemspec.",
  revision = 1,
  parameters = { gem_file = { type = "string", own = true, doc = "The gem's file in a source that is no gem itself" } },
  extension_defaults = { source_tmpl = "%(name)s-%(version)s.gem" },
  steps = {
    extract = function(ctx, super)
      if not is_packed(ctx) then
        super()
      end
    end,

    install = function(ctx)
      shell.need(ctx, "gem", "Ruby")
      ctx.env.GEM_HOME = ctx.recipe.name ~= "Ruby" and ctx.installdir or nil
      -- The recipe's commands may change the gemspec, so they run before the gem is made.
      local before = not is_packed(ctx) and shell.join(ctx.params.preinstallopts) ~= ""
      if before then
        ctx:sh(shell.join(ctx.params.preinstallopts, "true"))
      end
      local command = shell.quoted({ "gem", "install", "--local", "--bindir", ctx.installdir .. "/bin", gem_file(ctx) })
      ctx:sh(shell.join(not before and ctx.params.preinstallopts, command, ctx.params.installopts))
    end,
  },

  import_check = function(ctx, super)
    local names = extension.module_names(ctx, ctx.name)
    -- Unlike --exact, a pattern ignores case, and a recipe may have capitals that its gem lacks.
    return names and (super() or { "gem", "list", "--installed", "^" .. names[1] .. "$" })
  end,

  sanity = function()
    return { dirs = { "gems" } }
  end,

  module = function(ctx, super)
    return tables.extended(super(), { paths = { GEM_PATH = ctx.recipe.name ~= "Ruby" and { "" } or nil } })
  end,
}
