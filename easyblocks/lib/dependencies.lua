-- Questions about a build's dependencies.

local dependencies = {}

--- The path of a dependency's shared library; nil if it is not loaded.
---@param ctx Context
---@param name string
---@param library string  Without `lib` and `.so`
---@return string?
function dependencies.library(ctx, name, library)
  return ctx:root(name, "lib/lib" .. library .. ".so")
end

--- The names of those that the recipe lists and that its module loads, sorted.
---@param ctx Context
---@return string[]
function dependencies.listed(ctx)
  local names = {}
  for name, dependency in ebb.sorted_pairs(ctx.deps) do
    names[#names + 1] = dependency.direct and not dependency.build_only and name or nil
  end
  return names
end

return dependencies
