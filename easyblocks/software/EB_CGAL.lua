---@type Easyblock
return {
  doc = "Builds the libraries of CGAL 4 on the GMP and MPFR among its dependencies.",
  parent = "CMakeMake",
  revision = 1,

  environment = function(ctx)
    return {
      GMP_INC_DIR = ctx:root("GMP", "include"), GMP_LIB_DIR = ctx:root("GMP", "lib"),
      MPFR_INC_DIR = ctx:root("MPFR", "include"), MPFR_LIB_DIR = ctx:root("MPFR", "lib"),
    }
  end,

  sanity = function()
    return {
      programs = { "cgal_create_cmake_script" },
      libraries = { "CGAL", "CGAL_Core" },
      dirs = { "include/CGAL", "lib/cmake/CGAL" },
    }
  end,
}
