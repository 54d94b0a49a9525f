-- The `toolchainopts` that a recipe may set. lib/toolchain/compilers.lua has each compiler's flags for them.

---@param doc string
---@return table
local function switch(doc)
  return { type = "boolean", doc = doc }
end

---@param doc string
---@return table
local function text(doc)
  return { type = "string", doc = doc }
end

return {
  noopt = switch("Do not optimise (-O0)"),
  lowopt = switch("Optimise a little (-O1)"),
  defaultopt = switch("Optimise as usual (-O2)"),
  opt = switch("Optimise more (-O3)"),
  optarch = { type = "boolean|string", doc = "Flags in place of the target's; false for none" },
  vectorize = switch("Turn the vectoriser on or off"),
  unroll = switch("Unroll loops"),
  lto = switch("Optimise at link time"),

  strict = switch("The strictest floating-point model"),
  precise = switch("A precise floating-point model"),
  defaultprec = switch("The usual floating-point model"),
  loose = switch("A fast floating-point model"),
  veryloose = switch("The fastest floating-point model"),
  ieee = switch("Follow IEEE 754"),

  pic = switch("Make position-independent code"),
  debug = switch("Keep debugging symbols"),
  static = switch("Link statically"),
  shared = switch("Link shared objects"),
  verbose = switch("Have the compiler show what it runs"),
  rpath = switch("False records no library paths in what is linked"),
  openmp = switch("Compile with OpenMP"),
  usempi = switch("Make MPI's compiler wrappers the compilers"),
  cciscxx = switch("Use the C compiler for C++ too"),
  cstd = text("The C or C++ standard, such as c++17"),
  i8 = switch("Fortran integers have 8 bytes"),
  r8 = switch("Fortran reals have 8 bytes"),

  dynamic = switch("Cray: link dynamically, as it does unless this is false"),
  ["mpich-mt"] = switch("Cray: link the MPI library that allows calls from several threads"),

  oneapi = switch("Intel: use icx, icpx and ifx, or with false the classic compilers"),
  oneapi_c_cxx = switch("Intel: the same for C and C++ only"),
  oneapi_fortran = switch("Intel: the same for Fortran only"),

  extra_cflags = text("Added to CFLAGS"),
  extra_cxxflags = text("Added to CXXFLAGS"),
  extra_fflags = text("Added to FFLAGS"),
  extra_fcflags = text("Added to FCFLAGS"),
  extra_f90flags = text("Added to F90FLAGS"),
}
