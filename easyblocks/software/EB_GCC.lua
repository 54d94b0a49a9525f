local checks = require("lib.checks")
local make = require("lib.make")
local options = require("lib.options")
local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")

local LANGUAGES = {
  c = {
    compiler = "gcc",
    alias = "cc",
    input = "c",
    check = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n",
  },
  ["c++"] = {
    compiler = "g++",
    input = "c++",
    check = '#include <string>\nint main() { return std::to_string(42) != "42"; }\n',
  },
  fortran = { compiler = "gfortran", alias = "f95", input = "f77", check = "      print *, 42\n      end\n" },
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
  local folder = unpacked(ctx, name)
  if not folder then
    ctx:fail(("%s needs the source of %s"):format(parameter, name), "add it to sources, or unset " .. parameter)
  end
  return folder --[[@as string]]
end

--- GCC builds the libraries that it finds in its own tree, for any CPU of the family, and links them in.
---@param ctx Context
local function adopt_libraries(ctx)
  for _, name in ipairs({ "gmp", "mpfr", "mpc" }) do
    local folder = unpacked(ctx, name)
    if folder then
      ctx:symlink(folder, name)
    elseif ctx.deps[name:upper()] then
      options.add(ctx, "configopts", ("--with-%s=%s"):format(name, ctx.deps[name:upper()].root))
    end
  end
  if ctx.params.withisl then
    ctx:symlink(needed_source(ctx, "isl", "withisl"), "isl")
  end
end

--- Configures, builds and installs one more part, in a folder of its own.
---@param ctx Context
---@param source string
---@param name string
---@param ... string  configure's options
local function add_part(ctx, source, name, ...)
  local inside = { cwd = paths.new_folder(ctx, name .. "_obj") }
  ctx:run({ source .. "/configure", "--prefix=" .. ctx.installdir, ... }, inside)
  make.parallel(ctx, nil, "make", nil, inside)
  ctx:run({ "make", "install" }, inside)
end

--- Offloading needs NVIDIA's assembler tools and a second GCC, with newlib as its C library.
---@param ctx Context
local function add_nvptx_compiler(ctx)
  local source = ctx.state.source_dir
  add_part(ctx, needed_source(ctx, "nvptx-tools", "withnvptx"), "nvptx-tools")
  ctx:symlink(needed_source(ctx, "newlib", "withnvptx") .. "/newlib", source .. "/newlib")
  add_part(
    ctx,
    source,
    "nvptx",
    "--target=nvptx-none",
    "--enable-as-accelerator-for=" .. (ctx:probe({ source .. "/config.guess" }) or "HOST"),
    "--with-build-time-tools=" .. ctx.installdir .. "/nvptx-none/bin",
    "--enable-languages=" .. table.concat(ctx.params.languages, ",") .. ",lto",
    "--enable-checking=release",
    "--enable-newlib-io-long-long",
    "--disable-sjlj-exceptions"
  )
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
  steps = {
    configure = function(ctx, super)
      local params = ctx.params
      options.prefer_own_tree(ctx)
      adopt_libraries(ctx)
      if params.withnvptx then
        needed_source(ctx, "nvptx-tools", "withnvptx")
        needed_source(ctx, "newlib", "withnvptx")
      end
      -- What the new compiler builds passes no wrapper, and it may not know the old one's name for the target.
      -- Plain -O2 gives code for the oldest CPU of the family, which runs on every target.
      for _, flags in ipairs({ "CFLAGS", "CXXFLAGS" }) do
        ctx.env[flags], ctx.env[flags .. "_FOR_TARGET"] = ctx.env[flags] or "-O2", "-O2"
      end
      ctx.env.LDFLAGS_FOR_TARGET = "-Wl,-rpath," .. ctx.installdir .. "/lib64"
      options.add(
        ctx,
        "configopts",
        "--enable-languages=" .. table.concat(params.languages, ","),
        "--enable-checking=release",
        "--enable-threads=posix",
        "--enable-shared",
        "--enable-plugin",
        "--with-local-prefix=" .. ctx.installdir,
        "--without-zstd",
        params.bootstrap and "--enable-bootstrap" or "--disable-bootstrap",
        params.multilib and "--enable-multilib" or "--disable-multilib",
        params.withlto and "--enable-lto" or "--disable-lto",
        not params.withisl and "--without-isl",
        params.withnvptx and "--enable-offload-targets=nvptx-none",
        params.withnvptx and "--without-cuda-driver"
      )
      ctx.state.source_dir = ctx.srcdir
      params.configure_cmd_prefix = ebb.quote(ctx.srcdir) .. "/"
      ctx.srcdir = paths.new_folder(ctx, "obj")
      super()
    end,

    build = function(ctx, super)
      options.add(ctx, "buildopts", ctx.params.bootstrap and "BOOT_CFLAGS=-O2")
      super()
    end,

    install = function(ctx, super)
      super()
      for _, language in ebb.sorted_pairs(LANGUAGES) do
        local bin = ctx.installdir .. "/bin/"
        if language.alias and ctx:stat(bin .. language.compiler) and not ctx:stat(bin .. language.alias) then
          ctx:symlink(language.compiler, bin .. language.alias)
        end
      end
      if ctx.params.withnvptx then
        add_nvptx_compiler(ctx)
      end
    end,
  },

  sanity = function(ctx)
    local sanity = { files = {}, dirs = { "lib/gcc", "libexec/gcc" }, commands = {} }
    for _, name in ipairs(ctx.params.languages) do
      local language = LANGUAGES[name]
      if language then
        local compiler = ebb.quote(ctx.installdir .. "/bin/" .. language.compiler)
        local flags = shell.join("-O2 -fopenmp", ctx.params.withlto and "-flto", "-x", language.input)
        table.insert(sanity.files, "bin/" .. language.compiler)
        table.insert(sanity.commands, checks.program(compiler .. " " .. flags, "-lm", language.check))
      end
    end
    return sanity
  end,

  module = function(_, super)
    local module = super()
    -- GCC finds its own headers and libraries, and other compilers must not.
    module.without = tables.appended(module.without, { "CPATH", "LIBRARY_PATH" })
    return module
  end,
}
