easyblock = "PerlBundle"
name = "Perl-extensions"
version = "1"
toolchain = SYSTEM
exts_list = { { "Term::ReadLine::Gnu", "1.46", { runtest = false } } }
