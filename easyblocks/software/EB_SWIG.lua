local WRAP = {
  shell = "cat >check.i && swig -python check.i && grep twice check.py",
  stdin = "%module check\nint twice(int);\n",
}

---@type Easyblock
return {
  doc = "Builds SWIG. It wraps for every language, but looks for none of the system's interpreters.",
  parent = "ConfigureMake",
  revision = 1,

  configure_options = function(ctx)
    return { "--without-alllang", ["--with-python"] = ctx:root("Python", "bin/python") }
  end,

  sanity = function()
    return { programs = { "ccache-swig", "swig" }, commands = { WRAP } }
  end,
}
