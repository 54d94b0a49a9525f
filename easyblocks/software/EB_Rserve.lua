---@type Easyblock
return {
  doc = "Installs R's Rserve, whose server needs the thread library.",
  parent = "RPackage",
  revision = 1,

  environment = function(ctx)
    return { LIBS = { ctx.env.LIBS, "-lpthread" } }
  end,
}
