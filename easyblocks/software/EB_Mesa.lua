local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Builds Mesa, by default with LLVM's software renderer alone.",
  parent = "MesonNinja",
  revision = 1,

  meson_options = function(ctx)
    return { ["gallium-drivers"] = ctx:version_is(">=25") and "llvmpipe" or "swrast" }
  end,

  steps = {
    install = function(ctx, super)
      super()
      -- X servers compile against these, and Mesa installs them only with a hardware driver.
      local headers = "/include/GL/internal"
      if not ctx:stat(ctx.installdir .. headers) and (ctx.rehearsal or ctx:stat(ctx.start_dir .. headers)) then
        ctx:copy(ctx.start_dir .. headers, ctx.installdir .. headers)
      end
    end,
  },

  sanity = function(ctx)
    local has_osmesa = ctx:version_is("<25.1")
    return {
      headers = { "EGL/eglmesaext.h", "GL/internal/dri_interface.h", has_osmesa and "GL/osmesa.h" },
      libraries = { has_osmesa and "OSMesa" },
    }
  end,

  -- The drivers of a GPU come first. A bundle's recipe gives its own order.
  module = function(ctx, super)
    local drivers = ctx.kind == "main" and { "share/glvnd/egl_vendor.d" } or nil
    return tables.extended(super(), { appended = { __EGL_VENDOR_LIBRARY_DIRS = drivers } })
  end,
}
