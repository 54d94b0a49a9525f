-- A copy of the system's GCC under the name that upstream asks for. Intel's compilers must prefer it to the original.
easyblock = "Bundle"
name = "GCCcore"
version = "15.2.0"
homepage = "https://gcc.gnu.org"
description = "A stand-in"
toolchain = SYSTEM
postinstallcmds = {
  "cd /usr && cp -a --parents bin/x86_64-linux-gnu-g[c+][c+]-12 include/c++/12 %(installdir)s",
  "cd /usr && cp -aL --parents include/x86_64-linux-gnu/c++/12 %(installdir)s",
  "cd /usr && cp -aL --parents lib/gcc/x86_64-linux-gnu/12/{cc1,cc1plus,collect2,crt*,include} %(installdir)s",
  "cd /usr && cp -aL --parents lib/gcc/x86_64-linux-gnu/12/lib{gcc*,gomp.so,lto_plugin.so,stdc++.so} %(installdir)s",
  "cd %(installdir)s/bin && ln -s x86_64-linux-gnu-gcc-12 gcc && ln -s x86_64-linux-gnu-g++-12 g++",
}
