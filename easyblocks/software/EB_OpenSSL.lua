local openssl = require("lib.openssl")
local paths = require("lib.paths")

--- The folder of certificates that the system's own OpenSSL trusts.
---@param ctx Context
---@return string?
local function system_certificates(ctx)
  local home = (ctx:probe({ "/usr/bin/openssl", "version", "-d" }) or ""):match('"(.+)"')
  local folder = home and home .. "/certs" or "/etc/ssl/certs"
  return ctx:stat(folder) and folder or nil
end

---@type Easyblock
return {
  doc = "Builds OpenSSL, and has it trust the system's certificates.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    ssl_certificates = { type = "string", doc = "The folder of trusted certificates; by default the system's" },
  },
  defaults = { configure_cmd = "./config" },

  configure_options = function()
    return { "threads", "shared" }
  end,

  steps = {
    install = function(ctx, super)
      super()
      local certificates = ctx.params.ssl_certificates or ctx.rehearsal and "CERTIFICATES" or system_certificates(ctx)
      if not certificates then
        return ctx:warn("this machine has no folder of certificates, so OpenSSL trusts none; set ssl_certificates")
      end
      ctx:expect(ctx:stat(certificates) == "dir", "ssl_certificates is no folder: " .. certificates)
      ctx:remove(ctx.installdir .. "/ssl/certs")
      ctx:symlink(certificates, ctx.installdir .. "/ssl/certs")
      local bundle = paths.parent(certificates) .. "/cert.pem"
      if ctx:stat(bundle) then
        ctx:symlink(bundle, ctx.installdir .. "/ssl/cert.pem")
      end
    end,
  },

  sanity = function()
    return {
      programs = { "openssl" },
      libraries = { "crypto", "ssl" },
      static_libraries = { "crypto", "ssl" },
      commands = { openssl.digest_check() },
    }
  end,
}
