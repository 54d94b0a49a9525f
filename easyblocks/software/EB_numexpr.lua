local python = require("lib.python")
local tables = require("lib.tables")

local VECTOR_FUNCTIONS = "; assert numexpr.use_vml; numexpr.set_vml_accuracy_mode('low')"
local EVALUATE = "import numexpr, numpy; a = numpy.arange(4.0); assert numexpr.evaluate('sum(a * a)') == 14"

---@param ctx Context
---@return boolean
local function uses_mkl(ctx)
  return ctx:has("imkl") and not python.is_wheel(ctx)
end

---@type Easyblock
return {
  doc = "Builds numexpr, with MKL's vector functions if MKL is loaded.",
  parent = "PythonPackage",
  revision = 1,

  steps = {
    configure = function(ctx)
      if uses_mkl(ctx) then
        local root = ctx.env.MKLROOT or ctx:root("imkl", "mkl/latest")
        local text = "[mkl]\ninclude_dirs = %s/include\nlibrary_dirs = %s/lib/intel64:%s/lib\nlibraries = mkl_rt\n"
        ctx:write("site.cfg", text:format(root, root, root))
      end
    end,
  },

  sanity = function(ctx, super)
    local code = EVALUATE .. (uses_mkl(ctx) and VECTOR_FUNCTIONS or "")
    return tables.extended(super(), { always = { python.command(ctx, code) } })
  end,
}
