-- Building Rust with no network, from the crates that the recipe lists.

local paths = require("lib.paths")
local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

local cargo = {}

---@type table<string, Parameter>
cargo.parameters = {
  crates = {
    type = "list",
    default = {},
    own = true,
    doc = "{ name, version } of every crate that the build needs, or { name, version, git URL, commit }",
  },
}

---@param crate string[]
---@return table
local function from_git(crate)
  local name, version, url, commit = table.unpack(crate)
  local owner, repository = url:gsub("%.git$", ""):match("^(.*)/([^/]+)$")
  return {
    filename = ("%s-%s-%s.tar.xz"):format(name, version, commit:sub(1, 8)),
    git_config = { url = owner, repo_name = repository, commit = commit, recursive = true },
  }
end

--- The `sources` of Rust easyblocks.
---@param params table<string, any>
---@return SourceEntry[]
function cargo.sources(params)
  local sources = {}
  for index, crate in ipairs(params.crates or {}) do
    if type(crate) ~= "table" or #crate ~= 2 and #crate ~= 4 then
      error(("entry %d of crates is neither { name, version } nor { name, version, git URL, commit }"):format(index), 0)
    end
    sources[index] = crate[3] and from_git(crate) or "crate://" .. crate[1] .. "/" .. crate[2]
  end
  return sources
end

--- Where the main package leaves cargo's settings for its extensions.
---@param ctx Context
---@return string
local function shared_settings(ctx)
  return ctx.tmpdir .. "/cargo-sources.toml"
end

--- The folder of a crate in its repository, which may hold a workspace.
---@param ctx Context
---@param repository string
---@param name string
---@return string
local function find_crate(ctx, repository, name)
  for depth = 0, 4 do
    for _, manifest in ipairs(ctx:glob(("*/"):rep(depth) .. "Cargo.toml", repository)) do
      local _, found = ebb.match(ctx:read(manifest) or "", [=[(?ms)^\[package\].*?^\s*name\s*=\s*["']([^"']+)]=])
      if found == name then
        return paths.parent(manifest)
      end
    end
  end
  return repository
end

--- The `extract` of Rust easyblocks. A registry's crates become a vendor folder, and those from git become patches.
---@param ctx Context
function cargo.extract(ctx)
  -- Recipes patch crates in this folder by EasyBuild's name for it.
  local vendor, own, patches, count = ctx.builddir .. "/easybuild_vendor", {}, {}, 0
  local crates = ctx.params.crates
  for _, source in ipairs(ctx.sources) do
    own[#own + 1] = not source.generated and source or nil
  end
  if #own > 0 or #crates == 0 then
    ctx:unpack_sources(own)
  end
  local start = #own > 0 and ctx.srcdir or nil
  for _, source in ipairs(ctx.sources) do
    if source.generated then
      count = count + 1
      local name, _, url = table.unpack(crates[count])
      ctx:unpack_sources({ source }, url and ("%s/git-crates/%s"):format(ctx.builddir, name) or vendor)
      start = start or source.dir
      if url then
        local path = find_crate(ctx, source.dir or vendor, name)
        patches[#patches + 1] = ("patch.%q.%q.path = %q\n"):format(url, name, path)
      else
        local checksums = ('{"files":{},"package":"%s"}'):format(source.sha256)
        ctx:write((source.dir or vendor) .. "/.cargo-checksum.json", checksums)
      end
    end
  end
  ctx.srcdir = start or ctx.srcdir
  if count > 0 then
    ctx:mkdir(vendor)
    local sources = 'source.crates-io.replace-with = "listed"\nsource.listed.directory = %q\n'
    ctx:write(shared_settings(ctx), sources:format(vendor) .. table.concat(patches))
  end
end

--- Cargo opens a git source even when a patch replaces its crates, so each in Cargo.lock is pointed at ours.
---@param ctx Context
---@return string
local function git_replacements(ctx)
  local lines, seen = {}, {}
  for _, lock in ipairs({ "Cargo.lock", "../Cargo.lock", table.unpack(ctx:glob("*/Cargo.lock")) }) do
    for source in (ctx:read(lock) or ""):gmatch('\nsource = "git%+([^"#]+)') do
      if not seen[source] then
        seen[source] = true
        local kind, value = source:match("%?(%a+)=(.*)")
        local reference = kind and (", %s = %q"):format(kind, value:gsub("%%2F", "/")) or ""
        local entry = 'source.%q = { git = %q%s, replace-with = "listed" }\n'
        lines[#lines + 1] = entry:format(source, source:match("^[^?]+"), reference)
      end
    end
  end
  return table.concat(lines)
end

--- GCC and LLVM have the same names for processors.
---@param ctx Context
---@return string?
local function target_cpu(ctx)
  local flags = toolchain.cpu_flags(ctx)
  return flags:match("%-mcpu=([%w_.-]+)") or ctx.target.family == "x86_64" and flags:match("%-march=([%w_.-]+)") or nil
end

--- Sets cargo's environment.
---@param ctx Context
function cargo.prepare(ctx)
  local env = ctx.env
  env.CARGO_HOME = ctx.builddir .. "/.cargo-home"
  env.CARGO_NET_OFFLINE = "true"
  local cpu = target_cpu(ctx)
  env.RUSTFLAGS = shell.join(cpu and "-C target-cpu=" .. cpu, "-C linker=" .. toolchain.serial(ctx, "CC"))
  local settings = ctx:read(shared_settings(ctx))
  ctx:write(env.CARGO_HOME .. "/config.toml", settings and settings .. git_replacements(ctx) or "")
end

--- Runs shell text that calls cargo, on the cores that the run shares.
---@param ctx Context
---@param text string
function cargo.run(ctx, text)
  if ctx.jobserver then
    ctx:sh(text, { jobserver = "cargo" })
  else
    ctx:with_cores(function(cores)
      ctx:sh(text, { env = { CARGO_BUILD_JOBS = tostring(cores) } })
    end)
  end
end

return cargo
