#!/usr/bin/env bash
# make.sh EBB: writes site.tar.xz with the ebb of commit dec3a86. It needs root, strace and the packages of the tests.
# The archive is frozen: this script says how it came about, and no test runs it.
#
# The site lies at /var/local, because stored files name their own paths:
#   prefix/       a tree for --arch=x86_64, with its sources, history and batch jobs
#   cache/        that tree's installs, signed for site.pub
#   uncommitted/  trees without --arch, in which a rebuild of note/1 from "old" to "new" was killed: before its commit,
#   moved-aside/    before its commit with --swap=move-aside,
#   committed/      and after its commit
#   unfinished/   a tree in which the second of two extensions failed
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
if [ $$ != 1 ]; then
    exec unshare --mount --net --uts --pid --kill-child --mount-proc env -i PATH=/var/local/bin:/usr/bin:/usr/sbin \
        HOME=/tmp USER=builder LANG=C.UTF-8 "$here/make.sh" "$(realpath "$1")"
fi
hostname localhost
umask 022
mount -t tmpfs -o mode=755 tmpfs /var/local
cd /var/local
mkdir bin recipes easyblocks upstream
cp "$1" bin/ebb
export EBB_PREFIX=$PWD/prefix EBB_ROBOT_PATHS=$PWD/recipes EBB_INCLUDE_EASYBLOCKS=$PWD/easyblocks

# The cache's keys hold the first line of `gcc --version`, which changes with each of Debian's updates.
cat >bin/gcc <<'END'
#!/bin/sh
[ "$*" = --version ] || exec /usr/bin/gcc "$@"
/usr/bin/gcc --version | sed '1s/.*/gcc (Debian) 12.2.0/'
END
chmod +x bin/gcc

# put FILE: writes standard input to a file below upstream/.
put() {
    mkdir -p "upstream/$(dirname "$1")"
    install -m 755 /dev/stdin "upstream/$1"
}

# pack FOLDER: makes upstream/FOLDER.tar.gz and prints its checksum.
pack() {
    tar -C upstream -czf "upstream/$1.tar.gz" "$1"
    sha256sum "upstream/$1.tar.gz" | cut -d ' ' -f 1
}

# recipe NAME VERSION [SUFFIX]: writes a Lua recipe that ends in standard input.
recipe() {
    printf 'name = "%s"\nversion = "%s"\nhomepage = "https://example.org"\ndescription = "A fixture"\n%s\n' \
        "$1" "$2" "$(cat)" >"recipes/$1-$2${3:-}.lua"
}

# A hidden module, from git.
put words.git/share/word <<<'hello'
put words.git/README <<<'One word'
git -C upstream/words.git init -q -b main
git -C upstream/words.git add .
git -C upstream/words.git -c user.name=test -c user.email=test@example.org commit -qm 'Add the word'
git -C upstream/words.git tag v1.0
recipe words 1.0 <<'END'
easyblock = "Tarball"
toolchain = SYSTEM
hidden = true
sources = { { filename = "words-1.0.tar.xz", git_config = { url = "file:///var/local/upstream", repo_name = "words", tag = "v1.0" } } }
sanity_check_paths = { files = { "share/word" }, dirs = {} }
END

