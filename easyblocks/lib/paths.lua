-- Paths as text.

local paths = {}

--- `path` itself if it is absolute, or else below `folder`.
---@param folder string
---@param path string?
---@return string
function paths.below(folder, path)
  if not path or path == "" or path == "." then
    return folder
  end
  return path:sub(1, 1) == "/" and path or folder .. "/" .. path
end

---@param path string
---@return string
function paths.name(path)
  return path:match("([^/]*)/*$")
end

---@param path string
---@return string
function paths.parent(path)
  return path:match("^(.+)/[^/]+/*$") or "/"
end

--- Whether `path` is `folder` or lies below it.
---@param path string
---@param folder string
---@return boolean
function paths.is_within(path, folder)
  return (path .. "/"):sub(1, #folder + 1) == folder .. "/"
end

--- Makes a folder in the build folder whose name nothing has taken yet.
---@param ctx Context
---@param name string
---@return string
function paths.new_folder(ctx, name)
  local folder, attempt = ctx.builddir .. "/" .. name, 0
  while ctx:stat(folder) do
    folder = ("%s/%s_%d"):format(ctx.builddir, name, attempt)
    attempt = attempt + 1
  end
  ctx:mkdir(folder)
  return folder
end

return paths
