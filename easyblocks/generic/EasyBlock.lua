-- The root of all easyblocks. Its parameters are the ones that every recipe may set.

local licence = require("lib.licence")

local parameters = {}

--- Declares parameters that extensions and bundle components inherit from the main package, unless `traits.own`.
---@param traits {own?: boolean, iterate?: boolean}
---@param rows table<string, [string, string, any?]>  Type, description and default
local function declare(traits, rows)
  for name, row in pairs(rows) do
    parameters[name] = { type = row[1], doc = row[2], default = row[3], own = traits.own, iterate = traits.iterate }
  end
end

-- What it is.
declare({ own = true }, {
  name = { "string", "Name of the software" },
  version = { "string", "Version of the software" },
  versionprefix = { "string", "Goes before the version in the module's name", "" },
  versionsuffix = { "string", "Goes after the toolchain in the module's name", "" },
  easyblock = { "string", "The build logic to use; by default the one named after the software" },
  homepage = { "string", "The software's web page" },
  description = { "string", "What the software is, for the module's help" },
  toolchain = { "table", "Name and version of the toolchain, or SYSTEM" },
  toolchainopts = { "table", "Compiler options, such as pic, openmp and usempi" },
  deprecated = { "string|boolean", "Why the recipe should no longer be used; shown as a warning" },
})

-- What it needs.
declare({ own = true }, {
  dependencies = { "list", "Modules that it needs to run", {} },
  builddependencies = { "list", "Modules that it needs only to build", {} },
  hiddendependencies = { "list", "Dependencies that are installed as hidden modules", {} },
  osdependencies = { "list", "Packages of the operating system that it needs; an inner list means any of them", {} },
  multi_deps = { "table", "For each name, the versions of a dependency to build for, all into one install", {} },
  accept_eula = { "boolean", "Accept the software's licence agreement, as --accept-eula-for does", false },
  allow_system_deps = { "list", "Name and version of software that is taken from the host", {} },
  resources = { "table", "cores, memory, gpus, test_gpus and time for the build" },
  sandbox = { "boolean|string", 'false builds without the sandbox; "network" keeps it but allows the network', true },
})

-- Its files.
declare({ own = true }, {
  sources = { "list|string|table", "Source files", {} },
  source_urls = { "list", "Folders on servers to look for the sources in", {} },
  patches = { "list", "Patches to apply, or files to copy, after unpacking", {} },
  postinstallpatches = { "list", "Patches to apply to the install", {} },
  checksums = { "list", "Checksums of the sources, then of the patches", {} },
  download_instructions = { "string", "What to tell the user when a source cannot be downloaded" },
  github_account = { "string", "The account in GITHUB_SOURCE and its kin; by default the lower-case name" },
  bitbucket_account = { "string", "The account in BITBUCKET_SOURCE and its kin; by default the lower-case name" },
  start_dir = { "string", "Where the build starts, from the source's top folder; a component's, from builddir" },
  unpack_options = { "string", "More options for tar or unzip, such as --strip-components=1", "" },
  buildininstalldir = { "boolean", "Unpack and build in the install folder", false },
})

-- How it is built.
declare({ iterate = true }, {
  preconfigopts = { "string", "Shell text in front of the configure command", "" },
  configopts = { "string", "Shell text after the configure command; a list builds once for each item", "" },
  prebuildopts = { "string", "Shell text in front of the build command", "" },
  buildopts = { "string", "Shell text after the build command; a list builds once for each item", "" },
  pretestopts = { "string", "Shell text in front of the test command", "" },
  testopts = { "string", "Shell text after the test command", "" },
  preinstallopts = { "string", "Shell text in front of the install command", "" },
  installopts = { "string", "Shell text after the install command", "" },
})
declare({}, {
  runtest = { "string|boolean", "The tests to run after building, such as a make target" },
  maxparallel = { "integer|boolean", "The most cores that the build can use" },
  parallel = { "integer|boolean", "The older name of maxparallel" },
  keepsymlinks = { "boolean", "Copy links as links", true },
  unwanted_env_vars = { "list", "Variables of the user's that the build must not see", {} },
  cuda_compute_capabilities = { "list", "CUDA compute capabilities, unless the site sets them", {} },
  amdgcn_capabilities = { "list", "AMD GPU architectures, for the amdgcn templates", {} },
  license_file = { "string|list", "Licence files, which the build finds in LM_LICENSE_FILE" },
  license_server = { "string", "A licence server, which follows them there" },
  license_server_port = { "string|integer", "That server's port" },
})
declare({ own = true }, {
  skipsteps = { "list", "Steps to leave out, such as configure", {} },
  postinstallcmds = { "list", "Shell commands to run after installing", {} },
  postinstallmsgs = { "list", "Messages to show after installing", {} },
  build_info_msg = { "string", "A message to show before building" },
  dontcreateinstalldir = { "boolean", "The installer wants to make the install folder itself", false },
  keeppreviousinstall = { "boolean", "Start from a copy of the previous install", false },
  cleanupoldinstall = { "boolean", "False keeps the install that a rebuild replaces beside the new one", true },
  fix_bash_shebang_for = { "list|string", "Patterns of installed scripts that should use the bash on PATH" },
  fix_perl_shebang_for = { "list|string", "Patterns of installed scripts that should use the perl on PATH" },
  fix_python_shebang_for = { "list|string", "Patterns of installed scripts that should use the python on PATH" },
  group = { "string|list", "The only group that may use the install" },
})

