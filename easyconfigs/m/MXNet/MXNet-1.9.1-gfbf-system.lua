name = "MXNet"
version = "1.9.1"
homepage = "https://mxnet.apache.org"
description = "A deep learning library, with its Python and R packages"

toolchain = { name = "gfbf", version = "system" }
toolchainopts = { pic = true, openmp = true, opt = true }

local function archive(repository, commit, filename)
  local url = "https://github.com/" .. repository .. "/archive"
  return { source_urls = { url }, download_filename = commit .. ".tar.gz", filename = filename }
end

sources = {
  archive("apache/mxnet", "v" .. version, "mxnet-" .. version .. ".tar.gz"),
  archive("dmlc/ps-lite", "34fd45cae457d59850fdcb2066467778d0673f21", "ps-lite-20200229.tar.gz"),
  archive("apache/tvm", "efdac9439506d1de5eec91ecc795982c78e41909", "tvm-20201111.tar.gz"),
  archive("dmlc/dmlc-core", "5df8305fe699d3b503d10c60a231ab0223142407", "dmlc-core-20200410.tar.gz"),
  archive("dmlc/dlpack", "3efc489b55385936531a06ff83425b719387ec63", "dlpack-20200121.tar.gz"),
  archive("google/googletest", "eb9225ce361affe561592e0912320b9db84985d0", "googletest-20190114.tar.gz"),
  archive("kpu/intgemm", "8f28282c3bd854922da638024d2659be52e892e9", "intgemm-20200915.tar.gz"),
  archive("NVlabs/cub", "0158fa19f28619886232defd412433974af89611", "cub-20200424.tar.gz"),
  archive("oneapi-src/oneDNN", "5818c40f07bdb6307f9bc64e929836fe036da644", "oneDNN-20220325.tar.gz"),
}
checksums = {
  "9927f986b2c2c8315f2ba675e050ce1f4e24e84c4692e5f0a96248876784a8a7",
  "ec5d5baab8bbf0c3983ad5f18d7f963f15ae7cd4d154ec204b03c1dceccf209b",
  "656c38d66baeab885b0212602148bb55ad3cf7d22f52ded8ece53f88e103a2f5",
  "a8046f752f36005564d2924b4b6f73e1aea3cce7ff10f9e19d99ad6a22a045b2",
  "b59586ce69bcf3efdbf3cf4803fadfeaae4948044e2b8d89cf912194cf28f233",
  "a4cb4b0c3ebb191b798594aca674ad47eee255dcb4c26885cf7f49777703484f",
  "bc8bd8015613a13747eb769876385ec53e8c1ea7ae3f8414521dc53b8fcdfc65",
  "43424c4c17a997d1d730c89ec14688671245de7941e02b388d7d3df6ea53777a",
  "aeb8e65bb13d1a3171673ab749d41e8c3a6538371d922a7fa881afef277128ba",
}

builddependencies = { { "CMake", "3.31.6", "", SYSTEM } }
dependencies = { { "Python", "3.11.2" }, { "numpy", "1.26.4" }, { "R", "4.5.0" } }

local function wheel(name, version, tag, checksum)
  local file = name .. "-" .. version .. "-" .. tag .. "-none-any.whl"
  return { name, version, { easyblock = "PythonPackage", source_tmpl = file, checksums = { checksum } } }
end

local function cran(name, version, checksum)
  local urls = { CRAN_SOURCE, CRAN_SOURCE .. "/Archive/" .. name }
  local file = name .. "_" .. version .. ".tar.gz"
  return { name, version, { easyblock = "RPackage", source_urls = urls, source_tmpl = file, checksums = { checksum } } }
end

