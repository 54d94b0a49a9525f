-- What the builds of PyTorch and of its extensions share.

local toolchain = require("lib.toolchain")

local torch = {}

--- A step that may call setup.py, whose Ninja would otherwise take all of the machine's cores.
---@param ctx Context
---@param work fun(ctx: Context)  Usually `super`
function torch.with_jobs(ctx, work)
  ctx:with_cores(function(cores)
    ctx.env.MAX_JOBS = tostring(cores)
    work(ctx)
  end)
end

--- The value of TORCH_CUDA_ARCH_LIST, without which it compiles for the GPU that it finds.
---@param ctx Context
---@return string
function torch.gpus(ctx)
  return table.concat(toolchain.gpus(ctx), ";")
end

return torch
