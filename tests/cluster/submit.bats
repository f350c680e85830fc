# cluster:
# alone
# one release
# shellcheck disable=SC2016
load helpers

@test "the manual's job_submit.lua turns the plugin on for batch jobs" {
    sed -n '/^```lua/,/^```$/p' "$CLUSTER"/usr/share/doc/spank-idr-torch/docs/admin.md |
        sed '1d; $d; s/"gpu"/"all"/' >"$CLUSTER"/etc/job_submit.lua
    echo JobSubmitPlugins=lua >>"$SLURM_CONF"
    controller=$(cat "$CLUSTER"/state/pid)
    kill "$controller"
    await is_over "$controller"
    setsid slurmctld -D </dev/null &>/dev/null 3>&- &
    disown
    await eval 'scontrol show config | grep -q "JobSubmitPlugins.*lua"'
    await cluster_is_idle
    scontrol create PartitionName=small Nodes=ALL
    for partitions in "" --partition={all,small\,all}; do
        batch -N2 ${partitions:+"$partitions"} <<<"srun $PROBE"
        assert_world "10.77.0.1 n1:0 n2:1"
    done
    batch -p small <<<'srun printenv RANK || echo unset'
    assert_has unset
    IDR_TORCH_OPTIONS=off batch -p all <<<'srun printenv RANK || echo unset'
    assert_has unset
}
