---@type Easyblock
return {
  doc = "Builds Ruby with its shared library, and gems as its extensions.",
  parent = "ConfigureMake",
  revision = 1,
  defaults = { exts_defaultclass = "RubyGem" },

  configure_options = function()
    return { "--enable-shared", "--disable-install-doc" }
  end,

  sanity = function(ctx)
    -- Ruby's build goes on without a module whose library it cannot find.
    local wanted = (ctx:has("zlib") and " -rzlib" or "") .. (ctx:has("libyaml") and " -ryaml" or "")
    return {
      programs = { "erb", "gem", "irb", "rake", "rdoc", "ruby" },
      libraries = { "ruby" },
      dirs = { "lib/ruby/gems" },
      commands = { "ruby" .. wanted .. " -e 'exit((1..4).sum == 10)'" },
    }
  end,
}
