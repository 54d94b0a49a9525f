-- What `ebb --new` knows of recipes and packages.

return {
  -- Without --try-toolchain, the first of these that has all that is needed.
  toolchains = { { "GCC", "system" }, { "gfbf", "system" } },

  -- Recipes that hold many packages, the one to prefer first. One that is named after a package needs no entry.
  python_bundles = {
    "Python",
    "SciPy-bundle",
    "hatchling",
    "poetry",
    "flit",
    "setuptools-rust",
    "scikit-build-core",
    "Python-bundle-PyPI",
  },
  r_bundles = { "R", "R-bundle-CRAN" },

  -- Python projects that only download a program. Its recipe takes their place.
  programs = { cmake = "CMake", ninja = "Ninja", patchelf = "patchelf", swig = "SWIG" },

  -- The programs that a build backend runs without listing them.
  backends = {
    maturin = { "Rust" },
    ["meson-python"] = { "Ninja" },
    ["scikit-build"] = { "CMake", "Ninja" },
    ["scikit-build-core"] = { "CMake", "Ninja" },
    ["setuptools-rust"] = { "Rust" },
    ["uv-build"] = { "Rust" },
  },

  -- They come with R itself.
  r_base = {
    "R",
    "base",
    "compiler",
    "datasets",
    "grDevices",
    "graphics",
    "grid",
    "methods",
    "parallel",
    "splines",
    "stats",
    "stats4",
    "tcltk",
    "tools",
    "utils",
  },

  -- The first whose file lies at the top of a source tells how that is built.
  build_systems = {
    { file = "pyproject.toml", holding = "[build-system]", easyblock = "PythonBundle" },
    { file = "meson.build", easyblock = "MesonNinja", tools = { "Meson", "Ninja" } },
    { file = "configure", easyblock = "ConfigureMake" },
    { file = "CMakeLists.txt", easyblock = "CMakeMake", tools = { "CMake" } },
    { file = "setup.py", easyblock = "PythonBundle" },
    { file = "Cargo.toml", easyblock = "Cargo", tools = { "Rust" } },
    {
      file = "configure.ac",
      easyblock = "ConfigureMake",
      tools = { "Autotools" },
      parameters = { preconfigopts = "autoreconf --force --install && " },
    },
    { file = "pyproject.toml", easyblock = "PythonBundle" },
    {
      file = "Makefile",
      easyblock = "ConfigureMake",
      parameters = { skipsteps = { "configure" }, installopts = "PREFIX=%(installdir)s prefix=%(installdir)s" },
    },
  },
}
