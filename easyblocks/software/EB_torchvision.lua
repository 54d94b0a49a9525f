local python = require("lib.python")
local tables = require("lib.tables")
local torch = require("lib.python.torch")

-- setup.py leaves out in silence what it cannot find, and the import succeeds without the compiled operators.
local OPERATORS = "import torch, torchvision; boxes = torch.tensor([[0.0, 0, 2, 2]] * 2)"
  .. "; assert len(torchvision.ops.nms(boxes, torch.ones(2), 0.5)) == 1"
local JPEG = "torchvision.io.encode_jpeg(torch.zeros(1, 8, 8, dtype=torch.uint8))"
local CUDA = "assert torch.ops.torchvision._cuda_version() > 0"

---@type Easyblock
return {
  doc = "Builds torchvision, with CUDA if the recipe lists it, also on a machine without a GPU.",
  parent = "PythonPackage",
  revision = 1,
  settings = { cuda_compute_capabilities = { only_with = "CUDA", doc = "The GPUs to compile for" } },

  environment = function(ctx)
    local pytorch = ctx.deps.PyTorch or ctx:fail("torchvision needs PyTorch", "add it to the dependencies")
    local headers = tables.items({ ctx:root("libjpeg-turbo", "include"), ctx:root("libwebp", "include") })
    local has_cuda = ctx:has_direct("CUDA")
    return {
      BUILD_VERSION = ctx.version,
      PYTORCH_VERSION = pytorch.version,
      TORCHVISION_INCLUDE = headers[1] and table.concat(headers, ":"),
      FORCE_CUDA = has_cuda and 1 or nil,
      TORCH_CUDA_ARCH_LIST = has_cuda and torch.gpus(ctx) or nil,
      -- This leaves out the tests that download.
      CIRCLECI = ctx.params.runtest and "true" or nil,
    }
  end,

  steps = { build = torch.with_jobs, test = torch.with_jobs, install = torch.with_jobs },

  sanity = function(ctx, super)
    local code = tables.items({ OPERATORS, ctx:has("libjpeg-turbo") and JPEG, ctx:has_direct("CUDA") and CUDA })
    return tables.extended(super(), { always = { python.command(ctx, table.concat(code, "; ")) } })
  end,
}
