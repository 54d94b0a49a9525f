easyblock = "Bundle"
name = "R-extensions"
version = "1"
toolchain = { name = "gompi", version = "2023a" }
dependencies = { { "Python", "3.11.3" } }
exts_defaultclass = "RPackage"
exts_list = { { "Rserve", "1.8-15", {} }, { "XML", "3.99-0.13", {} }, { "Rmpi", "0.7-3.3", {} }, { "reticulate", "1.28", {} } }
sanity_check_commands = { [[Rscript -e 'stopifnot(reticulate::py_eval("6 * 7") == 42)']] }
