#!/bin/bash
# Builds a real project and a stand-in for TensorFlow with real Bazel: offline, for two targets, and through caches.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"

# The Bazel is conda-forge's of the shipped recipe's version, or of the version given. `debian` takes Debian's.
VERSION=${1:-$(sed -n 's/^version = "\(.*\)"/\1/p' "$REPO"/easyconfigs/b/Bazel/*.lua)}
[ "$VERSION" != debian ] || VERSION=

if [ -z "${INSIDE:-}" ]; then
    need_packages g++ lmod iproute2 python3-numpy python3-pip
    if [ -n "$VERSION" ]; then need_conda "bazel=$VERSION" "bazel-$VERSION"; else need_packages bazel-bootstrap; fi
    need_ebb
    REAL_PROJECT=$(debian_source double-conversion=3.2.1-1)
    export REAL_PROJECT
    INSIDE=1 no_network "$0" "$@"
    exit
fi

need_scratch
cd "$SCRATCH"
PORT=8710
STAND_INS=$REPO/tests/stack/stand-ins
mkdir recipes served

tar -C "$STAND_INS/kernels" -cf served/kernels.tar multiply.cc
echo 2.18.1 >served/version.txt
cp -R "$STAND_INS/tensorflow" .
sed -i "s|@SERVER@|http://127.0.0.1:$PORT|; s|@SHA256@|$(sha256sum <served/kernels.tar | cut -c-64)|" tensorflow/WORKSPACE
tar -czf recipes/tensorflow.tar.gz tensorflow

# recipe NAME VERSION TOOLCHAIN, with the rest on standard input.
recipe() {
    local suffix=-GCC-system toolchain='{ name = "GCC", version = "system" }'
    [ "$3" != SYSTEM ] || suffix='' toolchain=SYSTEM
    printf 'name = "%s"\nversion = "%s"\nhomepage = "https://example.org"\ndescription = "A stand-in"\ntoolchain = %s\n%s\n' \
        "$1" "$2" "$toolchain" "$(cat)" >"recipes/$1-$2$suffix.lua"
}

BAZEL=
if [ -n "$VERSION" ]; then
    # conda-forge's Bazel has no Java inside, and only the unpacked copy of its helpers finds their libraries.
    CONDA=$CACHE/bazel-$VERSION
    UNPACKED=$(echo "$CONDA"/share/bazel/install/*)
    # Bazel takes any earlier date for a sign of tampering.
    find "$UNPACKED" -type f -exec touch -d '+10 years' {} +
    cat >recipes/bazel <<EOF
#!/bin/sh
[ "\$1" = --version ] || set -- --install_base="$UNPACKED" "\$@"
JAVA_HOME="$CONDA/lib/jvm" exec "$CONDA/bin/bazel-real" "\$@"
EOF
    BAZEL="{ 'Bazel', '$VERSION', '', SYSTEM }"
    recipe Bazel "$VERSION" SYSTEM <<'EOF'
easyblock = "Binary"
sources = { "bazel" }
sanity_check_paths = { files = { "bazel" }, dirs = {} }
EOF
fi
recipe protobuf 28 GCC <<'EOF'
easyblock = "Binary"
install_cmd = "mkdir %(installdir)s/include && echo '#error not the bundled one' >%(installdir)s/include/protobuf_stand_in.h"
sanity_check_paths = { files = { "include/protobuf_stand_in.h" }, dirs = {} }
EOF
recipe snappy 7 GCC <<'EOF'
easyblock = "Binary"
dependencies = { { "protobuf", "28" } }
install_cmds = {
  "mkdir %(installdir)s/include %(installdir)s/lib",
  [[echo 'extern "C" int snappy_version();' >%(installdir)s/include/snappy_stand_in.h]],
  "echo 'int snappy_version(void) { return 7; }' | gcc -x c - -shared -fPIC -o %(installdir)s/lib/libsnappy_stand_in.so",
}
sanity_check_paths = { files = { "lib/libsnappy_stand_in.so" }, dirs = {} }
EOF
echo 'import tensorflow; print("the test script saw snappy", tensorflow.LIBRARY.TF_SnappyVersion())' >recipes/try.py
recipe TensorFlow 2.18.1 GCC <<EOF
easyblock = "PythonBundle"
builddependencies = { $BAZEL }
dependencies = { { "snappy", "7" } }
resources = { memory = "3G" }
exts_list = { { name, version, { source_tmpl = "tensorflow.tar.gz", source_urls = {}, test_script = "try.py" } } }
EOF
recipe describe 1 GCC <<EOF
easyblock = "Bazel"
sources = { "tensorflow.tar.gz" }
builddependencies = { $BAZEL }
bazel_targets = { "//tensorflow:describe" }
files_to_copy = { { { "bazel-bin/tensorflow/describe" }, "bin" } }
sanity_check_paths = { files = { "bin/describe" }, dirs = {} }
EOF

# A real project. Its rules for C++ would be downloaded, so the stand-in's serve.
ln -s "$REAL_PROJECT" recipes/double-conversion.tar.gz
recipe double-conversion 3.2.1 GCC <<EOF
easyblock = "Bazel"
sources = { "double-conversion.tar.gz" }
builddependencies = { $BAZEL }
local rules = "$STAND_INS/tensorflow/third_party/rules"
buildopts = ("--override_repository=rules_cc=%s --override_repository=rules_java=%s"):format(rules, rules)
bazel_targets = { "//:double-conversion" }
test_targets = { "//:cctest" }
files_to_copy = {
  { { "bazel-bin/libdouble-conversion.a" }, "lib" }, { { "double-conversion/*.h" }, "include/double-conversion" },
}
sanity_check_paths = { files = { "lib/libdouble-conversion.a", "include/double-conversion/strtod.h" }, dirs = {} }
EOF

/usr/bin/python3 "$REPO/tests/stack/file_server.py" served $PORT 2>server.log &
SERVER=$!
# shellcheck disable=SC2064 # the id is known now
trap "kill $SERVER; echo 'kept $SCRATCH' >&2" EXIT

ebb() {
    # Builders have PATHs of their own, which must not keep them from sharing a cache.
    PATH=/usr/bin:/bin:/builder-$RANDOM HOME=$SCRATCH \
        "$EBB" --prefix="$SCRATCH/prefix" --robot-paths="$SCRATCH/recipes" --robot "$@"
}

# expect_log TARGET NAME TEXT
expect_log() {
    grep -rhF -m1 -e "$3" "prefix/$1/software/$2"/*/easybuild || fail "the log of $2 for $1 lacks: $3"
}

TENSORFLOW=TensorFlow-2.18.1-GCC-system
REMOTE=--easyblock-setting=bazel.remote_cache=http://127.0.0.1:$PORT/cache
DISK=--easyblock-setting=bazel.disk_cache=$SCRATCH/disk-cache
READ_ONLY=--easyblock-setting=bazel.cache_read_only=true

echo "== fetch, then take the downloads off the server"
ebb --arch=nehalem,haswell ${VERSION:+"Bazel-$VERSION"} snappy-7-GCC-system
ebb --arch=nehalem,haswell --fetch $TENSORFLOW describe-1-GCC-system
rm served/kernels.tar served/version.txt

echo "== a first build fills the cache, and a rebuild compiles nothing"
ebb --arch=haswell --offline "$REMOTE" $TENSORFLOW
expect_log haswell TensorFlow "cache had 0 of 4 actions"
expect_log haswell TensorFlow "--jobs=1"
expect_log haswell TensorFlow "the test script saw snappy 7"
ebb --arch=haswell --offline --rebuild "$REMOTE" $TENSORFLOW
expect_log haswell TensorFlow "cache had 4 of 4 actions (100%)"

echo "== the other target gets none of it, and adds nothing to a read-only cache"
find served/cache -type f | sort >before
ebb --arch=nehalem --offline "$REMOTE" $READ_ONLY $TENSORFLOW
expect_log nehalem TensorFlow "cache had 0 of 4 actions"
find served/cache -type f | sort | cmp - before
for expected in nehalem:0 haswell:1; do
    in_clean_shell "$SCRATCH/prefix/${expected%:*}/modules/all" "module load TensorFlow
        python3 -c 'import tensorflow; assert tensorflow.LIBRARY.TF_UsesAvx2() == ${expected#*:}'"
done

echo "== the generic easyblock, with a disk cache"
ebb --arch=haswell --offline "$DISK" describe-1-GCC-system
find disk-cache -type f | sort >before
ebb --arch=haswell --offline --rebuild "$DISK" $READ_ONLY describe-1-GCC-system
expect_log haswell describe "cache had 2 of 2 actions"
ebb --arch=nehalem --offline "$DISK" $READ_ONLY describe-1-GCC-system
expect_log nehalem describe "cache had 0 of 2 actions"
find disk-cache -type f | sort | cmp - before
prefix/haswell/software/describe/1-GCC-system/bin/describe | grep -x "with AVX2"
prefix/nehalem/software/describe/1-GCC-system/bin/describe | grep -x "without AVX2"

echo "== a real project, and a program on it"
ebb --arch=nehalem --offline double-conversion-3.2.1-GCC-system
expect_log nehalem double-conversion "1 test passes"
cat >shortest.cc <<'EOF'
#include <cstdio>
#include <double-conversion/double-conversion.h>
int main() {
    char text[32];
    double_conversion::StringBuilder builder(text, sizeof text);
    double_conversion::DoubleToStringConverter::EcmaScriptConverter().ToShortest(0.1 + 0.2, &builder);
    puts(builder.Finalize());
}
EOF
in_clean_shell "$SCRATCH/prefix/nehalem/modules/all" "module load double-conversion
    g++ shortest.cc -o shortest -ldouble-conversion && ./shortest | grep -x 0.30000000000000004"

kill $SERVER
trap - EXIT
rm -rf "$SCRATCH"
