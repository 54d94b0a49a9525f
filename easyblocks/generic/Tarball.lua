local copying = require("lib.copying")

--- `preinstallopts` is written to stand before a command, and here there may be none.
---@param ctx Context
local function run_commands(ctx)
  local commands = {}
  for _, text in ipairs({ ctx.params.preinstallopts or "", ctx.params.preinstall_cmd or "" }) do
    if text:find("%S") then
      commands[#commands + 1] = text:gsub("[&;%s]+$", "")
    end
  end
  if #commands > 0 then
    ctx:sh(table.concat(commands, " && "))
  end
end

--- EasyBuild's recipes expect an extension to keep its top folder, unless it is the first thing that they unpack.
---@param ctx Context
---@return boolean
local function keeps_top_folder(ctx)
  return ctx.kind == "extension"
    and #ctx.sources > 0
    and not ctx.given.start_dir
    and not (ctx.recipe.easyblocks.Bundle and ctx.recipe.extensions[1].name == ctx.name)
end

---@type Easyblock
return {
  doc = "Copies the unpacked source into the install.",
  revision = 1,
  parameters = {
    install_type = {
      type = "string",
      doc = "merge (the default) copies into the install, subdir into a folder named like the package in lower case",
    },
    preinstall_cmd = { type = "string", doc = "A command to run before copying" },
  },
  steps = {
    install = function(ctx)
      local folders = { merge = ctx.installdir, subdir = ctx.installdir .. "/" .. ctx.name:lower() }
      local into = folders[ctx.params.install_type or "merge"]
      if not into then
        ctx:fail(("install_type is '%s'"):format(ctx.params.install_type), "use merge or subdir")
      end
      run_commands(ctx)
      copying.folder(ctx, keeps_top_folder(ctx) and ctx.builddir or ctx.srcdir, into)
    end,
  },
}
