# The cluster's helpers, with conda-forge's Python and the programs at hand.
# shellcheck disable=SC2154
load ../cluster/helpers

PATH=$FRAMEWORKS/bin:$PATH
unset USE_LIBUV

populate() { cp "$HERE"/../frameworks/*.py "$HERE"/{train,heartbeat}.py .; }

assert_results() {
    assert_success
    assert_equal "$(sed -n 's/^result //p' <<<"$output" | sort)" "$(printf '%s\n' "$@")"
}

# A recipe is a correct launch, so it gets no notice.
assert_results_and_silence() { assert_results "$@" && assert_silent; }

from_guide() { from_docs guide.md "$1"; }

# Every rank of one world of this size got the sum of rank + 1.
assert_world_of() {
    mapfile -t expected < <(seq -f "%g/$1 $(($1 * ($1 + 1) / 2))" 0 $(($1 - 1)))
    assert_results_and_silence "${expected[@]}"
}

# ./image, for Apptainer, has this machine's own programs.
make_image() {
    mkdir -p image/{usr,etc,tmp,proc,sys,dev,var/tmp} "image$FRAMEWORKS"
    cp -P /bin /lib /lib64 image/ 2>/dev/null || true
    touch image/etc/{passwd,group,hosts,resolv.conf}
    export APPTAINER_BIND=/usr,$FRAMEWORKS APPTAINERENV_PREPEND_PATH=$FRAMEWORKS/bin
}