-- Its extensions.
declare({ own = true }, {
  exts_list = { "list", "Extensions: name, version and options", {} },
  exts_defaultclass = { "string", "The easyblock of extensions that name none" },
  exts_classmap = { "table", "The easyblock of each extension, by name", {} },
  exts_default_options = { "table", "Options that all extensions share", {} },
  source_tmpl = { "string", "An extension's source file" },
  nosource = { "boolean", "The extension has no source of its own; start_dir names a folder of the main one", false },
  modulename = { "string|boolean|list", "The name that an extension is imported by; false for no import check" },
  extension_name = { "string", "The name under which the module lists it as an extension, also for the main package" },
  exts_formatter = { "string", "`pip` lists extensions in the module in lower case, with - for _" },
  options = { "table", "Extension options of a package that is installed on its own, such as modulename", {} },
  between_installs = { "list", "Shell commands to run between two installs of this extension", {} },
})
declare({}, {
  exts_filter = { "list", "A command and its input that succeed if extension %(ext_name)s can be used" },
})

-- How it is checked.
declare({ own = true }, {
  sanity_check_paths = { "table", "files and dirs that must exist; an inner list means any of them" },
  sanity_check_commands = { "list", "Shell commands that must succeed with the module loaded", {} },
  enhance_sanity_check = { "boolean", "Add to the easyblock's checks instead of replacing them", false },
  sanity_check_all_components = { "boolean", "Also make each bundle component's easyblock's checks", false },
  sanity_check_components = { "list", "The same for the components of these names", {} },
  tests = { "list", "Scripts among the sources, or absolute paths, that must succeed after the sanity check", {} },
  cpu_dispatch = { "boolean|list", "Patterns of files that choose their instructions at run time; true for all" },
  optional_libraries = { "list", "Patterns of needed libraries that may be absent, such as libX11.so*", {} },
  banned_linked_shared_libs = { "list", "Shared libraries that no program or library may load", {} },
  required_linked_shared_libs = { "list", "Shared libraries that each program and library must load", {} },
  bin_lib_subdirs = { "list", "The folders whose files those two are about, in place of bin, lib and lib64", {} },
  check_readelf_rpath = { "boolean", "false accepts binaries without an RPATH, as ebb does in any case", true },
  skip_mod_files_sanity_check = { "boolean", "true accepts Fortran .mod files, as ebb does in any case", false },
})

-- Its module.
declare({ own = true }, {
  moduleclass = { "string", "The category that the module is linked from", "base" },
  hidden = { "boolean", "Install a hidden module", false },
  modaltsoftname = { "string", "The software's name in the module's name" },
  include_modpath_extensions = { "boolean", "In a hierarchy, put the modules built with it on MODULEPATH", true },
  modextrapaths = { "table", "More paths, relative to the install, to prepend to variables", {} },
  modextravars = { "table", "More variables to set", {} },
  modaliases = { "table", "Shell aliases to define", {} },
  modloadmsg = { "string", "A message to show on loading" },
  modunloadmsg = { "string", "A message to show on unloading" },
  modluafooter = { "string", "Lua code for the end of a Lua module", "" },
  modtclfooter = { "string", "Tcl code for the end of a Tcl module", "" },
  multi_deps_load_default = { "boolean", "Load the first version of each multi_dep, unless another is loaded", true },
  recursive_module_unload = { "boolean", "Without depends_on, unload the dependencies with the module" },
  moduleloadnoconflict = { "boolean", "Let other versions be loaded at the same time", false },
  whatis = { "list", "Lines for `module whatis`, in place of the usual ones" },
  usage = { "string", "How to use it, for the module's help" },
  examples = { "string", "Examples, for the module's help" },
  citing = { "string|list", "How to cite it, for the module's help" },
  docurls = { "list|string", "Documentation on the web, for the module's help" },
  docpaths = { "list|string", "Documentation in the install, for the module's help" },
  site_contacts = { "string|list", "Whom to ask at the site, for the module's help" },
  upstream_contacts = { "string|list", "Whom to ask upstream, for the module's help" },
  software_license = { "string", "The licence, for the module's help and the SBOM" },
  software_license_urls = { "list|string", "Where the licence is, for the module's help" },
})

---@type Easyblock
return {
  doc = "The root of all easyblocks: unpacks the sources and builds nothing",
  revision = 1,
  parameters = parameters,

  environment = function(ctx)
    local places = table.concat(licence.places(ctx), ":")
    return { LM_LICENSE_FILE = places ~= "" and places or nil }
  end,

  steps = {
    extract = function(ctx)
      ctx:unpack_sources()
    end,
  },

  sanity = function()
    return { dirs = { "bin", { "lib", "lib64" } } }
  end,

  module = function()
    return {}
  end,

  import_check = function(ctx)
    if ctx.kind ~= "extension" or ctx.params.modulename == false then
      return nil
    end
    local filter = ctx.params.exts_filter
    return filter and filter[1] and { shell = filter[1], stdin = filter[2] ~= NONE and filter[2] or nil } or nil
  end,
}
