local copying = require("lib.copying")
local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")

---@param ctx Context
---@param commands string[]
local function run_installers(ctx, commands)
  local params = ctx.params
  local staged = params.staged_install and ctx.builddir .. "/staged"
  for _, command in ipairs(commands) do
    local text = shell.join(params.preinstallopts, command, params.installopts)
    if staged then
      text = text:gsub(ctx.installdir:gsub("%p", "%%%0"), (staged:gsub("%%", "%%%%")))
      ctx:mkdir(staged)
    end
    ctx:sh(text)
  end
  if staged then
    copying.folder(ctx, staged, ctx.installdir)
  end
end

---@param ctx Context
---@param pattern string  Of folders in the install
---@return boolean
local function holds_a_file(ctx, pattern)
  for _, path in ipairs(ctx:glob(paths.below(".", pattern) .. "/*", ctx.installdir)) do
    if ctx:stat(path) == "file" then
      return true
    end
  end
  return false
end

---@type Easyblock
return {
  doc = "Installs ready-made files, by copying them or by running their installer.",
  revision = 1,
  parameters = {
    extract_sources = { type = "boolean", default = false, doc = "Unpack the sources first" },
    install_cmd = { type = "string", doc = "The command that installs, instead of copying" },
    install_cmds = { type = "list", doc = "Several such commands" },
    staged_install = {
      type = "boolean",
      default = false,
      doc = "Point the commands at a folder in the build folder, and copy that to the install",
    },
    prepend_to_path = { type = "list|string", default = { "" }, doc = "Folders that join PATH if they hold files" },
  },
  steps = {
    extract = function(ctx, super)
      if ctx.params.extract_sources then
        return super()
      end
      -- A bundle has unpacked its components' archives, and has copied their other files.
      local is_unpacked = ctx.kind == "component" and not ctx.given.extract_sources
      for _, source in ipairs(ctx.sources) do
        local copy = ctx.builddir .. "/" .. paths.name(source.filename)
        if not is_unpacked then
          ctx:copy(source.path, copy, { follow_links = true })
        end
        if not is_unpacked or ctx:stat(copy) == "file" then
          ctx:make_executable(copy)
        end
        source.dir = ctx.builddir
      end
      ctx.srcdir = ctx.builddir
    end,

    install = function(ctx)
      local params = ctx.params
      if params.install_cmd and params.install_cmds then
        ctx:fail("the recipe sets both install_cmd and install_cmds", "keep one of them")
      elseif params.install_cmd or params.install_cmds then
        run_installers(ctx, params.install_cmds or { params.install_cmd })
      else
        copying.folder(ctx, ctx.srcdir, ctx.installdir)
      end
    end,
  },

  module = function(ctx, super)
    local folders = {}
    for _, folder in ipairs(tables.list(ctx.params.prepend_to_path)) do
      folders[#folders + 1] = (ctx.rehearsal or holds_a_file(ctx, folder)) and folder or nil
    end
    return tables.extended(super(), { paths = { PATH = folders } })
  end,
}
