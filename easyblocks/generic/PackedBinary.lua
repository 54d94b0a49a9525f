---@type Easyblock
return {
  doc = "Unpacks ready-made files and installs each top folder as Binary does. Loose files are copied.",
  parent = "Binary",
  revision = 1,
  defaults = { extract_sources = true },
  steps = {
    install = function(ctx, super)
      if ctx.rehearsal then
        return super()
      end
      local start = ctx.srcdir
      for _, name in ipairs(ctx:list(ctx.builddir)) do
        local path = ctx.builddir .. "/" .. name
        if ctx:stat(path) == "dir" then
          -- Commands start in the build folder, while a copy takes the contents of the top folder.
          ctx.srcdir = (ctx.params.install_cmd or ctx.params.install_cmds) and ctx.builddir or path
          super()
        elseif ctx.builddir ~= ctx.installdir then
          ctx:copy(path, ctx.installdir .. "/" .. name, { follow_links = true })
        end
      end
      ctx.srcdir = start
    end,
  },
}
