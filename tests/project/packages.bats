# The builds, the rpm and the cluster script. These run outside any cluster.
# shellcheck disable=SC2016,SC2154

setup_file() {
    TOP=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
    WORK=$(mktemp -d)
    export TOP WORK PREFIX=$WORK/prefix MAKEFLAGS=-j2
    git -c safe.directory='*' clone -q "$TOP" "$WORK/clone"
    cd "$WORK/clone" || return
    autoreconf -i
    ./configure --prefix="$PREFIX" --with-slurm=/usr CFLAGS=-O0 >configure.out
    make install dist
    # Faster, where only the packaging is under test.
    echo '%optflags -O0' >"$WORK/.rpmmacros"
}

teardown_file() {
    chmod -R u+w "$WORK"
    rm -rf "$WORK"
}

setup() {
    # "make check" starts a bats of its own, which must not be this one's inner script.
    PATH=${PATH#"$BATS_LIBEXEC":}
    cd "$WORK/clone" || return
}

@test "a git clone builds, installs under the prefix, and leaves git clean" {
    grep -q 'Slurm version: *2[0-9]\.[0-9][0-9]\.' configure.out
    grep -q 'Slurm header: */usr/include/slurm/spank.h' configure.out
    readelf -d "$PREFIX/lib/slurm/spank_idr_torch.so" | grep -q 'NOW NODELETE'
    grep -qx "optional $PREFIX/lib/slurm/spank_idr_torch.so" "$PREFIX/share/idr-torch/idr-torch.conf"
    [[ $(git status --porcelain) == "?? configure.out" ]]
}

@test "make distcheck: the tarball builds, passes, installs only under its prefix, and uninstalls" {
    CK_RUN_SUITE=settings VERBOSE=1 make -s distcheck DISTCHECK_CONFIGURE_FLAGS="-q CFLAGS=-O0"
}

@test "configure names what is missing, and takes a plugin folder or no Slurm" {
    unpack
    run ./configure -C --with-slurm=/nowhere
    [[ $status != 0 && $output == *"/nowhere has no include/slurm/spank.h"*libslurm-dev* ]]
    run ./configure --cache-file=/dev/null ac_cv_header_slurm_spank_h=no
    [[ $status != 0 && $output == *"install libslurm-dev"*slurm-devel* ]]
    ./configure -C --with-plugindir=/opt/plugins | grep -q 'plugin folder: */opt/plugins$'
    ./configure -C --without-slurm | grep -q 'the plugin is not built'
}

# other_slurm NUMBER: a prefix whose headers claim that release.
other_slurm() {
    mkdir -p "$WORK/slurm/include"
    cp -r /usr/include/slurm "$WORK/slurm/include/"
    sed -i "s/\(define SLURM_VERSION_NUMBER\).*/\1 $1/" "$WORK"/slurm/include/slurm/slurm_version.h
}

# Unpacks the tarball into a folder of this test's own, and goes there.
unpack() {
    tar -C "$BATS_TEST_TMPDIR" -xzf spank-idr-torch-*.tar.gz
    cd "$BATS_TEST_TMPDIR"/spank-idr-torch-*/ || return
}

@test "RHEL 8's compiler and glibc build it without a warning" {
    [[ -n ${RHEL8-} ]] || skip "micromamba is not installed"
    other_slurm 0x160508
    unpack
    # That toolchain sees nothing of this system, so it gets cJSON alone.
    mkdir json
    cp -r /usr/include/cjson /usr/lib/*/libcjson.so* json
    ./configure CC="$RHEL8/bin/x86_64-conda-linux-gnu-gcc" --with-slurm="$WORK/slurm" --enable-werror \
        CPPFLAGS="-I$PWD/json" LDFLAGS="-L$PWD/json -Wl,--allow-shlib-undefined"
    make
    grep -q 'gcc version 8\.' config.log
    newest=$(readelf -V spank_idr_torch.so idr-torch | grep -o 'GLIBC_2\.[0-9]*' | sort -V | tail -n 1)
    ((${newest#*.} <= 28))
}

@test "--prefix=/usr puts site profiles under /etc, and still reads those in /usr/etc" {
    unpack
    ./configure --prefix=/usr --without-slurm CFLAGS=-O0
    make idr-torch
    ./idr-torch profiles | grep -x '  site     /etc/idr-torch/profiles'
    mkdir -p layer/etc/idr-torch/profiles
    echo 'A = kept' >layer/etc/idr-torch/profiles/old.profile
    unshare --mount sh -ec 'mount -t overlay -o "lowerdir=$PWD/layer:/usr" none /usr
        ./idr-torch run profile=old -- printenv A' | grep -x kept
}

@test "make rpm keeps --with-slurm" {
    other_slurm 0x170b01
    unpack
    ./configure --with-slurm="$WORK/slurm"
    HOME=$WORK make rpm
    rpm -qp --requires spank-idr-torch-[0-9]*.slurm23.11.*.rpm | grep -x "slurm < 23.12"
    rpm2archive - <"$(echo spank-idr-torch-[0-9]*.rpm)" | tar -xz
    [[ $(usr/bin/idr-torch doctor --load "$PWD"/usr/lib*/slurm/*.so) == $((0x170b)) ]]
}

@test "rpmbuild -ta on the tarball: its files and requirements" {
    HOME=$WORK rpmbuild -ta --nodeps spank-idr-torch-*.tar.gz
    rpm=$(echo "$WORK"/rpmbuild/RPMS/*/spank-idr-torch-[0-9]*.rpm)
    release=$(sed -n 's/^SLURM_RELEASE = //p' Makefile)
    rpm -qp --requires "$rpm" >requires.log
    grep -qx "slurm >= $release" requires.log
    grep -qx "slurm < ${release%.*}.$(printf %02d $((10#${release#*.} + 1)))" requires.log
    files=$(rpm -qpl "$rpm")
    for file in /slurm/spank_idr_torch.so /usr/bin/idr-torch /idr-torch/idr-torch.conf jax.profile \
        /python/idr_torch/__init__.py /completions/idr-torch /man8/spank_idr_torch.8; do
        [[ $files == *$file* ]]
    done
    [[ $files != */etc/slurm* && -z $(rpm -qp --scripts "$rpm") ]]
}

await() {
    for _ in {1..600}; do
        ! "$@" || return 0
        sleep 0.1
    done
    return 1
}

@test "the cluster passes on its command's status, and leaves nothing when interrupted" {
    run "$TOP/tests/cluster/cluster" srun sh -c 'exit 7'
    ((status == 7))
    for signal in INT TERM KILL; do
        env --default-signal "$TOP/tests/cluster/cluster" \
            srun -N2 sh -c 'readlink /proc/self/ns/pid; exec sleep 600' >"$signal.log" 3>&- &
        await grep -q pid: "$signal.log"
        namespace=$(head -n 1 "$signal.log" | tr -dc 0-9)
        is_empty() { [[ $(ps -eo pidns,stat) != *"$namespace "[^Z]* ]]; }
        run is_empty
        ((status != 0))
        kill -$signal $!
        await is_empty
    done
    [[ ! -e /run/cluster ]]
}
