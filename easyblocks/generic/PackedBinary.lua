local NOT_SOURCES = { __MACOSX = true, easybuild_obj = true }

---@type Easyblock
return {
  doc = "Unpacks ready-made files and installs each top folder as Binary does. Loose files are copied.",
  parent = "Binary",
  revision = 1,
  defaults = { extract_sources = true },
  steps = {
    install = function(ctx, super)
      local has_commands = ctx.params.install_cmd or ctx.params.install_cmds
      if ctx.rehearsal then
        ctx.srcdir = has_commands and ctx.builddir or ctx.srcdir
        super()
      end
      for _, name in ipairs(ctx.rehearsal and {} or ctx:list(ctx.builddir)) do
        local path = ctx.builddir .. "/" .. name
        if NOT_SOURCES[name] then
          ctx:log("leaving out " .. name)
        elseif ctx:stat(path) == "dir" then
          -- Commands start in the build folder, while a copy takes the contents of the top folder.
          ctx.srcdir = has_commands and ctx.builddir or path
          super()
        elseif ctx.builddir ~= ctx.installdir then
          ctx:copy(path, ctx.installdir .. "/" .. name, { follow_links = true })
        end
      end
      ctx.srcdir = ctx.builddir
    end,
  },
}
