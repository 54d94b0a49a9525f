local checks = require("lib.checks")
local tables = require("lib.tables")

local START = [[
#include <ft2build.h>
#include FT_FREETYPE_H
int main(void) { FT_Library library; return FT_Init_FreeType(&library) || FT_Done_FreeType(library); }
]]

---@type Easyblock
return {
  doc = "Builds FreeType. Its module puts include/freetype2 on the search path for headers.",
  parent = "ConfigureMake",
  revision = 1,

  sanity = function()
    return {
      libraries = { "freetype" },
      files = { "lib/pkgconfig/freetype2.pc" },
      always = { checks.program("gcc -x c", "-lfreetype", START) },
    }
  end,

  module = function(_, super)
    return tables.extended(super(), { paths = { CPATH = { "include/freetype2" } } })
  end,
}
