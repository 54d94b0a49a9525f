easyblock = "PythonBundle"
name = "Python-extensions"
version = "1"
toolchain = SYSTEM
exts_list = { { "cryptography", "38.0.3" } }
