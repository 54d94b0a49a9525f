easyblock = "PythonBundle"

name = "TensorFlow"
version = "2.18.1"
homepage = "https://www.tensorflow.org"
description = "A machine learning library for Python, with Keras and TensorBoard"

toolchain = { name = "gfbf", version = "system" }
toolchainopts = { pic = true }

builddependencies = { { "Bazel", "6.5.0", "", SYSTEM }, { "CMake", "3.31.6", "", SYSTEM }, { "meson-python", "0.16.0" } }
dependencies = { { "Python", "3.11.2" }, { "numpy", "1.26.4" }, { "HDF5", "1.14.5" } }
-- Some of its Bazel actions get no PATH, and so start their scripts through the system's Python.
osdependencies = { "git", "patchelf", "python3", "unzip" }

-- gRPC's BoringSSL chooses its ciphers' code when it runs.
cpu_dispatch = { "lib/python*/site-packages/grpc/**" }

-- Packages in pure Python come as wheels, which hold their source and need no build backend.
exts_default_options = { source_urls = { PYPI_SOURCE }, source_tmpl = "%(name)s-%(version)s-py3-none-any.whl" }
exts_list = {
  { "certifi", "2024.7.4", { checksums = { "c198e21b1289c2ab85ee4e67bb4b4ef3ead0892059901a8d5b622f24a1101e90" } } },
  { "charset-normalizer", "3.3.2", {
    source_tmpl = "charset_normalizer-%(version)s-py3-none-any.whl",
    checksums = { "3e4d1f6587322d2788836a99c69062fbb091331ec940e02d12d179c1d53e25fc" },
  } },
  { "idna", "3.7", { checksums = { "82fee1fc78add43492d3a1898bfa6d8a904cc97d8427f683ed8e798d07761aa0" } } },
  { "urllib3", "2.2.2", { checksums = { "a448b2f64d686155468037e1ace9f2d2199776e17f0a46610480d311f73e3472" } } },
  { "requests", "2.32.3", { checksums = { "70761cfe03c773ceb22aa2f671b4757976145175cdfca038c02654d061d6dcc6" } } },
  { "six", "1.16.0", {
    source_tmpl = "%(name)s-%(version)s-py2.py3-none-any.whl",
    checksums = { "8abb2f1d86890a2dfb989f9a77cfcfd3e47c2a354b01111771326f8aa26e0254" },
  } },
  { "typing_extensions", "4.12.2", { checksums = { "04e5ca0351e0f3f85c6853954072df659d0d13fac324d0072316b67d7794700d" } } },
  { "absl-py", "2.1.0", {
    source_tmpl = "absl_py-%(version)s-py3-none-any.whl",
    modulename = "absl",
    checksums = { "526a04eadab8b4ee719ce68f204172ead1027549089702d99b9059f129ff1308" },
  } },
  { "astunparse", "1.6.3", {
    source_tmpl = "%(name)s-%(version)s-py2.py3-none-any.whl",
    checksums = { "c2652417f2c8b5bb325c885ae329bdf3f86424075c4fd1a128674bc6fba4b8e8" },
  } },
  { "flatbuffers", "24.3.25", {
    source_tmpl = "%(name)s-%(version)s-py2.py3-none-any.whl",
    checksums = { "8dbdec58f935f3765e4f7f3cf635ac3a77f83568138d6a2311f524ec96364812" },
  } },
  { "gast", "0.6.0", { checksums = { "52b182313f7330389f72b069ba00f174cfe2a06411099547288839c6cbafbd54" } } },
  { "google-pasta", "0.2.0", {
    source_tmpl = "google_pasta-%(version)s-py3-none-any.whl",
    modulename = "pasta",
    checksums = { "b32482794a366b5366a32c92a9a9201b107821889935a02b3e51f6b432ea84ed" },
  } },
  { "opt_einsum", "3.4.0", { checksums = { "69bb92469f86a1565195ece4ac0323943e83477171b91d24c35afe028a90d7cd" } } },
  { "termcolor", "2.5.0", { checksums = { "37b17b5fc1e604945c2642c872a3764b5d547a48009871aea3edd3afa180afb8" } } },
  { "wrapt", "1.16.0", { checksums = { "6906c4100a8fcbf2fa735f6059214bb13b97f75b1a61777fcf6432121ef12ef1" } } },
  { "protobuf", "5.28.3", {
    modulename = "google.protobuf",
    checksums = { "cee1757663fa32a1ee673434fcf3bf24dd54763c79690201208bafec62f19eed" },
  } },
  { "Markdown", "3.7", { checksums = { "7eb6df5690b81a1d7942992c97fad2938e956e79df20cbc6186e9c3a77b1c803" } } },
  { "MarkupSafe", "2.1.5", {
    source_tmpl = "%(name)s-%(version)s.tar.gz",
    checksums = { "d283d37a890ba4c1ae73ffadf8046435c76e7bc2247bbb63c00bd1a709c6544b" },
  } },
  { "werkzeug", "3.1.3", { checksums = { "54b78bf3716d19a65be4fceccc0d1d7b89e608834989dfae50ea87564639213e" } } },
  { "grpcio", "1.70.0", {
    source_tmpl = "%(name)s-%(version)s.tar.gz",
    modulename = "grpc",
    preinstallopts = "GRPC_PYTHON_BUILD_EXT_COMPILER_JOBS=%(parallel)s",
    checksums = { "8d1584a68d5922330025881e63a6c1b54cc8117291d382e4fa69339b6d914c56" },
  } },
  { "tensorboard_data_server", "0.7.2", { checksums = { "7e0610d205889588983836ec05dc098e80f97b7e7bbff7e994ebb78f578d0ddb" } } },
  { "tensorboard", "2.18.0", { checksums = { "107ca4821745f73e2aefa02c50ff70a9b694f39f790b11e6f682f7d326745eab" } } },
  { "pkgconfig", "1.5.5", { checksums = { "d20023bbeb42ee6d428a0fac6e0904631f545985a10cdd71a20aa58bc47a4209" } } },
  { "h5py", "3.12.1", {
    source_tmpl = "%(name)s-%(version)s.tar.gz",
    preinstallopts = "H5PY_SETUP_REQUIRES=0",
    checksums = { "326d70b53d31baa61f00b8aa5f95c2fcb9621a3ee8365d770c551a13dbbcbfdf" },
  } },
  { "ml_dtypes", "0.5.0", {
    source_tmpl = "%(name)s-%(version)s.tar.gz",
    -- Its copy of Eigen lacks a file that AVX-512 needs, and it uses only Eigen's scalars.
    preinstallopts = 'CPPFLAGS="$CPPFLAGS -DEIGEN_DONT_VECTORIZE"',
    checksums = { "3e7d3a380fe73a63c884f06136f8baa7a5249cc8e9fdec677997dd78549f8128" },
  } },
  { "pybind11", "2.13.6", { checksums = { "237c41e29157b962835d356b370ededd57594a26d5894a795960f0047cb5caf5" } } },
  { "optree", "0.14.1", {
    source_tmpl = "%(name)s-%(version)s.tar.gz",
    checksums = { "c011c6124d6dcbfceade2d7c4f836eab66ed8cf9ab12f94535b41a71dd734637" },
  } },
  { "mdurl", "0.1.2", { checksums = { "84008a41e51615a49fc9966191ff91509e3c40b939176e643fd50a5c2196b8f8" } } },
  { "markdown-it-py", "3.0.0", {
    source_tmpl = "markdown_it_py-%(version)s-py3-none-any.whl",
    modulename = "markdown_it",
    checksums = { "355216845c60bd96232cd8d8c40e8f9765cc86f46880e43a8fd22dc1a1a8cab1" },
  } },
  { "pygments", "2.18.0", { checksums = { "b8e6aca0523f3ab76fee51799c488e38782ac06eafcf95e7ba832985c8e7b13a" } } },
  { "rich", "13.9.4", { checksums = { "6049d5e6ec054bf2779ab3358186963bac2ea89175919d699e378b99738c2a90" } } },
  { "namex", "0.0.8", { checksums = { "7ddb6c2bb0e753a311b7590f84f6da659dd0c05e65cb89d519d54c0a250c0487" } } },
  { "keras", "3.9.2", { checksums = { "404427856c2dc30e38c9fa6fa6a13ffb1844a8c35af312ca32a8e7dea9840f1e" } } },
  { "TensorFlow", "2.18.1", {
    source_urls = { "https://github.com/tensorflow/tensorflow/archive" },
    source_tmpl = "v%(version)s.tar.gz",
    with_xla = true,
    checksums = { "467c512b631e72ad5c9d5c16b23669bcf89675de630cfbb58f9dde746d34afa8" },
  } },
}

moduleclass = "ai"
