---@type Easyblock
return {
  doc = "The older name of SystemCompilerGCC.",
  parent = "SystemCompilerGCC",
  revision = 1,

  module = function(ctx, super)
    if ctx.name ~= "GCC" and ctx.name ~= "GCCcore" then
      ctx:fail(("SystemCompiler knows GCC and GCCcore, not %s"):format(ctx.name), "use an EXTERNAL_MODULE for others")
    end
    return super()
  end,
}
