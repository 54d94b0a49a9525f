-- What the easyblocks for AMD's ROCm share.

local rocm = {}

---@type table<string, Setting>
rocm.settings = { ["rocm.gpus"] = { doc = "AMD GPUs, as in gfx90a;gfx942, in place of amdgcn_capabilities" } }

--- The AMD GPUs to build for: the site's, or else the recipe's.
---@param ctx Context
---@return string[]
function rocm.gpus(ctx)
  local names = {}
  for name in (ctx.settings.site["rocm.gpus"] or ""):gmatch("[^;%s]+") do
    names[#names + 1] = name
  end
  return #names > 0 and names or ctx.params.amdgcn_capabilities
end

return rocm
