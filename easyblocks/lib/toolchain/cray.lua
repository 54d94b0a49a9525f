-- What Cray's compiler drivers read from the environment.

local cray = {}

--- What each target's craype module sets.
local CPU_TARGETS = {
  sandybridge = "sandybridge",
  ivybridge = "ivybridge",
  haswell = "haswell",
  broadwell = "broadwell",
  mic_knl = "mic-knl",
  skylake_avx512 = "x86-skylake",
  cascadelake = "x86-cascadelake",
  icelake = "x86-icelake",
  sapphirerapids = "x86-spr",
  zen2 = "x86-rome",
  zen3 = "x86-milan",
  zen4 = "x86-genoa",
  zen5 = "x86-turin",
  neoverse_v2 = "arm-grace",
}

--- Adds to `set`, which already names the compilers.
---@param ctx Context
---@param set table<string, string>
function cray.add_variables(ctx, set)
  local options = ctx.toolchain.options
  set.CRAYPE_LINK_TYPE = (options.dynamic ~= false or options.shared) and "dynamic" or nil
  set.CRAY_CPU_TARGET = CPU_TARGETS[ctx.target.name]
  for _, name in ipairs({ "CC", "CXX", "F77", "F90", "FC" }) do
    set["MPI" .. name] = set[name]
    set[name .. "_SEQ"] = options.usempi and set[name] or nil
  end
end

return cray
