local python = require("lib.python")
local tables = require("lib.tables")

local ROUND_TRIP = "from cryptography.fernet import Fernet; key = Fernet(Fernet.generate_key()); "
  .. "assert key.decrypt(key.encrypt(b'there and back')) == b'there and back'"

--- Where the crates of its Rust part are kept, which it has from 3.4 on.
---@param ctx Context
---@return string?
local function crates(ctx)
  return ctx:version_is(">=3.4") and not python.is_wheel(ctx) and ctx.download_cache .. "/cryptography-crates" or nil
end

---@type Easyblock
return {
  doc = "Builds cryptography on the loaded OpenSSL. cargo downloads the crates that its Cargo.lock lists beforehand.",
  parent = "PythonPackage",
  revision = 1,

  environment = function(ctx)
    return { CFLAGS = { ctx.env.CFLAGS, "-pthread" }, OPENSSL_DIR = ctx:root("OpenSSL"), CARGO_NET_OFFLINE = "true" }
  end,

  steps = {
    prefetch = function(ctx)
      if crates(ctx) then
        local manifest = ctx:stat("Cargo.lock") and "Cargo.toml" or "src/rust/Cargo.toml"
        local command = { "cargo", "vendor", "--locked", "--respect-source-config", "--manifest-path", manifest }
        local env = { CARGO_NET_OFFLINE = tostring(ctx.settings.offline) }
        ctx:run(tables.appended(command, { crates(ctx) }), { env = env })
      end
    end,

    configure = function(ctx)
      if crates(ctx) then
        local settings = 'source.crates-io.replace-with = "fetched"\nsource.fetched.directory = %q\n'
        ctx:write(".cargo/config.toml", settings:format(crates(ctx)))
      end
    end,
  },

  sanity = function(ctx, super)
    return tables.extended(super(), { always = { python.command(ctx, ROUND_TRIP) } })
  end,
}
