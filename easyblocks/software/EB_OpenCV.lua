local blas = require("lib.blas")
local cmake = require("lib.cmake")
local copying = require("lib.copying")
local dependencies = require("lib.dependencies")
local options = require("lib.options")
local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")

-- For each dependency, OpenCV's name for it and its library.
local CODECS = {
  JasPer = { "JASPER", "jasper" }, ["libjpeg-turbo"] = { "JPEG", "jpeg" }, libpng = { "PNG", "png" },
  LibTIFF = { "TIFF", "tiff" }, libwebp = { "WEBP", "webp" }, zlib = { "ZLIB", "z" },
}
local BLUR = "import cv2, numpy; assert cv2.blur(numpy.full((8, 8), 7, 'uint8'), (3, 3)).max() == 7"

--- Puts Intel's kernels, if they are among the sources, where OpenCV's downloader looks first.
---@param ctx Context
---@param downloads string
local function offer_ipp(ctx, downloads)
  for _, source in ipairs(ctx.sources) do
    local sum = source.filename:find("^ippicv") and ctx:probe({ "md5sum", source.path })
    local file = sum and ("%s/ippicv/%s-%s"):format(downloads, sum:match("%x+"), source.filename)
    if file and not ctx:stat(file) then
      ctx:copy(source.path, file, { follow_links = true })
    end
  end
end

---@type Easyblock
return {
  doc = "Builds OpenCV 4 for the target. The models and libraries that its configuration downloads are fetched first.",
  parent = "CMakeMake",
  revision = 2,
  -- Intel's kernels choose by the CPU that they run on.
  defaults = { cpu_dispatch = { "lib/libippicv.a" } },

  cmake_options = function(ctx)
    local library = blas.of(ctx)
    -- Before version 4.7, naming a library only keeps it from looking for one.
    local is_flexiblas = library and library.name == "flexiblas" and ctx:version_is(">=4.7") or nil
    local set = {
      CPU_BASELINE = "DETECT",
      -- It would take AVX to mean half precision too, which Sandy Bridge lacks.
      CPU_BASELINE_DISABLE = ctx.target.family == "x86_64" and not ctx.target.features.f16c and "FP16" or nil,
      CPU_DISPATCH = "NONE",
      OPENCV_DOWNLOAD_PATH = ctx.builddir .. "/downloads",
      OPENCV_PYTHON_INSTALL_PATH = ctx:has("Python") and ctx.installdir .. "/" .. python.find(ctx).site or nil,
      BUILD_opencv_python3 = ctx:has("Python"),
      BUILD_PROTOBUF = not ctx:has("protobuf"),
      WITH_CUDA = ctx:has("CUDA"),
      WITH_GTK = ctx:has("GTK3") or ctx:has("GTK2"),
      WITH_GTK_2_X = not ctx:has("GTK3") and ctx:has("GTK2"),
      OPENEXR_ROOT = ctx:root("OpenEXR"),
      LAPACK_IMPL = is_flexiblas and "flexiblas",
      LAPACK_LIBRARIES = is_flexiblas and { dependencies.library(ctx, "FlexiBLAS", "flexiblas"), "-lm", "-ldl" },
      LAPACK_INCLUDE_DIR = is_flexiblas and ctx.env.BLAS_INC_DIR,
      LAPACK_CBLAS_H = is_flexiblas and "cblas.h",
      LAPACK_LAPACKE_H = is_flexiblas and "lapacke.h",
    }
    for name, codec in pairs(CODECS) do
      set[codec[1] .. "_INCLUDE_DIR"] = ctx:root(name, "include")
      set[codec[1] .. "_LIBRARY"] = dependencies.library(ctx, name, codec[2])
    end
    return set
  end,

  steps = {
    prefetch = function(ctx)
      offer_ipp(ctx, ctx.download_cache)
      if not ctx.settings.offline then
        local given = shell.join(ctx.params.configopts, ebb.quote("-DOPENCV_DOWNLOAD_PATH=" .. ctx.download_cache))
        local folders = shell.quoted({ "-S", ctx.srcdir, "-B", ctx.builddir .. "/fetching" })
        ctx:sh(shell.join(ctx.params.preconfigopts, "cmake", folders, options.cmake(ctx, given, cmake.defaults(ctx))))
      end
    end,

    configure = function(ctx, super)
      -- An offline run may have had no prefetch.
      if ctx.rehearsal or ctx:stat(ctx.download_cache) then
        ctx:copy(ctx.download_cache, ctx.builddir .. "/downloads")
      end
      offer_ipp(ctx, ctx.builddir .. "/downloads")
      super()
    end,

    install = function(ctx, super)
      super()
      copying.matches(ctx, { "3rdparty/ippicv/ippicv_lnx/icv/lib/intel64/libippicv.*" }, "lib")
    end,
  },

  sanity = function(ctx)
    return {
      programs = { "opencv_annotation", "opencv_version" },
      libraries = { "opencv_core" },
      commands = { "opencv_version", ctx:has("Python") and python.command(ctx, BLUR) },
    }
  end,

  module = function(_, super)
    return tables.extended(super(), {
      paths = { CPATH = { "include/opencv4" }, CLASSPATH = { "share/java/opencv4/*.jar" } },
    })
  end,
}
