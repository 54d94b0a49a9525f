local extension = require("lib.extension")
local make = require("lib.make")
local perl = require("lib.perl")
local shell = require("lib.shell")

--- Module::Build's script, unless the module also has a Makefile.PL.
---@param ctx Context
---@return string?
local function build_script(ctx)
  return not ctx:stat("Makefile.PL") and ctx:stat("Build.PL") and "perl Build" or nil
end

--- Some recipes have no source of their own, and list everything as extensions.
---@param step fun(ctx: Context)
---@return fun(ctx: Context)
local function with_source(step)
  return function(ctx)
    if #ctx.sources > 0 or #ctx.recipe.extensions == 0 or ctx.kind ~= "main" then
      step(ctx)
    end
  end
end

---@type Easyblock
return {
  doc = "Installs a Perl module through its Makefile.PL or Build.PL, and runs its tests.",
  revision = 1,
  parameters = perl.parameters,
  defaults = { runtest = "test" },
  steps = {
    prepare = function(ctx, super)
      super()
      ctx.env.PERL_MM_USE_DEFAULT = "1"
      for _, folder in ipairs(perl.folders(ctx)) do
        shell.prepend_path(ctx, "PERL5LIB", ctx.installdir .. "/" .. folder)
      end
    end,

    configure = with_source(function(ctx)
      local params, prefix = ctx.params, ebb.quote(ctx.installdir)
      local command = build_script(ctx) and ("perl Build.PL %s %s"):format(params.prefix_opt or "--prefix", prefix)
        or ("perl Makefile.PL %s=%s"):format(params.prefix_opt or "PREFIX", prefix)
      -- Modules that Perl itself ships would otherwise go to a folder that is not on PERL5LIB.
      local site = build_script(ctx) and "--installdirs site" or "INSTALLDIRS=site"
      ctx:sh(shell.join(params.preconfigopts, command, site, params.configopts))
    end),

    build = with_source(function(ctx)
      local params = ctx.params
      if build_script(ctx) then
        ctx:sh(shell.join(params.prebuildopts, build_script(ctx), "build", params.buildopts))
      else
        make.parallel(ctx, params.prebuildopts, "make", params.buildopts)
      end
    end),

    test = with_source(function(ctx)
      local params = ctx.params
      local target = params.runtest == true and "test" or params.runtest
      -- Recipes that only add a few Perl modules to other software do not provide what their tests need.
      local in_other_software = ctx.kind == "extension"
        and not (ctx.recipe.easyblocks.PerlBundle or ctx.recipe.easyblocks.PerlModule)
      if target and target ~= "" and (ctx.given.runtest or not in_other_software) then
        ctx:sh(shell.join(params.pretestopts, build_script(ctx) or "make", target, params.testopts))
      end
    end),

    install = with_source(function(ctx)
      ctx:sh(shell.join(ctx.params.preinstallopts, build_script(ctx) or "make", "install", ctx.params.installopts))
    end),
  },

  import_check = function(ctx, super)
    local names = extension.module_names(ctx, ctx.name)
    return names and (super() or { "perl", "-e", "require " .. table.concat(names, "; require ") })
  end,

  sanity = perl.sanity,

  module = function(ctx, super)
    local module = perl.module(ctx, super)
    -- Some packages put modules of their own at the top of the install.
    if ctx.kind ~= "extension" and module.paths.PERL5LIB then
      table.insert(module.paths.PERL5LIB, 1, "")
    end
    return module
  end,
}
