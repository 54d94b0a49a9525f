local make = require("lib.make")
local options = require("lib.options")
local shell = require("lib.shell")
local tables = require("lib.tables")

-- Automake's own probe for a tar format hangs for large user ids.
local PLAIN_TAR = [[am__tar='tar chf - "$$tardir"' am__untar='tar xf -' am_cv_prog_tar_ustar=skipped]]

---@param ctx Context
---@param output string
local function check_options_were_known(ctx, output)
  local action = ctx.params.unrecognized_configure_options
  if action ~= "error" and action ~= "warn" and action ~= "ignore" then
    ctx:fail(("unrecognized_configure_options is '%s'"):format(action), "use error, warn or ignore")
  end
  local unknown = ("\n" .. output):match("\nconfigure: WARNING: unrecognized options: ([^\n]*)")
  if unknown and action == "warn" then
    ctx:warn("configure does not know " .. unknown)
  elseif unknown and action == "error" then
    ctx:fail(
      "configure does not know " .. unknown,
      'correct configopts, or set unrecognized_configure_options = "warn"'
    )
  end
end

--- The recipe's options for a command, after the easyblock's `make_options` if the command is a make.
---@param ctx Context
---@param command string
---@param given string?
---@return string?
local function options_for(ctx, command, given)
  return ebb.match(command, [[\bg?make\b]]) and options.make(ctx, given) or given
end

---@type Easyblock
return {
  doc = "Runs ./configure, make and make install.",
  revision = 1,
  parameters = {
    configure_cmd = { type = "string", default = "./configure", doc = "The command that configures" },
    configure_cmd_prefix = { type = "string", default = "", doc = "Text put right before configure_cmd, such as ../" },
    configure_without_installdir = { type = "boolean", default = false, doc = "Do not tell configure the prefix" },
    prefix_opt = { type = "string", default = "--prefix=", doc = "Text put right before the install folder" },
    build_type = { type = "string|boolean", doc = "configure's --build; by default it finds that out itself" },
    host_type = { type = "string|boolean", doc = "configure's --host; by default it finds that out itself" },
    tar_config_opts = { type = "boolean", default = false, doc = "Skip Automake's search for a tar format" },
    unrecognized_configure_options = {
      type = "string",
      default = "error",
      doc = "What to do when configure does not know an option: error, warn or ignore",
    },
    build_cmd = { type = "string", default = "make", doc = "The command that builds" },
    build_cmd_targets = { type = "string|list", default = "", doc = "Targets to build, one after the other" },
    test_cmd = { type = "string", doc = "The command that tests, in place of make; runtest is added to it" },
    install_cmd = { type = "string", default = "make install", doc = "The command that installs" },
  },
  takes = { configure_options = true, make_options = true },
  steps = {
    configure = function(ctx)
      local params = ctx.params
      local result = ctx:sh(shell.join(
        params.preconfigopts,
        params.tar_config_opts and PLAIN_TAR,
        (params.configure_cmd_prefix or "") .. (params.configure_cmd or "./configure"),
        not params.configure_without_installdir and (params.prefix_opt or "--prefix=") .. ebb.quote(ctx.installdir),
        type(params.build_type) == "string" and "--build=" .. params.build_type,
        type(params.host_type) == "string" and "--host=" .. params.host_type,
        options.configure(ctx, params.configopts)
      ))
      check_options_were_known(ctx, result.output)
    end,

    build = function(ctx)
      local params = ctx.params
      local targets = tables.list(params.build_cmd_targets)
      for index = 1, math.max(#targets, 1) do
        local program = shell.join(shell.either(params.build_cmd, "make"), targets[index])
        make.parallel(ctx, params.prebuildopts, program, options_for(ctx, program, params.buildopts))
      end
    end,

    test = function(ctx)
      local params = ctx.params
      local program = shell.either(params.test_cmd, "make")
      if program ~= "make" or (params.runtest and params.runtest ~= "") then
        ctx:sh(shell.join(params.pretestopts, program, params.runtest, options_for(ctx, program, params.testopts)))
      end
    end,

    install = function(ctx)
      local params = ctx.params
      local program = shell.either(params.install_cmd, "make install")
      ctx:sh(shell.join(params.preinstallopts, program, options_for(ctx, program, params.installopts)))
    end,
  },
}