-- What the two packages import. R's module has Rcpp, rlang and lattice.
exts_list = {
  wheel("certifi", "2024.7.4", "py3", "c198e21b1289c2ab85ee4e67bb4b4ef3ead0892059901a8d5b622f24a1101e90"),
  wheel("charset_normalizer", "3.3.2", "py3", "3e4d1f6587322d2788836a99c69062fbb091331ec940e02d12d179c1d53e25fc"),
  wheel("idna", "3.7", "py3", "82fee1fc78add43492d3a1898bfa6d8a904cc97d8427f683ed8e798d07761aa0"),
  wheel("urllib3", "2.2.2", "py3", "a448b2f64d686155468037e1ace9f2d2199776e17f0a46610480d311f73e3472"),
  wheel("requests", "2.32.3", "py3", "70761cfe03c773ceb22aa2f671b4757976145175cdfca038c02654d061d6dcc6"),
  wheel("graphviz", "0.8.4", "py2.py3", "7caa53f0b0be42c5f2eaa3f3d71dcc863b15bacceb5d531c2ad7519e1980ff82"),

  cran("evaluate", "1.0.5", "47aac79f889a828a5f8b4756cb972d7c2966bb984cbae17a4bd2389a73270794"),
  cran("R6", "2.6.1", "59c6eba8b1b912eb7e104f65053235604be853425ee67c152ac4e86a1f2073b4"),
  cran("cli", "3.6.5", "8ebe3146e66a285d8ad6ddcff87e2a9790ea7c9cdfce7fdd8bf13095fa459679"),
  cran("base64enc", "0.1-3", "6d856d8a364bcdc499a0bf38bfd283b7c743d08f0b288174fba7dbf0a04b688d"),
  cran("xfun", "0.53", "9e5936d3a2ba027c1c3dc5b609cf94f982d6e3d785ced70fed9f76ed7ac3fba6"),
  cran("highr", "0.11", "e90d14284001963325a84a9dbeef029609d52515da8d65c87ae61be21b7fe0a7"),
  cran("digest", "0.6.37", "82c4d149994b8a4a9af930f5a8e47420829935abed41f3f9030e94b6a48f0321"),
  cran("prettyunits", "1.2.0", "f059f27e2a5c82e351fe05b87ad712f7afc273c651450453f59d99af5deeacea"),
  cran("crayon", "1.5.3", "3e74a0685541efb5ea763b92cfd5c859df71c46b0605967a0b5dbb7326e9da69"),
  cran("stringi", "1.8.7", "0526decdcd41b7c42278aca96945394c2cb66ba6fdd47fd917b5d3d38ed5c8c6"),
  cran("magrittr", "2.0.4", "6aba790c40de70d8fb4d2db4bebb377418971761b0da7df2141b5d4ad95981f3"),
  cran("fs", "1.6.6", "57d3a0844e2fec28e6fe9901d18e07d32a437dfe43c4b547757eb07360f5850a"),
  cran("utf8", "1.2.6", "4589f8b72291329e70b7f3a8c20f2feb4e7764eebad2e6976bc9a3eee7686ce9"),
  cran("fansi", "1.0.6", "ea9dc690dfe50a7fad7c5eb863c157d70385512173574c56f4253b6dfe431863"),
  cran("pkgconfig", "2.0.3", "330fef440ffeb842a7dcfffc8303743f1feae83e8d6131078b5a44ff11bc3850"),
  cran("withr", "3.0.2", "0a3a05f493d275cca4bf13c8c1b95a1a4eed7f83b2493f41fde02ce3fc92c1a3"),
  cran("glue", "1.8.0", "c86f364ba899b8662f5da3e1a75f43ae081ab04e0d51171d052356e7ee4b72a0"),
  cran("rstudioapi", "0.17.1", "617ef983c8960673131fb92203fc3c64a7d3787e7479d42daba7acc49b5b3909"),
  cran("lifecycle", "1.0.4", "ada4d3c7e84b0c93105e888647c5754219a8334f6e1f82d5afaf83d4855b91cc"),
  cran("fastmap", "1.2.0", "b1da04a2915d1d057f3c2525e295ef15016a64e6667eac83a14641bbd83b9246"),
  cran("htmltools", "0.5.8.1", "f9f62293ec06c353c4584db6ccedb06a2da12e485208bd26b856f17dd013f176"),
  cran("yaml", "2.3.10", "e236d42d366e361d4855aa4f520260debd53a31e4786442b94770b045da02a6d"),
  cran("knitr", "1.50", "105f5e8420ad766c94b96a787cb3ce368d12ef8702f867d0515c4fce728e2f41"),
  cran("mime", "0.13", "7132834cf3c3388eff12bad376d69fbcf8275acc37d36c290e59174fe3c7f3eb"),
  cran("jsonlite", "2.0.0", "75eb910c82b350ec33f094779da0f87bff154c232e4ae39c9896a9b89f3ac82d"),
  cran("vctrs", "0.6.5", "43167d2248fd699594044b5c8f1dbb7ed163f2d64761e08ba805b04e7ec8e402"),
  cran("stringr", "1.5.2", "d410ecb4f19c3fd07bb32142d5d0286e2f19f1533ba86243776326a4e73837a3"),
  cran("pillar", "1.11.1", "056ce154238c9b5b8d5dcbcb52e1bc51d33870ce08c8a9ca9496478bd59f4653"),
  cran("tibble", "3.3.0", "7f4c439f11b1aca4a45923d8d76f90fbab4e01acf0ba7ad0c38c3a7f22fee192"),
  cran("jquerylib", "0.1.4", "f0bcc11dcde3a6ff180277e45c24642d3da3c8690900e38f44495efbc9064411"),
  cran("rappdirs", "0.3.3", "49959f65b45b0b189a2792d6c1339bef59674ecae92f8c2ed9f26ff9e488c184"),
  cran("sass", "0.4.10", "4adb4c243f74d811276529e346deaa064bce28dbfbb837208fc85f2c47b79b30"),
  cran("purrr", "1.1.0", "2ad28bff3b09a67fb3b81fb57d31c9903110e0e9e4fb76871245a35fa39c65b4"),
  cran("cachem", "1.1.0", "550839fc2ae5d865db475ba2c1714144f07fa0c052c72135b0e4a70287492e21"),
  cran("memoise", "2.0.1", "f85034ee98c8ca07fb3cd826142c1cd1e1e5747075a94c75a45783bbc4fe2deb"),
  cran("bslib", "0.9.0", "add7a107ff6a3185f68511cfcc45832f018917870eae06a8044f41de84ff0907"),
  cran("fontawesome", "0.5.3", "1b1909d0fad5ec4c658f5c628a195b9bd93d544afa957e68e897224cfb81fb4f"),
  cran("tinytex", "0.57", "320de051936704a9bbf9a641771e372666f7b6ee228b4d05ffe71d1020add916"),
  cran("rmarkdown", "2.30", "4d2ad3d230c1a9ded394dff76cbaf83a66bb8d96493b8d11cd56be78afa5a338"),
  cran("cpp11", "0.5.2", "0e8ac07f9d599b82e7a811f9d084e5125ae787b1ba04e5ba57f79e2642af091b"),
  cran("htmlwidgets", "1.6.4", "7cb08f0b30485dac26f72e4056ec4ed8825d1398e8b9f25ed63db228fe3a0ed0"),
  cran("clipr", "0.8.0", "32c2931992fbec9c31b71de3e27059f1cbb45b4b1f45fd42e0e8dbcec6de3be9"),
  cran("bit", "4.6.0", "48fe21c5d04c7b724d695eeb60074395c0c631a7fb234e2075de92471445de08"),
  cran("hms", "1.1.4", "efc525f797b62b3740d06c6fa8202593ab5aa4fc1edeefb76b6eb9be89e87b94"),
  cran("progress", "1.2.3", "ea2b079b894de85c3ab12088c9c52aec06432245047a961d5b4b8aa6889f9276"),
  cran("Matrix", "1.7-4", "7b131ecb6a21ff09a33691dac7bf8a7bc2eab9fd1dd09ef14856d74346eb4779"),
  cran("data.table", "1.17.8", "17f24496d548914fdac2b8ed00c7272f2e191ee32eb6bb8336f9beb6691330e0"),
  cran("RColorBrewer", "1.1-3", "4f42f5423c45688b39f492c7892d93f37b4541831c8ffb140364d2bd89031ac0"),
  cran("labeling", "0.4.3", "c62f4fc2cc74377d7055903c5f1913b7295f7587456fe468592738a483e264f2"),
  cran("viridisLite", "0.4.2", "893f111d31deccd2cc959bc9db7ba2ce9020a2dd1b9c1c009587e449c4cce1a1"),
  cran("farver", "2.1.2", "528823b95daab4566137711f1c842027a952bea1b2ae6ff098e2ca512b17fe25"),
  cran("scales", "1.4.0", "d55ef5f08c92652d7a95cfa27584024723ab17873f1b2577dd488cb7c883ceee"),
  cran("generics", "0.1.4", "bbe95a097792d38fc3b7e677738af1b95b66ea5e5017e33b8beac6a6088d0801"),
  cran("tidyselect", "1.2.1", "169e97ba0bbfbcdf4a80534322751f87a04370310c40e27f04aac6525d45903c"),
  cran("dplyr", "1.1.4", "cf730414d5d4ab387b4e9890a4b1df9d17a3903488e8da8df1cf2e11e44558cb"),
  cran("tidyr", "1.3.1", "e820c261cb5543f572f49276a7bdc7302aa4215da4bf850b1b939a315353835d"),
  cran("tzdb", "0.5.0", "380d5237dbfa722fddb7d1d9ad8520a2b26331dbbb77d51850ded332fcf347db"),
  cran("bit64", "4.6.0-1", "fbc0ce142fc22c9a9fdcbac930a814dfb648563d4b6a77dff739c23cc81319b7"),
  cran("vroom", "1.6.6", "855b7ef11ba8b41624064d7b0327b4bd6a02024fb9c4801a09d38224a10980de"),
  cran("readr", "2.1.5", "0fa65a5fe0a46cffe221b7696b52adb82dd4d7a692a895484e438e439594e10a"),
  cran("igraph", "2.2.1", "14ab70a615b6cd9b75a67560ed3d36fc4d1ab635765530cd9cf80e39a0c14996"),
  cran("visNetwork", "2.1.4", "483794988dd808424f5457e510e3de212519b690da281f70b14aaf63038963da"),
  cran("DiagrammeR", "1.0.11", "e873e3d6e198232408161661001ddcb04c9a56065bb4703c925e538462f4c4df"),
}

moduleclass = "ai"
