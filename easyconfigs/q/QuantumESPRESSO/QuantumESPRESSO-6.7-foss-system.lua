name = "QuantumESPRESSO"
version = "6.7"
homepage = "https://www.quantum-espresso.org"
description = "pw.x, Quantum ESPRESSO's plane-wave electronic structure program"

toolchain = { name = "foss", version = "system" }
toolchainopts = { usempi = true, openmp = true }

source_urls = { "https://github.com/QEF/q-e/releases/download/qe-6.7.0" }
-- Its graphical interface has a link to an absolute path, which ebb would refuse.
sources = { { filename = "qe-%(version)s-ReleasePack.tgz", extract_cmd = "tar --exclude='Guib-*' -xf %s" } }
checksums = { "8f06ea31ae52ad54e900a2f51afd5c70f78096d9dcf39c86c2b17dccb1ec9c87" }

buildopts = "pw"

-- The test suite downloads its pseudopotentials. The sanity check computes the first of its cases.
runtest = false

moduleclass = "chem"
