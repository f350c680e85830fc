# The README and the deb on a Debian 13 that has Slurm and nothing else, in this order.
# tests/chroot runs this, since it changes the system.

CLONE=/home/admin/spank_idr_torch

setup() {
    [[ -e /etc/spank-idr-torch-chroot ]]
    cd $CLONE || return
}

# follow FILE TEXT: runs, as a user with sudo, the page's first commands after that text.
follow() {
    sed -n "/$2/,\$p" "$1" | awk '/^```$/ { exit } found; /^```sh/ { found = 1 }' >/tmp/commands
    [[ -s /tmp/commands ]]
    su - admin -c "cd $CLONE && MAKEFLAGS=-j2 bash -e /tmp/commands"
}

# On the test cluster, but with the system's own plugstack.conf.
on_cluster() {
    tests/cluster/cluster --stage none --conf PlugStackConfig=/etc/slurm/plugstack.conf "$@"
}

assert_trains() {
    on_cluster sh -ec "$(sed -n '/^idr-torch doctor$/,/^srun/p' docs/admin.md)"
    output=$(on_cluster srun -K -N2 -n3 --idr-torch python3 /run/cluster/tests/cluster/allreduce.py)
    [[ $output == $'6\n6\n6' ]]
}

@test "an admin installs from a git clone, as the README says" {
    cp /etc/slurm/plugstack.conf /tmp/plugstack.conf
    run follow README.md '^\*\*Install'
    echo "$output"
    [[ $status == 0 && $output == *"is built for this Slurm, 24.11"*": 0 errors"* ]]
}

@test "the demo sets itself up and trains" {
    run follow README.md '^\*\*Try'
    echo "$output"
    [[ $status == 0 && $output == *"Installing with apt:"*python3-torch* ]]
    [[ $output == *"step 20: loss 0.00"*"over 6 ranks"* && $output != *idr-torch:* ]]
}

@test "a user trains with that installation" {
    assert_trains
    make uninstall
    cp /tmp/plugstack.conf /etc/slurm/plugstack.conf
}

@test "a user without the plugin builds the command, as the README says" {
    # The block's srun needs a cluster, and gets one below.
    sed '/^srun/d' README.md >/tmp/README.md
    follow /tmp/README.md '^## Without the plugin'
    chmod 755 /home/admin /home/admin/.local
    line=$(grep '^srun.*idr-torch run' README.md)
    run on_cluster env HOME=/home/admin sh -c "cp /run/cluster/tests/cluster/train.py . && $line"
    [[ $status == 0 && $output == *"over 2 ranks"* ]]
}

@test "make deb keeps --with-slurm" {
    tests/setup deb
    mkdir -p /opt/slurm/include
    cp -r /usr/include/slurm /opt/slurm/include/
    sed -i 's/\(define SLURM_VERSION_NUMBER\).*/\1 0x170b01/' /opt/slurm/include/slurm/slurm_version.h
    su - admin -c "cd $CLONE && ./configure --with-slurm=/opt/slurm && DEB_BUILD_OPTIONS=noopt make deb"
    [[ $(dpkg-deb -f spank-idr-torch_*+slurm23.11_*.deb Depends) == *"(>= 23.11)"* ]]
    dpkg-deb -x spank-idr-torch_*.deb /tmp/unpacked
    rm spank-idr-torch*.deb
    [[ $(/tmp/unpacked/usr/bin/idr-torch doctor --load /tmp/unpacked/usr/lib/*/slurm-wlm/*.so) == $((0x170b)) ]]
}

@test "make deb is clean under lintian, and tied to this Slurm release" {
    su - admin -c "cd $CLONE && ./configure && make deb"
    lintian --fail-on error,warning spank-idr-torch_*.deb
    [[ $(dpkg-deb -f spank-idr-torch_*.deb Depends) == *"(>= 24.11) | slurm-smd"*"(<< 24.12)"* ]]
}

@test "the deb enables nothing, trains once linked in, and goes away" {
    cp spank-idr-torch_*.deb /tmp/package.deb
    (cd /tmp && apt-get install -y ./package.deb)
    run on_cluster srun --idr-torch true
    [[ $output == *"unrecognized option"* ]]
    follow docs/admin.md '^## Roll out'
    assert_trains
    on_cluster srun --idr-torch=profile=idr_torch python3 -c 'import idr_torch; assert idr_torch.size == 1'
    rm /etc/slurm/plugstack.conf.d/idr-torch.conf
    apt-get purge -y spank-idr-torch
    [[ ! -e /usr/share/idr-torch && ! -e /usr/bin/idr-torch ]]
    on_cluster srun true
}
