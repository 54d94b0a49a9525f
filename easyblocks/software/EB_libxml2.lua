local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Builds libxml2, static and shared, with its Python module if Python is a dependency.",
  parent = "ConfigureMake",
  revision = 1,
  defaults = { runtest = "check" },

  configure_options = function(ctx)
    return {
      "--enable-static",
      ctx.toolchain.options.pic and "--with-pic",
      ["--with-zlib"] = ctx:root("zlib"),
      ["--with-lzma"] = ctx:version_is("<2.15") and ctx:root("XZ") or nil,
      ["--with-python"] = ctx:has_direct("Python"),
    }
  end,

  sanity = function(ctx)
    return {
      headers = { "libxml2/libxml/parser.h" },
      libraries = { "xml2" },
      static_libraries = { "xml2" },
      commands = {
        [[echo '<a><b>42</b></a>' | xmllint --xpath 'string(/a/b)' - | grep -x 42]],
        ctx:has_direct("Python") and "python -c 'import libxml2'",
      },
    }
  end,

  module = function(_, super)
    return tables.extended(super(), { paths = { CPATH = { "include/libxml2" } } })
  end,
}
