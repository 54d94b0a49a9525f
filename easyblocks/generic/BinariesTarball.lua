---@type Easyblock
return {
  doc = "Installs the files in the source's top folder as programs in bin.",
  revision = 1,
  steps = {
    install = function(ctx)
      if ctx.rehearsal then
        return ctx:copy("*", ctx.installdir .. "/bin")
      end
      for _, name in ipairs(ctx:list(ctx.srcdir)) do
        if ctx:stat(name) == "file" then
          local program = ctx.installdir .. "/bin/" .. name
          ctx:copy(name, program, { follow_links = true })
          ctx:make_executable(program)
        end
      end
    end,
  },
}
