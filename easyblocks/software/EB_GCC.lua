local checks = require("lib.checks")
local copying = require("lib.copying")
local make = require("lib.make")
local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")

-- For each language: its compiler, its name after -x, and a program to check it with.
local LANGUAGES = {
  c = { "gcc", "c", "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n" },
  ["c++"] = { "g++", "c++", '#include <string>\nint main() { return std::to_string(42) != "42"; }\n' },
  fortran = { "gfortran", "f77", "      print *, 42\n      end\n" },
}

-- GCC's run-time libraries test the CPU before they use what it may lack.
local DISPATCHING = { "lib*/libgfortran.*", "lib*/libstdc++.*", "lib*/libitm.*", "lib*/libatomic.*", "lib*/libgcc_s.*" }

--- The unpacked source whose file name starts with `name`.
---@param ctx Context
---@param name string
---@return string?
local function unpacked(ctx, name)
  for _, source in ipairs(ctx.sources) do
    if source.filename:sub(1, #name + 1) == name .. "-" then
      return source.dir or ctx.builddir .. "/" .. name
    end
  end
end

---@param ctx Context
---@param name string
---@param parameter string
---@return string
local function needed_source(ctx, name, parameter)
  local message = ("%s needs the source of %s"):format(parameter, name)
  return unpacked(ctx, name) or ctx:fail(message, "add it to sources, or unset " .. parameter)
end

--- The options that say which libraries a compiler is built with, and where those outside its tree are.
---@param ctx Context
---@return string[]
local function library_options(ctx)
  local words = { "--without-zstd", not ctx.params.withisl and "--without-isl" }
  for _, name in ipairs({ "gmp", "mpfr", "mpc" }) do
    local root = not unpacked(ctx, name) and ctx:root(name:upper())
    words[#words + 1] = root and ("--with-%s=%s"):format(name, root) or nil
  end
  return tables.items(words)
end

--- Configures, builds and installs one more part for the GPU, in a folder of its own.
---@param ctx Context
---@param source string
---@param name string
---@param words? string[]  configure's options
local function add_part(ctx, source, name, words)
  -- The GPU's linker knows no RPATH.
  local inside = { cwd = paths.new_folder(ctx, name .. "_obj"), env = { LDFLAGS_FOR_TARGET = false } }
  ctx:run(tables.appended({ source .. "/configure", "--prefix=" .. ctx.installdir }, words), inside)
  make.parallel(ctx, nil, "make", nil, inside)
  ctx:run({ "make", "install" }, inside)
end

--- Offloading needs NVIDIA's assembler tools and a second GCC, with newlib as its C library.
---@param ctx Context
local function add_nvptx_compiler(ctx)
  local source = ctx.start_dir --[[@as string]]
  add_part(ctx, needed_source(ctx, "nvptx-tools", "withnvptx"), "nvptx-tools")
  ctx:symlink(needed_source(ctx, "newlib", "withnvptx") .. "/newlib", source .. "/newlib")
  add_part(ctx, source, "nvptx", tables.appended(library_options(ctx), {
    "--target=nvptx-none",
    "--enable-as-accelerator-for=" .. (ctx:probe({ source .. "/config.guess" }) or "HOST"),
    "--with-build-time-tools=" .. ctx.installdir .. "/nvptx-none/bin",
    "--enable-languages=" .. table.concat(ctx.params.languages, ",") .. ",lto",
    "--enable-checking=release",
    "--enable-newlib-io-long-long",
    "--disable-sjlj-exceptions",
  }))
end

--- Has the new compiler build and run a program. It writes code for the assembler that it was built with, which the
--- system's may be too old to read. Where that one is not at hand, it only writes the code.
---@param ctx Context
---@param program string
---@param language string
---@param source string
---@return Command
local function compiles(ctx, program, language, source)
  local compiler = ebb.quote(ctx.installdir .. "/bin/" .. program) .. " -O2 -fopenmp"
  local writes = ("%s -S -o check.s -x %s -"):format(compiler, language)
  local tools = ctx:has("binutils") and ebb.quote(ctx:root("binutils", "bin") .. "/")
  if not tools and not ctx.settings.loads_build_deps then
    return { shell = writes, stdin = source }
  end
  -- It passes no wrapper that would add this.
  local rpath = tables.has(ctx.settings.filter_env_vars, "LD_LIBRARY_PATH")
    and ebb.quote(("-Wl,-rpath,%s/lib64:%s/lib"):format(ctx.installdir, ctx.installdir))
  local command = shell.join(compiler, tools and "-B" .. tools, ctx.params.withlto and "-flto", "-x", language)
  local runs = checks.program(command, shell.join("-lm", rpath), source).shell
  -- An install from a cache is checked where that folder may not be.
  local either = tools and ("if [ -d %s ]; then %s; else %s; fi"):format(tools, runs, writes)
  return { shell = either or runs, stdin = source }
end

---@type Easyblock
return {
  doc = "Builds GCC, with GMP, MPFR, MPC and ISL from further sources or else from dependencies.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    languages = { type = "list", default = { "c", "c++", "fortran" }, doc = "The languages to build compilers for" },
    bootstrap = { type = "boolean", default = true, doc = "Build three times, the last two with the new compiler" },
    multilib = { type = "boolean", default = false, doc = "Also build the 32-bit libraries" },
    withlto = { type = "boolean", default = true, doc = "Support link-time optimisation" },
    withisl = { type = "boolean", default = false, doc = "Optimise loops with ISL, which must be among the sources" },
    withnvptx = {
      type = "boolean",
      default = false,
      doc = "Offload to NVIDIA GPUs; nvptx-tools and newlib must be among the sources",
    },
  },
  defaults = { cpu_dispatch = DISPATCHING },

  environment = function(ctx)
    return {
      -- Its own libiberty must come before that of binutils. CPATH and LIBRARY_PATH still lead to the dependencies.
      CPPFLAGS = false,
      LDFLAGS = false,
      CFLAGS = ctx.env.CFLAGS or "-O2",
      CXXFLAGS = ctx.env.CXXFLAGS or "-O2",
      -- What the new compiler builds passes no wrapper, and it may not know the old one's name for the target.
      -- Plain -O2 gives code for the oldest CPU of the family, which runs on every target.
      CFLAGS_FOR_TARGET = "-O2",
      CXXFLAGS_FOR_TARGET = "-O2",
      LDFLAGS_FOR_TARGET = "-Wl,-rpath," .. ctx.installdir .. "/lib64",
    }
  end,

  configure_options = function(ctx)
    local params = ctx.params
    return tables.extended(library_options(ctx), {
      "--enable-checking=release", "--enable-threads=posix", "--enable-shared", "--enable-plugin",
      params.withnvptx and "--enable-offload-targets=nvptx-none",
      params.withnvptx and "--without-cuda-driver",
      ["--enable-languages"] = params.languages,
      ["--enable-bootstrap"] = params.bootstrap or false,
      ["--enable-multilib"] = params.multilib or false,
      ["--enable-lto"] = params.withlto or false,
      ["--with-local-prefix"] = ctx.installdir,
    })
  end,

  make_options = function(ctx)
    return { ctx.params.bootstrap and "BOOT_CFLAGS=-O2" }
  end,

  steps = {
    configure = function(ctx, super)
      -- GCC builds the libraries that it finds in its own tree, for any CPU of the family, and links them in.
      local libraries = { gmp = unpacked(ctx, "gmp"), mpfr = unpacked(ctx, "mpfr"), mpc = unpacked(ctx, "mpc") }
      libraries.isl = ctx.params.withisl and needed_source(ctx, "isl", "withisl") or nil
      for name, folder in ebb.sorted_pairs(libraries) do
        ctx:symlink(folder, name)
      end
      for _, name in ipairs(ctx.params.withnvptx and { "nvptx-tools", "newlib" } or {}) do
        needed_source(ctx, name, "withnvptx")
      end
      ctx.params.configure_cmd_prefix = ebb.quote(ctx.srcdir) .. "/"
      ctx.srcdir = paths.new_folder(ctx, "obj")
      super()
    end,

    install = function(ctx, super)
      super()
      copying.alias(ctx, "gcc", "cc")
      copying.alias(ctx, "gfortran", "f77")
      copying.alias(ctx, "gfortran", "f95")
      if ctx.params.withnvptx then
        add_nvptx_compiler(ctx)
      end
    end,
  },

  sanity = function(ctx)
    local programs, commands, offloads = {}, {}, ctx.params.withnvptx
    for index, name in ipairs(ctx.params.languages) do
      if LANGUAGES[name] then
        programs[index], commands[index] = LANGUAGES[name][1], compiles(ctx, table.unpack(LANGUAGES[name]))
      end
    end
    return {
      programs = tables.extended(tables.items(programs), {
        "cc", "cpp", "gcov", offloads and "nvptx-none-as", offloads and "nvptx-none-ld",
      }),
      libraries = { offloads and "gomp-plugin-nvptx" },
      dirs = { "lib/gcc", "libexec/gcc" },
      commands = commands,
    }
  end,

  module = function(_, super)
    -- GCC finds its own headers, and other compilers must not.
    return tables.extended(super(), { without = { "CPATH" } })
  end,
}
