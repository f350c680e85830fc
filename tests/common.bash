# Shared by the scripts that set up and run the tests.
# shellcheck disable=SC2034

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Outside the checkout, since the cluster's ordinary user must be able to enter it.
cache=/var/cache/spank-idr-torch-tests
export PATH=$PATH:/usr/sbin:/sbin

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# skip SUITE REASON. Returns, unless this is CI.
skip() {
    [[ ${CI-} != true ]] || die "$1 cannot be skipped in CI: $2"
    echo "ok - $1 # SKIP $2"
}

become_root() {
    ((EUID != 0)) || return 0
    echo "Packages and namespaces need root, so this goes on under sudo."
    exec sudo --preserve-env=CI,JOBS,ROUNDS PATH="$PATH" "$BASH" "$0" "$@"
}

# conda_environment NAME PACKAGE...: makes $cache/NAME from conda-forge, once.
conda_environment() {
    local prefix=$cache/$1
    [[ $(cat "$prefix/packages" 2>/dev/null) != "${*:2}" ]] || return 0
    echo "Installing from conda-forge into $prefix: ${*:2}"
    rm -rf "$prefix"
    (umask 022 && micromamba create -qy -p "$prefix" --override-channels -c conda-forge "${@:2}")
    echo "${*:2}" >"$prefix/packages"
}

frameworks_environment() {
    conda_environment frameworks python=3.12 pytorch-cpu pytorch-lightning accelerate submitit jax \
        ipyparallel apptainer py-spy transformers pip rich loguru hydra-core
    export FRAMEWORKS=$cache/frameworks
}

# These need another Python than the frameworks, or would replace each other's mpirun.
other_environments() {
    for package in openmpi mpich pystack ray-default; do conda_environment $package $package; done
    conda_environment tools uv conda
    # The library alone loads without a GPU, and without CUDA's gigabytes.
    conda_environment nccl --no-deps nccl
}
