-- Their makefiles start an agent for the tests even when only building, and its socket would lie in the build folder,
-- whose path is too long for one.
local WITHOUT_AGENT = {
  gnupg = "--disable-tests",
  gpgme = "--disable-g13-test --disable-gpg-test --disable-gpgconf-test --disable-gpgsm-test",
}

---@type Easyblock
return {
  doc = "A bundle of GnuPG and its libraries, which builds in a folder of any length.",
  parent = "Bundle",
  revision = 1,

  adapt = function(params)
    for _, component in ipairs(params.components) do
      local option, given = WITHOUT_AGENT[component[1]], component[3] or {}
      if option and not given.runtest then
        given.configopts = option .. " " .. (given.configopts or params.default_component_specs.configopts or "")
        component[3] = given
      end
    end
    return { params = { components = params.components } }
  end,

  sanity = function()
    local digest = "printf abc | gpg --no-options --homedir . --print-md SHA256 | grep ^BA7816BF"
    return { programs = { "gpg", "gpgconf" }, always = { digest } }
  end,
}
