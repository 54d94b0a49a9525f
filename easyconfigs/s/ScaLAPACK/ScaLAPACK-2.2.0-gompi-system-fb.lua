name = "ScaLAPACK"
version = "2.2.0"
versionsuffix = "-fb"
homepage = "https://www.netlib.org/scalapack"
description = "Linear algebra over MPI"

toolchain = { name = "gompi", version = "system" }
toolchainopts = { pic = true, usempi = true }

source_urls = { homepage }
sources = { SOURCELOWER_TGZ }
checksums = { "40b9406c20735a9a3009d863318cb8d3e496fb073d201c5463df810e01ab2a57" }

builddependencies = { { "CMake", "3.31.6", "", SYSTEM } }
-- OpenBLAS takes over if FlexiBLAS is filtered out.
dependencies = { { "OpenBLAS", "0.3.21" }, { "FlexiBLAS", "3.2.1" } }

moduleclass = "numlib"
