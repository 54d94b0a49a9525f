local cargo = require("lib.cargo")
local shell = require("lib.shell")
local tables = require("lib.tables")

---@param ctx Context
---@param before string?
---@param command string
---@param after string?
local function run(ctx, before, command, after)
  local profile = ctx.toolchain.options.debug and "dev" or "release"
  ctx.env["CARGO_PROFILE_" .. profile:upper() .. "_LTO"] = ctx.params.lto
  cargo.run(ctx, shell.join(before, "cargo", command, "--profile=" .. profile, after))
end

--- `cargo install` passes over Cargo.lock unless told otherwise, and without it would ask git which commit to take.
---@param ctx Context
---@return boolean
local function has_git_crates(ctx)
  for _, crate in ipairs(ctx.params.crates) do
    if crate[3] then
      return true
    end
  end
  return false
end

---@type Easyblock
return {
  doc = "Builds, tests and installs a Rust program with cargo, from the crates that the recipe lists.",
  revision = 1,
  parameters = tables.merged(cargo.parameters, {
    enable_tests = { type = "boolean", default = true, doc = "Build and run the tests" },
    lto = { type = "string", doc = "Link-time optimisation: fat, thin or off" },
  }),
  sources = cargo.sources,
  steps = {
    extract = cargo.extract,

    prepare = function(ctx, super)
      super()
      shell.need(ctx, "cargo", "Rust")
      cargo.prepare(ctx)
    end,

    build = function(ctx)
      run(ctx, ctx.params.prebuildopts, ctx.params.enable_tests and "build --tests" or "build", ctx.params.buildopts)
    end,

    test = function(ctx)
      if ctx.params.enable_tests then
        run(ctx, ctx.params.pretestopts, "test", ctx.params.testopts)
      end
    end,

    install = function(ctx)
      local command = "install --no-track --force --path=. --root=" .. ebb.quote(ctx.installdir)
      local locked = has_git_crates(ctx) and not shell.mentions(ctx.params.installopts, "--locked") and "--locked"
      run(ctx, ctx.params.preinstallopts, shell.join(command, locked), ctx.params.installopts)
    end,
  },

  sanity = function(_, super)
    return tables.merged(super(), { files = {}, dirs = { "bin" } })
  end,
}
