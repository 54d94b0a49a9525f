-- Installing by copying.

local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")

local copying = {}

---@type table<string, Parameter>
copying.parameters = {
  files_to_copy = {
    type = "list",
    own = true,
    doc = "What to install: a glob for the top folder, or { { globs }, folder }. { glob, name } in place of a glob "
      .. "renames its one match",
  },
}

--- Copies a folder's contents into another, keeping links unless the recipe's `keepsymlinks` is false.
---@param ctx Context
---@param from string
---@param to string
function copying.folder(ctx, from, to)
  if from ~= to then
    ctx:copy(from, to, { follow_links = ctx.params.keepsymlinks == false })
  end
end

--- Gives an installed program a second name, if it is there and that name is free.
---@param ctx Context
---@param program string
---@param alias string
function copying.alias(ctx, program, alias)
  local bin = ctx.installdir .. "/bin/"
  if ctx.rehearsal or ctx:stat(bin .. program) and not ctx:stat(bin .. alias) then
    ctx:symlink(program, bin .. alias)
  end
end

--- Copies the matches of each pattern into a folder of the install. A pattern may match nothing.
---@param ctx Context
---@param patterns string[]
---@param folder string
function copying.matches(ctx, patterns, folder)
  for _, pattern in ipairs(patterns) do
    for _, path in ipairs(ctx.rehearsal and { pattern } or ctx:glob(pattern)) do
      ctx:copy(path, paths.below(ctx.installdir, folder) .. "/" .. paths.name(path))
    end
  end
end

--- The matches in the first folder that has any.
---@param ctx Context
---@param pattern string
---@param folders string[]
---@return string[]
local function find(ctx, pattern, folders)
  -- Recipes are written for globs in which `**` is no more than `*`, and a last slash changes nothing.
  local glob = pattern:gsub("%*+", "*"):gsub("(.)/+$", "%1")
  for _, folder in ipairs(folders) do
    local matches = ctx:glob(glob, folder)
    if #matches > 0 then
      return matches
    end
  end
  local message = ("files_to_copy: nothing matches '%s' in %s"):format(pattern, folders[1])
  ctx:expect(false, message, "check that the build makes it, and that start_dir is right")
  return { paths.below(folders[1], pattern) }
end

---@param ctx Context
---@param item string|string[]  A glob, or a glob and a new name
---@param folders string[]
---@param into string
local function copy_item(ctx, item, folders, into)
  local pattern, new_name = table.unpack(tables.list(item))
  local matches = find(ctx, pattern, folders)
  if new_name and #matches > 1 then
    ctx:fail(("files_to_copy: '%s' has %d matches, which cannot all become '%s'"):format(pattern, #matches, new_name))
  end
  for _, path in ipairs(matches) do
    -- `folder/.` and `folder/` mean the folder's contents.
    local name = new_name or (pattern:match("/$") or pattern:match("%f[^/\0]%.$")) and "" or paths.name(path)
    if ctx:stat(path) == "dir" then
      copying.folder(ctx, ctx:realpath(path) or path, paths.below(into, name))
    else
      ctx:copy(path, paths.below(into, name), { follow_links = true })
    end
  end
end

--- Installs `files_to_copy`, looking in `ctx.srcdir` and then in the source's top folder.
---@param ctx Context
function copying.install_listed(ctx)
  if not ctx.params.files_to_copy then
    ctx:fail("the recipe has no files_to_copy", 'list what to install, such as { { { "program" }, "bin" } }')
  end
  shell.warn_of_unused(ctx, "files_to_copy does the installing", { "install_cmd" })
  local folders = { ctx.srcdir, ctx.sources[1] and ctx.sources[1].dir }
  for _, entry in ipairs(ctx.params.files_to_copy) do
    if type(entry) == "string" then
      copy_item(ctx, entry, folders, ctx.installdir)
    elseif type(entry) == "table" and #entry == 2 and type(entry[2]) == "string" then
      local into = paths.below(ctx.installdir, entry[2])
      ctx:mkdir(into)
      for _, item in ipairs(tables.list(entry[1])) do
        copy_item(ctx, item, folders, into)
      end
    else
      ctx:fail("files_to_copy: cannot read " .. ebb.to_json(entry), "an entry is a glob, or { { globs }, folder }")
    end
  end
end

return copying
