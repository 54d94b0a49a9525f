local openssl = require("lib.openssl")
local paths = require("lib.paths")
local tables = require("lib.tables")

-- For each of pkg-config's files, what follows its version.
local PACKAGES = {
  libcrypto = "Libs: -L${libdir} -lcrypto\nLibs.private: -ldl -pthread\nCflags: -I${includedir}",
  libssl = "Requires.private: libcrypto\nLibs: -L${libdir} -lssl\nCflags: -I${includedir}",
  openssl = "Requires: libssl libcrypto",
}
local PACKAGE = "prefix=%s\nlibdir=${prefix}/lib64\nincludedir=${prefix}/include\nenginesdir=${libdir}/%s\n\n"
  .. "Name: %s\nDescription: The system's OpenSSL\nVersion: %s\n%s\n"

--- A link to the whole folder also gets the headers that an update of the system adds. Debian's lie in two folders.
---@param ctx Context
---@param folders string[]
local function link_headers(ctx, folders)
  local into = ctx.installdir .. "/include/openssl"
  if not (folders[2] and ctx:stat(folders[2])) then
    return ctx:symlink(folders[1], into)
  end
  for _, folder in ipairs(folders) do
    for _, header in ipairs(ctx:glob("*.h", folder)) do
      ctx:symlink(header, into .. "/" .. paths.name(header))
    end
  end
end

---@param ctx Context
---@param found SystemOpenSSL
local function link_to(ctx, found)
  local lib = ctx.installdir .. "/lib64/"
  ctx:symlink(found.program, ctx.installdir .. "/bin/openssl")
  for _, name in ipairs({ "libcrypto.so", "libssl.so" }) do
    local file = name .. "." .. found.soname
    ctx:symlink(found.libraries .. "/" .. file, lib .. file)
    ctx:symlink(file, lib .. name)
  end
  link_headers(ctx, found.headers)
  local engines = "engines-" .. ctx.version
  for _, engine in ipairs(ctx:glob(engines .. "/*", found.libraries)) do
    ctx:symlink(engine, lib .. engines .. "/" .. paths.name(engine))
  end
  for name, rest in ebb.sorted_pairs(PACKAGES) do
    ctx:write(lib .. "pkgconfig/" .. name .. ".pc", PACKAGE:format(ctx.installdir, engines, name, found.version, rest))
  end
end

---@type Easyblock
return {
  doc = "Links to the system's OpenSSL, which gets security updates. Without one, it builds the component.",
  parent = "Bundle",
  revision = 1,
  parameters = {
    wrap_system_openssl = { type = "boolean", default = true, doc = "Use the system's OpenSSL if it fits" },
    minimum_openssl_version = { type = "string", doc = "The oldest version that fits" },
  },

  adapt = function(params, host)
    local fits = params.wrap_system_openssl and openssl.of_system(host, params.version, params.minimum_openssl_version)
    return { params = fits and { components = {}, checksums = {} } or { wrap_system_openssl = false } }
  end,

  steps = {
    install = function(ctx)
      if not ctx.params.wrap_system_openssl then
        return ctx:warn("OpenSSL is built from source, so the system's security updates will not reach it")
      end
      local host = {
        family = ctx.target.family,
        has = function(path) return ctx:stat(path) ~= nil end,
        read = function(path) return ctx:read(path) end,
      }
      link_to(ctx, openssl.of_system(host, ctx.version, ctx.params.minimum_openssl_version) or ctx:fail(
        ("the machine that planned this build has OpenSSL %s with headers, but this one has not"):format(ctx.version),
        "install OpenSSL's development package here, or set wrap_system_openssl = false"
      ))
    end,
  },

  sanity = function(ctx)
    return {
      programs = { "openssl" },
      headers = { "openssl/ssl.h" },
      libraries = { "crypto", "ssl" },
      files = { "lib/pkgconfig/openssl.pc" },
      commands = { ("openssl version | grep -F 'OpenSSL %s.'"):format(ctx.version), openssl.digest_check() },
    }
  end,

  -- A folder that holds only a link to another counts as empty, unless it is named by its whole path.
  module = function(ctx, super)
    local _, is_link = ctx:stat(ctx.installdir .. "/include/openssl")
    return tables.extended(super(), { paths = { CPATH = is_link and { ctx.installdir .. "/include" } or nil } })
  end,
}
