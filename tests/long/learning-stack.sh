#!/bin/bash
# Builds the real extensions of the MXNet and TensorFlow recipes, on the shipped Python, NumPy and R.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/stack/lib.sh
source "$REPO/tests/stack/lib.sh"

PARTS=(mxnet tensorflow)

# Debian takes a library out of fs and sass, serves no readr, and has a scales that needs one more package.
# The rest of these depend on those.
UNAVAILABLE='fs sass readr scales bslib rmarkdown htmlwidgets visNetwork DiagrammeR'

# debian_r_package NAME: prints the path of the newest version that Debian has.
debian_r_package() {
    case $1 in
        Matrix) debian_source rmatrix ;;
        RColorBrewer) debian_source rcolorbrewer ;;
        *) debian_source "r-cran-${1,,}" ;;
    esac
}

# Prints Lua that has the recipe's R packages come from Debian.
r_packages_from_debian() {
    local name tarball
    echo 'local kept, debian = {}, {'
    for name in $(sed -nE 's/^  cran\("([^"]+)".*/\1/p' "$REPO"/easyconfigs/m/MXNet/*.lua | xargs); do
        [[ " $UNAVAILABLE " != *" $name "* ]] || continue
        tarball=$(debian_r_package "$name")
        supply MXNet "${tarball##*/}" "$tarball"
        echo "  ['$name'] = { '${tarball##*/}', '$(sha256sum <"$tarball" | cut -c-64)' },"
    done
    echo '}
for _, extension in ipairs(exts_list) do
  local found, options = debian[extension[1]], extension[3]
  if found then
    extension[2], options.source_tmpl, options.checksums = found[1]:match("_([%d.-]*%d)"), found[1], { found[2] }
  end
  kept[#kept + 1] = (found or options.easyblock == "PythonPackage") and extension or nil
end
exts_list = kept'
}

mxnet_stand_in() {
    local stand_in=$REPO/tests/stack/stand-ins/mxnet
    cp -R "$stand_in/main" mxnet
    cp -R "$stand_in/submodules" mxnet/3rdparty
    mv mxnet/3rdparty/{oneDNN,mkldnn}
    ln -s ../3rdparty/{dmlc-core/include/dmlc,dlpack/include/dlpack,tvm/nnvm/include/nnvm} mxnet/include
}

# With the stand-in for MXNet itself.
check_mxnet() {
    build_numpy
    build_r
    local packages
    packages=$(r_packages_from_debian)
    rm -f "$CACHE/repacked/mxnet.tar"
    substitute MXNet-1.9.1-gfbf-system "$(repack mxnet.tar mxnet_stand_in)" "$packages"
    stack_ebb --arch=nehalem --fetch MXNet-1.9.1-gfbf-system
    build nehalem MXNet-1.9.1-gfbf-system
    with_module nehalem MXNet "python -c 'import mxnet, graphviz, requests'
        Rscript -e 'library(mxnet); stopifnot(igraph::ecount(igraph::make_ring(5)) == 5, stringr::str_length(\"ebb\") == 3)'"
}

# Without TensorFlow itself. Its makers' wheel then shows that the rest is all that it needs.
check_tensorflow() {
    need_packages git patchelf python3-pip unzip
    build_numpy
    build_hdf5
    vary TensorFlow-2.18.1-gfbf-system "$UNOPTIMISED" 'table.remove(builddependencies, 1)' 'table.remove(exts_list)' \
        'exts_list[#exts_list][3].modulename = false'
    stack_ebb --arch=nehalem --fetch TensorFlow-2.18.1-gfbf-system
    build nehalem TensorFlow-2.18.1-gfbf-system

    /usr/bin/python3 -m pip install -q --no-deps --no-compile --target "$SCRATCH/wheel" tensorflow-cpu==2.18.1
    sed -E -i '/^Requires-Dist: (libclang|tensorflow-io-gcs-filesystem)/d' "$SCRATCH"/wheel/*.dist-info/METADATA
    cat >"$SCRATCH/train.py" <<'EOF'
import keras, numpy
x = numpy.linspace(0, 1, 64)[:, None]
model = keras.Sequential([keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.5), "mse")
model.fit(x, 3 * x + 1, epochs=100, verbose=0)
model.save("line.h5")
assert abs(keras.models.load_model("line.h5", compile=False).predict(x)[-1, 0] - 4) < 0.01
EOF
    # shellcheck disable=SC2016 # for the inner shell
    with_module nehalem TensorFlow 'export PYTHONPATH=$PWD/wheel:${PYTHONPATH:-}; pip check; python train.py'
}

run_parts "$@"
