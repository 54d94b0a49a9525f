local ninja = require("lib.ninja")
local options = require("lib.options")
local paths = require("lib.paths")
local shell = require("lib.shell")

--- The options that hold unless an easyblock or the recipe gives others.
---@param ctx Context
---@return table
local function defaults(ctx)
  local build_type, wanted = ctx.params.build_type, ctx.toolchain.options
  local level = wanted.noopt and 0 or wanted.lowopt and 1 or wanted.opt and 3 or 2
  return {
    build_type and "--buildtype=" .. build_type or "--optimization=" .. level,
    not build_type and wanted.debug and "--debug",
    libdir = "lib",
  }
end

---@type Easyblock
return {
  doc = "Runs meson setup in a separate folder, then Ninja. runtest is the whole test command.",
  revision = 1,
  parameters = {
    configure_cmd = { type = "string", default = "meson", doc = "The command that configures" },
    build_cmd = { type = "string", default = "ninja", doc = "The command that builds" },
    install_cmd = { type = "string", default = "ninja", doc = "The command that installs; `install` is added to it" },
    build_dir = { type = "string", doc = "The folder named to meson, in place of the source's" },
    build_type = { type = "string", doc = "Meson's --buildtype; by default toolchainopts set the optimisation" },
    ndebug = { type = "boolean", default = true, doc = "Define NDEBUG, which turns assertions off" },
    separate_build_dir = { type = "boolean", default = true, doc = "Build in a new folder" },
  },
  takes = { meson_options = true },
  steps = {
    configure = function(ctx)
      local params = ctx.params
      local source = params.build_dir or ebb.quote(ctx.srcdir)
      if params.separate_build_dir then
        ctx.srcdir = paths.new_folder(ctx, "easybuild_obj")
      end
      ctx:sh(shell.join(
        params.preconfigopts,
        params.configure_cmd == "meson" and "meson setup" or params.configure_cmd,
        "--prefix " .. ebb.quote(ctx.installdir),
        options.meson(ctx, shell.join(params.configopts, "-Db_ndebug=" .. tostring(params.ndebug)), defaults(ctx)),
        source
      ))
    end,

    build = function(ctx)
      ninja.parallel(ctx, ctx.params.prebuildopts, ctx.params.build_cmd .. " -v", ctx.params.buildopts)
    end,

    test = function(ctx)
      local params = ctx.params
      local command = params.runtest == true and "meson test" or params.runtest
      if command and command ~= "" then
        ctx:sh(shell.join(params.pretestopts, command, params.testopts))
      end
    end,

    install = ninja.install,
  },
}
