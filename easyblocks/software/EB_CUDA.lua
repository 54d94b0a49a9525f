local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")

-- The installer writes here whatever TMPDIR says, and crashes if another user's file is in the way.
local LOG = "/tmp/cuda-installer.log"

-- nvcc would need a host compiler that this release supports, which only a later toolchain brings.
local ASSEMBLE = {
  shell = "cat >check.ptx && ptxas -arch=sm_75 check.ptx -o check.cubin",
  stdin = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry check() { ret; }\n",
}

---@param ctx Context
local function run_installer(ctx)
  local options = { "--silent", "--override", "--toolkit" }
  options = tables.appended(options, { "--toolkitpath=" .. ctx.installdir, "--defaultroot=" .. ctx.installdir })
  if ctx:version_is("<11.6") then
    -- The samples go into the install, and a second copy goes to this folder.
    options = tables.appended(options, { "--samples", "--samplespath=" .. ctx.builddir })
  end
  local params = ctx.params
  local command = shell.join(params.preinstallopts, "./cuda-installer", shell.quoted(options), params.installopts)
  ctx:run({ "rm", "-f", LOG })
  local code = ctx:sh(command, { check = false }).code
  if code ~= 0 then
    -- It gives its reasons only there, and the sandbox's /tmp ends with the build.
    ctx:log(ctx:read(LOG) or "")
  end
  ctx:run({ "rm", "-f", LOG })
  if code ~= 0 then
    ctx:fail(("cuda-installer failed with exit code %d"):format(code), "its own log is at the end of the build's")
  end
end

--- Lets programs link to the driver's libraries on a machine without a driver.
---@param ctx Context
local function arrange_stubs(ctx)
  local stubs = ctx.installdir .. "/lib64/stubs"
  for _, stub in ipairs(ctx:glob("*.*", stubs)) do
    if ctx:stat(ctx.installdir .. "/lib64/" .. paths.name(stub)) then
      ctx:remove(stub)
    end
  end
  -- This adds names such as libcuda.so.1.
  ctx:run({ "ldconfig", "-n", stubs }, { env = { PATH = ctx.env.PATH .. ":/sbin:/usr/sbin" } })
  -- GCC tries FOLDER/../lib64 first, so a folder by any other name would lose to the host's own driver.
  ctx:copy(ctx:realpath(stubs) or stubs, ctx.installdir .. "/stubs/lib64")
  ctx:symlink("lib64", ctx.installdir .. "/stubs/lib")
end

--- Builds ask for `cudart`, and the installer has only `cudart-12.6.pc`, which may name /usr/local.
---@param ctx Context
local function arrange_pkgconfig(ctx)
  for _, file in ipairs(ctx:glob("pkgconfig/*.pc", ctx.installdir)) do
    ctx:substitute(file, "^cudaroot=.*", "cudaroot=" .. ctx.installdir:gsub("%$", "$$"), { optional = true })
    local plain = file:gsub("%-[%d.]+%.pc$", ".pc")
    if not ctx:stat(plain) then
      ctx:symlink(paths.name(file), plain)
    end
  end
end

--- Some builds look for CUPTI only beside the other libraries.
---@param ctx Context
local function link_cupti(ctx)
  for _, folder in ipairs({ "include", "lib64" }) do
    local into, missing = ctx.installdir .. "/" .. folder, {}
    for _, file in ipairs(ctx:glob("extras/CUPTI/" .. folder .. "/*", ctx.installdir)) do
      missing[#missing + 1] = not ctx:stat(into .. "/" .. paths.name(file)) and file or nil
    end
    if #missing > 0 then
      ctx:run(tables.appended({ "ln", "--symbolic", "--relative", "--target-directory=" .. into }, missing))
    end
  end
end

---@type Easyblock
return {
  doc = "Installs the CUDA toolkit, without a driver, from NVIDIA's .run file. Its recipes may use %(cudaarch)s.",
  revision = 1,
  defaults = {
    cpu_dispatch = true,
    -- Only the debugger, the uninstaller and GPUDirect Storage need these.
    optional_libraries = {
      "libpython3*", "libncurses*", "libtinfo*", "libpanel*", "libform*", "libcrypt.so*", "libgmp.so*", "libexpat.so*",
      "liblzma.so*", "libxml2.so*", "libibverbs.so*", "librdmacm.so*", "libmlx5.so*", "libnuma.so*",
    },
  },
  adapt = require("lib.templates")("cudaarch", { x86_64 = "", aarch64 = "_sbsa", ppc64le = "_ppc64le" }),

  environment = function()
    -- The installer crashes in some locales, would open a window, and would hand its files to the user behind sudo.
    return { LANG = "C", DISPLAY = false, SUDO_USER = false }
  end,

  steps = {
    extract = function(ctx)
      ctx:expect_eula("CUDA", "https://docs.nvidia.com/cuda/eula/index.html")
      if #ctx.sources ~= 1 then
        ctx:fail(("sources has %d files"):format(#ctx.sources), "name only the toolkit's .run file")
      end
      ctx:run({ "sh", ctx.sources[1].path, "--noexec", "--nox11", "--target", ctx.builddir })
      ctx.sources[1].dir, ctx.srcdir = ctx.builddir, ctx.builddir
    end,

    install = function(ctx)
      run_installer(ctx)
      arrange_stubs(ctx)
      arrange_pkgconfig(ctx)
      link_cupti(ctx)
    end,
  },

  sanity = function()
    return {
      programs = { "nvcc", "ptxas", "nvlink", "fatbinary" },
      headers = { "cuda.h", "cuda_runtime.h", "cupti.h" },
      libraries = { "cudart", "cublas", "cufft", "curand", "cusparse", "cupti" },
      files = { "stubs/lib64/libcuda.so.1" },
      commands = { "nvcc --version", ASSEMBLE },
    }
  end,

  module = function(ctx)
    return {
      paths = {
        PATH = { "nvvm/bin" },
        CPATH = { "extras/CUPTI/include", "nvvm/include" },
        LD_LIBRARY_PATH = { "extras/CUPTI/lib64", "nvvm/lib64" },
        LIBRARY_PATH = { "extras/CUPTI/lib64", "nvvm/lib64", "stubs/lib64" },
        PKG_CONFIG_PATH = { "pkgconfig" },
      },
      vars = { CUDA_HOME = ctx.installdir, CUDA_PATH = ctx.installdir, CUDA_ROOT = ctx.installdir },
    }
  end,
}
