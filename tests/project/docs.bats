# The manual against the code, and against what tests/stage has installed.

TOP=$BATS_TEST_DIRNAME/../..
PREFIX=$TOP/build/stage

docs() { /usr/bin/python3 "$TOP/tests/project/docs.py" "$1" "$TOP" "$PREFIX"; }

@test "the man pages render without a warning, and show the installed paths" {
    for page in "$PREFIX"/share/man/man?/*; do
        [[ -z $(MANWIDTH=200 man --warnings -l "$page" 2>&1 >/dev/null) ]]
    done
    export MANWIDTH=400 LC_ALL=C
    man -l "$PREFIX/share/man/man8/spank_idr_torch.8" | grep -F "/run/cluster/usr/lib/slurm/spank_idr_torch.so"
    man -l "$PREFIX/share/man/man5/idr-torch-profile.5" | grep -F "/run/cluster/usr/etc/idr-torch/profiles"
}

@test "the manual has the code's settings" { docs settings; }
@test "the manual has the code's variables" { docs variables; }
@test "the manual has the code's facts and profiles" { docs profiles; }
@test "the messages that the manual quotes are the code's" { docs messages; }
@test "every recipe is a command from the tests" { docs recipes; }
@test "every block of the guide is run by a test" { docs guide; }
@test "each rule of the verdict has its paragraph" { docs rules; }
@test "the release has one number" { docs version; }
@test "the manual's links lead somewhere" { docs links; }
