local options = require("lib.options")
local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

-- Boost's name for each C++ compiler.
local TOOLSETS =
  { ["g++"] = "gcc", ["clang++"] = "clang", ["nvc++"] = "pgi", icpc = "intel-linux", icpx = "intel-linux" }

---@param ctx Context
---@return string
local function bootstrap_toolset(ctx)
  local cxx = toolchain.serial(ctx, "CXX")
  return ctx.params.toolset or TOOLSETS[cxx] or ctx:fail("Boost's name for " .. cxx .. " is unknown", "set toolset")
end

---@param ctx Context
---@return string
local function build_toolset(ctx)
  return ctx.params.build_toolset or (bootstrap_toolset(ctx):gsub("%-linux$", ""))
end

--- A parameter that is on by default from 1.69.
---@param ctx Context
---@param parameter string
---@return boolean
local function enabled(ctx, parameter)
  local value = ctx.params[parameter]
  return value or value == nil and ctx:version_is(">=1.69")
end

---@param ctx Context
---@return string[]
local function libraries(ctx)
  local params = ctx.params
  -- bootstrap.sh notes its --with-libraries here, but b2 forgets them once it is given one of its own.
  local chosen = ebb.words((ctx:read("project-config.jam") or ""):match("\nlibraries = ([^\n]*) ;") or "")
  local only_some = params.only_python_bindings or (chosen[1] or ""):find("^%-%-with%-")
  if params.only_python_bindings then
    chosen[#chosen + 1] = "--with-python"
  elseif not params.boost_mpi and not only_some then
    chosen[#chosen + 1] = "--without-mpi"
  end
  return chosen
end

---@param ctx Context
---@return string
local function b2(ctx)
  local abi, tagged = ctx.params.use_glibcxx11_abi, enabled(ctx, "tagged_layout")
  if ctx.params.single_threaded and not tagged then
    ctx:fail("single-threaded libraries need tagged names", "set tagged_layout, or unset single_threaded")
  end
  local flags = shell.join(ctx.env.CXXFLAGS, abi ~= nil and "-D_GLIBCXX_USE_CXX11_ABI=" .. (abi and "1" or "0"))
  local words = tables.items({
    "./b2",
    "--prefix=" .. ctx.installdir,
    "--user-config=user-config.jam",
    not shell.mentions(ctx.params.buildopts, "toolset=") and "toolset=" .. build_toolset(ctx),
    flags ~= "" and "cxxflags=" .. flags,
    (ctx.env.LDFLAGS or "") ~= "" and "linkflags=" .. ctx.env.LDFLAGS,
    "threading=" .. (tagged and enabled(ctx, "single_threaded") and "single,multi" or "multi"),
    "--layout=" .. (tagged and "tagged" or "system"),
    table.unpack(libraries(ctx)),
  })
  for _, name in ipairs({ "bzip2", "zlib" }) do
    if ctx.deps[name] then
      words[#words + 1] = ("-s%s_INCLUDE=%s/include"):format(name:upper(), ctx.deps[name].root)
      words[#words + 1] = ("-s%s_LIBPATH=%s/lib"):format(name:upper(), ctx.deps[name].root)
    end
  end
  return shell.quoted(words)
end

---@param ctx Context
---@param before string
---@param after string
local function run_b2(ctx, before, after)
  ctx:with_cores(function(cores)
    ctx:sh(shell.join(before, b2(ctx), "-j " .. cores, after))
  end)
end

--- Lets `-lboost_thread` find `libboost_thread-mt-x64.so`.
---@param ctx Context
local function link_plain_names(ctx)
  for _, file in ipairs(ctx:glob("lib/lib*-mt*.*", ctx.installdir)) do
    local name = paths.name(file)
    local link = ctx.installdir .. "/lib/" .. name:gsub("%-[^.]*", "", 1)
    if not ctx:stat(link) then
      ctx:symlink(name, link)
    end
  end
end

---@type Easyblock
return {
  doc = "Builds Boost with b2. configopts go to bootstrap.sh.",
  revision = 1,
  parameters = {
    boost_mpi = { type = "boolean", default = false, doc = "Build Boost.MPI; needs the usempi option" },
    only_python_bindings = { type = "boolean", default = false, doc = "Build Boost.Python alone" },
    tagged_layout = { type = "boolean", doc = "Put tags such as -mt in library names; the default from 1.69" },
    single_threaded = { type = "boolean", doc = "Also build single-threaded libraries; the default from 1.69" },
    toolset = { type = "string", doc = "bootstrap.sh's toolset; by default the toolchain's" },
    build_toolset = { type = "string", doc = "b2's toolset; by default the same" },
    use_glibcxx11_abi = { type = "boolean", doc = "Choose between the two ABIs of GCC's C++ library" },
  },
  takes = { configure_options = true },

  configure_options = function(ctx)
    return { ["--with-toolset"] = bootstrap_toolset(ctx), ["--prefix"] = ctx.installdir }
  end,

  steps = {
    configure = function(ctx)
      local params = ctx.params
      if params.boost_mpi and not ctx.toolchain.options.usempi then
        ctx:fail("boost_mpi needs an MPI compiler", "add usempi to toolchainopts")
      end
      ctx:sh(shell.join(params.preconfigopts, "./bootstrap.sh", options.configure(ctx, params.configopts)))
      -- user-config.jam names the compiler instead. configopts may have chosen another toolset.
      ctx:substitute("project-config.jam", "using " .. bootstrap_toolset(ctx) .. " ;", "", { optional = true })
      local compilers = ("using %s : : %s ;\n"):format(build_toolset(ctx), toolchain.serial(ctx, "CXX"))
      local mpi = params.boost_mpi and ("using mpi : %s ;\n"):format(toolchain.need(ctx, "MPICXX"))
      ctx:write("user-config.jam", compilers .. (mpi or ""))
    end,

    build = function(ctx)
      run_b2(ctx, ctx.params.prebuildopts, ctx.params.buildopts)
    end,

    install = function(ctx)
      run_b2(ctx, ctx.params.preinstallopts, shell.join("install", ctx.params.installopts))
      link_plain_names(ctx)
    end,
  },

  sanity = function(ctx)
    local python = ctx.params.only_python_bindings and ctx.deps.Python
    local library = python and "python" .. python.version:gsub("^(%d+)%.(%d+).*", "%1%2") or "thread"
    return { libraries = { "boost_" .. library, ctx.params.boost_mpi and "boost_mpi" }, dirs = { "include/boost" } }
  end,

  module = function(ctx, super)
    local root = not ctx.params.only_python_bindings and ctx.installdir or nil
    return tables.extended(super(), { vars = { BOOST_ROOT = root } })
  end,
}