# A patched library in EasyBuild's syntax, from a download with a checksum. Each build of it leaves another stamp.
put greet-1.0/greet.c <<<'const char *greeting(void) { return "unpatched"; }'
put greet-1.0/configure <<'END'
#!/bin/sh
printf 'all:\n\t$(CC) $(CFLAGS) -shared -o libgreet.so greet.c\ninstall:\n\tinstall -Dt %s/lib libgreet.so\n' "${1#*=}" >Makefile
END
cat >recipes/greet-1.0_word.patch <<'END'
--- a/greet.c
+++ b/greet.c
@@ -1 +1 @@
-const char *greeting(void) { return "unpatched"; }
+const char *greeting(void) { return "patched"; }
END
cat >recipes/greet-1.0-GCC-system.eb <<END
easyblock = 'ConfigureMake'
name = 'greet'
version = '1.0'
homepage = 'https://example.org'
description = 'A fixture'
toolchain = {'name': 'GCC', 'version': 'system'}
toolchainopts = {'pic': True}
source_urls = ['http://127.0.0.1:8000']
sources = [SOURCE_TAR_GZ]
patches = ['greet-1.0_word.patch']
checksums = ['$(pack greet-1.0)']
hiddendependencies = [('words', '1.0', '', SYSTEM)]
dependencies = hiddendependencies
postinstallcmds = ['date +%s%N > %(installdir)s/stamp']
sanity_check_paths = {'files': ['lib/libgreet.so'], 'dirs': []}
modextravars = {'GREET_STYLE': 'plain'}
moduleclass = 'lib'
END

# A stand-in for software that has an easyblock of its own.
put bzip2-0.1.0/Makefile-libbz2_so <<<$'all:\n\t$(CC) -shared -o libbz2.so.0.1.0 -x c /dev/null'
put bzip2-0.1.0/copy <<<$'#!/bin/sh\nexec cat'
put bzip2-0.1.0/Makefile <<'END'
all:
install:
	for name in bunzip2 bzcat bzdiff bzgrep bzip2 bzip2recover bzmore; do install -D copy $(PREFIX)/bin/$$name; done
	install -D -m 644 copy $(PREFIX)/include/bzlib.h
	mkdir -p $(PREFIX)/lib && ar rc $(PREFIX)/lib/libbz2.a copy
END
recipe bzip2 0.1.0 -GCC-system <<END
toolchain = { name = "GCC", version = "system" }
source_urls = { "http://127.0.0.1:8000" }
sources = { SOURCE_TAR_GZ }
checksums = { "$(pack bzip2-0.1.0)" }
END

# A site's own easyblock, for a source that lies beside its recipe.
cat >easyblocks/Note.lua <<'END'
-- Writes a word into a file that is named after the package.
return {
  doc = "Leaves a note",
  parameters = { word = { type = "string", default = "note", doc = "What the note says", own = true } },
  steps = {
    install = function(ctx)
      ctx:sh(("cd %s; echo %s > %s; test ! -e /var/local/fail-%s"):format(ctx.installdir, ctx.params.word, ctx.name, ctx.name))
      ctx:sh("if [ -e /var/local/hold ]; then touch $HOME/held; sleep 1000; fi")
    end,
  },
  sanity = function(ctx) return { files = { ctx.name }, dirs = {} } end,
  import_check = function(ctx) return { "test", "-s", ctx.installdir .. "/" .. ctx.name } end,
}
END
echo data >recipes/data.txt
recipe maker 1 <<<'easyblock = "Note"; toolchain = SYSTEM; sources = { "data.txt" }'

# A program with run and build dependencies and an extension, from downloads without a checksum; and an alias of it.
put app-2.1/app.c <<<$'#include <stdio.h>\nconst char *greeting(void);\nint main(void) { puts(greeting()); }'
put app-2.1/Makefile <<<$'app:\n\t$(CC) $(CFLAGS) -o app app.c $(LDFLAGS) -lgreet'
put extra-0.3/extra.py <<<'WORD = "extension"'
put extra-0.3/setup.py <<<'import setuptools; setuptools.setup(name="extra", version="0.3", py_modules=["extra"])'
pack app-2.1 && pack extra-0.3
recipe app 2.1 -GCC-system <<'END'
easyblock = "MakeCp"
toolchain = { name = "GCC", version = "system" }
source_urls = { "http://127.0.0.1:8000" }
sources = { SOURCE_TAR_GZ }
builddependencies = { { "maker", "1", "", SYSTEM } }
dependencies = { { "greet", "1.0" }, { "bzip2", "0.1.0" } }
files_to_copy = { { { "app" }, "bin" } }
exts_defaultclass = "PythonPackage"
exts_list = { { "extra", "0.3", { source_urls = { "http://127.0.0.1:8000" } } } }
modextrapaths = { PYTHONPATH = "lib/python3.11/site-packages" }
sanity_check_paths = { files = { "bin/app" }, dirs = {} }
sanity_check_commands = { "app" }
moduleclass = "tools"
END
recipe app 2 <<'END'
easyblock = "ModuleRC"
toolchain = SYSTEM
dependencies = { { "app", "2.1", "", { "GCC", "system" } } }
END

