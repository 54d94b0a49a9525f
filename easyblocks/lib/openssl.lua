-- The operating system's OpenSSL and its certificates.

local openssl = {}

local SONAMES = { ["1.0"] = { "10", "1.0.0" }, ["1.1"] = { "1.1" } }

---@class SystemOpenSSL
---@field version string
---@field program string
---@field headers string[]  Folders
---@field libraries string  A folder
---@field soname string  What follows `.so.`

---@param host Host
---@param generation string
---@param multiarch string
---@return string? folder
---@return string? soname
local function libraries(host, generation, multiarch)
  for _, folder in ipairs({ "/usr/lib/" .. multiarch, "/usr/lib64", "/usr/lib" }) do
    for _, soname in ipairs(SONAMES[generation] or { generation }) do
      if host.has(folder .. "/libssl.so." .. soname) and host.has(folder .. "/libcrypto.so." .. soname) then
        return folder, soname
      end
    end
  end
end

--- The system's OpenSSL of this generation, if its program, libraries and headers are all there.
---@param host Host
---@param generation string  Such as 1.1 or 3
---@param minimum string?
---@return SystemOpenSSL?
function openssl.of_system(host, generation, minimum)
  local multiarch = host.family:gsub("^ppc", "powerpc") .. "-linux-gnu"
  local folder, soname = libraries(host, generation, multiarch)
  -- Red Hat keeps a second generation beside its own, as openssl11 or openssl3.
  for _, name in ipairs({ "openssl", "openssl" .. generation:gsub("%.", "") }) do
    local headers = name == "openssl" and { "/usr/include/openssl", "/usr/include/" .. multiarch .. "/openssl" }
      or { "/usr/include/" .. name .. "/openssl" }
    local _, version = ebb.match(host.read(headers[1] .. "/opensslv.h") or "", [[VERSION_TEXT\s+"OpenSSL (\d[\w.]*)]])
    local fits = version
      and version:sub(1, #generation + 1) == generation .. "."
      and ebb.compare_versions(version:match("^[%d.]+"), minimum or generation) >= 0
    if fits and folder and soname and host.has("/usr/bin/" .. name) then
      return {
        version = version,
        program = "/usr/bin/" .. name,
        headers = headers,
        libraries = folder,
        soname = soname,
      }
    end
  end
end

--- A check that compiles a program with the library.
---@return Command
function openssl.digest_check()
  return require("lib.checks").program("gcc -x c", "-lssl -lcrypto", [[
#include <openssl/evp.h>
int main(void) {
  unsigned char sum[EVP_MAX_MD_SIZE];
  return !EVP_Digest("abc", 3, sum, 0, EVP_sha256(), 0) || sum[0] != 0xba;
}
]])
end

return openssl
