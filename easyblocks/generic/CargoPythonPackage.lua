local cargo = require("lib.cargo")

---@type Easyblock
return {
  doc = "A Python package with Rust code, built from the crates that the recipe lists.",
  parent = "PythonPackage",
  revision = 1,
  parameters = cargo.parameters,
  sources = cargo.sources,
  environment = function(ctx)
    return { CARGO_BUILD_JOBS = ctx.parallel }
  end,
  steps = {
    extract = function(ctx, super)
      if #ctx.params.crates > 0 then
        cargo.extract(ctx)
      else
        super()
      end
    end,

    prepare = function(ctx, super)
      super()
      cargo.prepare(ctx)
    end,
  },
}
