---@type Easyblock
return {
  doc = "Builds flex, also under the names lex and lex++.",
  parent = "ConfigureMake",
  revision = 1,
  steps = {
    install = function(ctx, super)
      super()
      for _, link in ipairs({ ctx.installdir .. "/bin/lex", ctx.installdir .. "/bin/lex++" }) do
        if not ctx:stat(link) then
          ctx:symlink("flex", link)
        end
      end
    end,
  },

  sanity = function()
    return {
      files = { "bin/flex", "bin/lex", "bin/lex++", "include/FlexLexer.h", { "lib/libfl.a", "lib64/libfl.a" } },
      dirs = {},
      commands = { { shell = "lex --stdout >scanner.c && grep -q yylex scanner.c", stdin = "%%\n[0-9]+ ECHO;\n" } },
    }
  end,
}
