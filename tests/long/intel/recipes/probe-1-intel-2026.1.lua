easyblock = "MakeCp"
name = "probe"
version = "1"
homepage = "https://example.org"
description = "Small programs for Intel's compilers, MPI and MKL"
toolchain = { name = "intel", version = "2026.1" }
toolchainopts = { debug = true }
sources = { "probe-1.tar.gz" }
files_to_copy = { { { "sums_c", "sums_host", "sums_fortran", "ranks", "product", "kernel" }, "bin" }, "selected_gcc" }
sanity_check_paths = { files = { "bin/kernel" }, dirs = {} }
sanity_check_commands = { "sums_c", "sums_host", "sums_fortran", "product" }
