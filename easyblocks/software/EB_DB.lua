---@type Easyblock
return {
  doc = "Builds Berkeley DB in its folder build_unix.",
  parent = "ConfigureMake",
  revision = 1,
  defaults = { configure_cmd_prefix = "../dist/" },

  steps = {
    configure = function(ctx, super)
      ctx.srcdir = ctx.srcdir .. "/build_unix"
      super()
    end,
  },

  sanity = function()
    return {
      programs = { "db_dump", "db_load" },
      headers = { "db.h" },
      libraries = { "db" },
      commands = { [[printf 'key\nvalue\n' | db_load -T -t btree check.db && db_dump -p check.db | grep -x ' value']] },
    }
  end,
}
