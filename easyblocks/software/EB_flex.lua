local copying = require("lib.copying")

---@type Easyblock
return {
  doc = "Builds flex, also under the names lex and lex++.",
  parent = "ConfigureMake",
  revision = 1,

  steps = {
    install = function(ctx, super)
      super()
      copying.alias(ctx, "flex", "lex")
      copying.alias(ctx, "flex", "lex++")
    end,
  },

  sanity = function()
    return {
      programs = { "flex", "lex", "lex++" },
      headers = { "FlexLexer.h" },
      files = { { "lib/libfl.a", "lib64/libfl.a" } },
      commands = { { shell = "lex --stdout >scanner.c && grep -q yylex scanner.c", stdin = "%%\n[0-9]+ ECHO;\n" } },
    }
  end,
}