exec 3> >(exec "$here/../../schedule/slurm.sh" /var/local/slurm >slurm.out)
export SLURM_CONF=$PWD/slurm/slurm.conf
until grep -qs ready slurm.out; do kill -0 $! && sleep 0.2 || exit; done
python3 -m http.server --bind 127.0.0.1 --directory upstream 8000 2>/dev/null &
until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.2; done

ebb --generate-key=site
push=(--arch=x86_64 --binary-cache="$PWD/cache" --push --signing-key=site.key)
ebb app-2 --robot "${push[@]}"
ebb maker-1 --try-software-version=1.5 "${push[@]}"

# Batch jobs that were built, failed, cancelled and left in the queue. The last one's script is kept.
job=(--job --arch=x86_64 --job-constraint=x86_64:nehalem --job-output-dir="$PWD/job-output")
for name in built failed cancelled queued; do recipe $name 1 <<<'easyblock = "Note"; toolchain = SYSTEM'; done
touch fail-failed
ebb built-1 "${job[@]}" --job-wait
ebb failed-1 "${job[@]}" --job-wait || [ $? = 18 ]
ebb cancelled-1 queued-1 "${job[@]}" --job-option=--hold
ebb --job-cancel cancelled/1
scontrol write batch_script "$(squeue -h -n queued-1-x86_64 -o %i)" queued.sh

generic=--optarch=GENERIC
recipe note 1 <<<'easyblock = "Note"; toolchain = SYSTEM; word = "old"; modextravars = { WORD = word }'
for tree in uncommitted moved-aside committed; do ebb note-1 $generic --prefix="$PWD/$tree"; done
sed -i 's/"old"/"new"/' recipes/note-1.lua
# The first exchange of folders follows the commit.
strace -f -o /dev/null -e trace=renameat2 -e inject=renameat2:signal=KILL \
    ebb note-1 $generic --rebuild --prefix="$PWD/committed" || true
touch hold
for tree in uncommitted:auto moved-aside:move-aside; do
    # The end of its first process ends all of a namespace at once.
    # shellcheck disable=SC2016 # for the inner shell
    unshare --pid --fork --mount-proc bash -c 'ebb "${@:2}" & until [ -e "$1"/build/*/home/held ]; do sleep 0.1; done' - \
        "${tree%:*}" note-1 $generic --rebuild --prefix="$PWD/${tree%:*}" --swap="${tree#*:}"
done
rm hold
grep -q '"receipt"' committed/software/.ebb/journals/note@1.json
grep -q '"commit": null' {uncommitted,moved-aside}/software/.ebb/journals/note@1.json

recipe parts 1 <<'END'
easyblock = "Note"
toolchain = SYSTEM
exts_defaultclass = "Note"
exts_default_options = { sources = { "data.txt" } }
exts_list = { { "first", "1" }, { "second", "1" } }
END
touch fail-second
ebb parts-1 $generic --prefix="$PWD/unfinished" || [ $? = 19 ]
test -e unfinished/software/parts/.1.ebb-unfinished~/easybuild/ebb-progress.json

tar --sort=name --numeric-owner -cJf "$here/site.tar.xz" bin/gcc recipes easyblocks site.pub cache prefix job-output \
    queued.sh uncommitted moved-aside committed unfinished
