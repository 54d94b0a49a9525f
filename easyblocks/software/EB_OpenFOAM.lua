local cmake = require("lib.cmake")
local dependencies = require("lib.dependencies")
local openfoam = require("lib.openfoam")
local options = require("lib.options")
local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")

--- Meshes one of its tutorials. Its start-up script is not written for a shell that stops at errors.
local MESH = [[source "$FOAM_BASH"; from=$FOAM_TUTORIALS/incompressibleFluid; ]]
  .. [[test -d "$from" || from=$FOAM_TUTORIALS/incompressible/simpleFoam; cp -r "$from/pitzDaily" case ]]
  .. [[&& chmod -R u+w case && cd case && dictionary=$FOAM_TUTORIALS/resources/blockMesh/pitzDaily ]]
  .. [[&& { [ ! -f "$dictionary" ] || cp "$dictionary" system/blockMeshDict; } && blockMesh && checkMesh]]

-- From all over its tree, since OpenCFD's build does not tell of a failure.
local PROGRAMS = {
  "blockMesh", "boundaryFoam", "checkMesh", "decomposePar", "deformedGeom", "engineSwirl", "potentialFoam",
  "refineMesh", "surfaceAdd", "surfaceFind",
}
local OPENCFD_PROGRAMS = {
  "buoyantBoussinesqSimpleFoam", "buoyantSimpleFoam", "engineFoam", "modifyMesh", "sonicFoam", "surfaceLambdaMuSmooth",
}
local FINDS_COMPILERS = [[source "$FOAM_BASH"; command -v "$(wmake -show-c)" && command -v "$(wmake -show-cxx)"]]

--- Those that it needs to run in parallel. A build that finds no MPI or SCOTCH succeeds with only their dummies.
---@param ctx Context
---@return string[]
local function parallel_libraries(ctx)
  local maker = openfoam.maker(ctx)
  if maker == "extend" then
    return { "libmetisDecomp.so", "libparMetisDecomp.so", "libscotchDecomp.so" }
  end
  local mpi = maker == "opencfd" and ebb.compare_versions(ctx.version, "v2012") >= 0 and "eb-mpi/" or "mpi/"
  return { mpi .. "libPstream.so", mpi .. "libptscotchDecomp.so", "libscotchDecomp.so" }
end

---@param ctx Context
---@return table<string, string>
local function dependency_variables(ctx)
  local set = {}
  for _, name in ipairs(dependencies.listed(ctx)) do
    local key, root = name:upper():gsub("%W", "_"), ctx:root(name)
    if openfoam.maker(ctx) == "extend" then
      set[key .. "_SYSTEM"], set[key .. "_DIR"] = "1", root
      for _, folder in ipairs({ "bin", "include", "lib" }) do
        set[("%s_%s_DIR"):format(key, folder:upper())] = root .. "/" .. folder
      end
    end
  end
  for _, name in ipairs({ "Boost", "CGAL", "METIS", "ParaView", "SCOTCH" }) do
    set[name:upper() .. "_ROOT"] = ctx:root(name)
  end
  return set
end

---@type Easyblock
return {
  doc = "Builds OpenFOAM in its install folder. It relies on the patches that upstream's recipes carry.",
  revision = 1,
  parameters = {
    sanity_check_motorbike = { type = "boolean", default = true, doc = "Mesh a tutorial in the sanity check" },
  },

  adapt = function()
    return { params = { buildininstalldir = true } }
  end,

  environment = function(ctx)
    return tables.merged(openfoam.variables(ctx), dependency_variables(ctx), { FOAM_VERBOSE = 1 })
  end,

  steps = {
    extract = function(ctx)
      -- Further sources may be unpacked into the first, by its final name.
      local home = ctx.installdir .. "/" .. openfoam.home(ctx)
      ctx:unpack_sources({ ctx.sources[1] })
      if ctx.srcdir ~= home then
        ctx:move(ctx.srcdir, home)
      end
      if ctx.sources[2] then
        ctx:unpack_sources({ table.unpack(ctx.sources, 2) })
      end
      ctx.sources[1].dir, ctx.srcdir = home, home
    end,

    configure = function(ctx)
      options.no_configure(ctx)
      openfoam.take_toolchain(ctx)
      -- CMake builds its readers for ParaView.
      cmake.set_search_paths(ctx)
      -- Its search for CGAL wants a library, which from version 5 there is not.
      if ctx:has("CGAL", ">=5") and ctx:has("MPFR") and ctx:stat("wmake/scripts/have_cgal") then
        local lines = { "", "HAVE_CGAL=true HAVE_MPFR=true CGAL_FLAVOUR=header" }
        for _, name in ipairs({ "CGAL", "MPFR" }) do
          lines[#lines + 1] = ("@_INC_DIR=$EBROOT@/include @_LIB_DIR=$EBROOT@/lib\n"):gsub("@", name)
        end
        ctx:write("wmake/scripts/have_cgal", table.concat(lines, "\n"), { append = true })
      end
    end,

    build = function(ctx)
      local params, is_extend = ctx.params, openfoam.maker(ctx) == "extend"
      -- With a log, the script succeeds even if an optional part does not build. Upstream's recipes are proven only so.
      local log = openfoam.maker(ctx) == "opencfd" and "-log"
      local first = is_extend and "Allwmake.firstInstall" or "Allwmake"
      for _, script in ipairs({ first, openfoam.has_plugins(ctx) and "Allwmake-plugins" or nil }) do
        ctx:with_cores(function(cores)
          local text = shell.join("source etc/bashrc;", params.prebuildopts, "bash ./" .. script, log, params.buildopts)
          -- foam-extend asks whether to go on without ParaView and CUDA.
          ctx:sh(text, { env = { WM_NCOMPPROCS = tostring(cores) }, stdin = is_extend and "Y\nY\n" or nil })
        end)
      end
    end,

    -- Programs then find the libraries for MPI through their RPATH, where they would find the dummies.
    install = function(ctx)
      local _, libraries = openfoam.folders(ctx)
      for _, file in ipairs(ctx:glob(libraries .. "/*mpi/*.so", ctx.installdir)) do
        local folder = paths.parent(file)
        ctx:symlink(paths.name(folder) .. "/" .. paths.name(file), paths.parent(folder) .. "/" .. paths.name(file))
      end
    end,
  },

  sanity = function(ctx)
    local programs, libraries = openfoam.folders(ctx)
    local files, maker = { openfoam.home(ctx) .. "/etc/bashrc" }, openfoam.maker(ctx)
    local plugins = openfoam.has_plugins(ctx) and { "cartesianMesh" }
    for _, name in ipairs(tables.appended(PROGRAMS, maker == "opencfd" and OPENCFD_PROGRAMS, plugins)) do
      files[#files + 1] = programs .. "/" .. name
    end
    for _, name in ipairs(parallel_libraries(ctx)) do
      files[#files + 1] = libraries .. "/" .. name
    end
    return {
      files = files,
      commands = {
        ctx.params.sanity_check_motorbike and maker ~= "extend" and MESH, maker == "opencfd" and FINDS_COMPILERS,
      },
    }
  end,

  module = function(ctx, super)
    local etc = ("%s/%s/etc/"):format(ctx.installdir, openfoam.home(ctx))
    local scripts = { FOAM_BASH = etc .. "bashrc", FOAM_CSH = etc .. "cshrc" }
    return tables.extended(super(), { vars = tables.merged(openfoam.variables(ctx), scripts) })
  end,
}
