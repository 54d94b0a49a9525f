-- Where each of the three OpenFOAMs keeps things: the Foundation's (12), OpenCFD's (v2406) and foam-extend.

local toolchain = require("lib.toolchain")

local RULES = { "linux*/c", "linux*/c++", "linux*/c*Opt", "General/*/c", "General/*/c++", "General/*/c*Opt" }

local openfoam = {}

---@param ctx Context
---@return "foundation"|"opencfd"|"extend"
function openfoam.maker(ctx)
  return ctx.name:lower():find("extend") and "extend" or ctx.version:find("^v") and "opencfd" or "foundation"
end

--- Its source, which is built where it stays; relative to the install.
---@param ctx Context
---@return string
function openfoam.home(ctx)
  return (openfoam.maker(ctx) == "extend" and "foam-extend-" or "OpenFOAM-") .. ctx.version
end

--- Whether its source has plugins such as cfMesh, which a script of their own builds.
---@param ctx Context
---@return boolean
function openfoam.has_plugins(ctx)
  if ctx.rehearsal then
    return tonumber(ctx.version:match("^v(%d+)") or 0) >= 2406
  end
  return ctx:stat(("%s/%s/plugins/cfmesh/Allwmake"):format(ctx.installdir, openfoam.home(ctx))) ~= nil
end

--- The variables that its start-up scripts read, in the build and afterwards.
---@param ctx Context
---@return table<string, string>
function openfoam.variables(ctx)
  local wanted = ctx.toolchain.options
  return {
    FOAM_INST_DIR = ctx.installdir,
    WM_PROJECT_VERSION = ctx.version,
    WM_COMPILER = toolchain.family(ctx) == "Intel" and "Icc" or "Gcc",
    WM_COMPILE_OPTION = wanted.debug and "Debug" or "Opt",
    WM_LABEL_SIZE = wanted.i8 and "64" or "32",
    -- Upstream's patches add this name for the toolchain's MPI to the scripts.
    WM_MPLIB = "EASYBUILDMPI",
  }
end

--- The folders of its programs and of its libraries, relative to the install.
---@param ctx Context
---@return string
---@return string
function openfoam.folders(ctx)
  local set, maker = openfoam.variables(ctx), openfoam.maker(ctx)
  local family = ({ aarch64 = maker == "opencfd" and "ARM64" or "Arm64", ppc64le = "PPC64le" })[ctx.target.family]
  local name = ("linux%s%sDPInt%s%s"):format(family or "64", set.WM_COMPILER, set.WM_LABEL_SIZE, set.WM_COMPILE_OPTION)
  local home = openfoam.home(ctx)
  if maker == "extend" then
    return home .. "/applications/bin/" .. name, home .. "/lib/" .. name
  end
  return home .. "/platforms/" .. name .. "/bin", home .. "/platforms/" .. name .. "/lib"
end

--- MPI's compiler in two words. Upstream's patch for `wmake -show-cflags` takes the flags to start at the third.
---@param ctx Context
---@param variable "CC"|"CXX"
---@return string
local function compiler(ctx, variable)
  return ("OMPI_%s=%s %s"):format(variable, toolchain.serial(ctx, variable), toolchain.need(ctx, "MPI" .. variable))
end

--- Lets the environment's values stand in the start-up scripts, and puts the toolchain into wmake's rules.
---@param ctx Context
function openfoam.take_toolchain(ctx)
  local optional = { optional = true }
  local names = "WM_COMPILER|WM_COMPILE_OPTION|WM_LABEL_SIZE|WM_MPLIB|WM_PROJECT_VERSION|WM_THIRD_PARTY_DIR"
  ctx:substitute("etc/bashrc", ([[^export (%s)=(\S*).*$]]):format(names), 'export ${1}="$${${1}:-${2}}"', optional)
  ctx:substitute("etc/bashrc", "^export WM_THIRD_PARTY_USE_", "# $0", optional)
  ctx:substitute("etc/cshrc", ([[^setenv (%s) .*$]]):format(names), "if ( ! $$?${1} ) $0", optional)
  local rules = {
    cc = compiler(ctx, "CC"), CC = compiler(ctx, "CXX"),
    cOPT = ctx.env.CFLAGS, ["c\\+\\+OPT"] = ctx.env.CXXFLAGS,
  }
  for _, pattern in ipairs(RULES) do
    for _, file in ipairs(ctx:glob("wmake/rules/" .. pattern)) do
      for name, value in ebb.sorted_pairs(rules) do
        local flags = name:find("OPT") and toolchain.family(ctx) == "GCC" and " -fuse-ld=bfd" or ""
        ctx:substitute(file, ([[^(%s\s*:?=).*$]]):format(name), "${1} " .. value:gsub("%$", "$$") .. flags, optional)
      end
    end
  end
  for _, file in ipairs(ctx:glob("wmake/rules/linux*/general")) do
    ctx:substitute(file, [[^(CPP\s*:?=\s*)/lib/cpp]], "${1}cpp", optional)
  end
  -- With whole paths, the objects of its largest library do not fit on one command line.
  local relative = "${1} $$(subst $$(WM_PROJECT_DIR),$$(shell realpath --relative-to=. $$(WM_PROJECT_DIR)),$$(OBJECTS))"
  for _, file in ipairs(ctx:glob("wmake/makefiles/general")) do
    ctx:substitute(file, [[(\$\(LINKLIBSO\) .*) \$\(OBJECTS\)]], relative, optional)
  end
end

return openfoam
