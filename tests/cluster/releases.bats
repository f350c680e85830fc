# cluster: -- env RELEASE=1.0.0
# cluster: -- env RELEASE=1.1.0
# Each earlier release beside this one.
# shellcheck disable=SC2016,SC2153,SC2154
load helpers

assert_forms_a_world() {
    hostfile n3 n1 n2 n1
    run srun -n4 -m arbitrary --idr-torch "$PROBE"
    assert_world "10.77.0.3 n3:0 n1:1,3 n2:2"
    assert_silent
    unset SLURM_HOSTFILE
    run srun -K -N2 --export=NONE --idr-torch=interface=ib0,profile=jax,ports=3000-3003 \
        /usr/bin/printenv JAX_COORDINATOR_ADDRESS
    assert_lines 10.88.0.1:3003{,}
    run srun --idr-torch -w n2 "$PROBE" : -w n1 "$PROBE"
    assert_world "10.77.0.2 n2:0 n1:1"
    run srun -N2 --idr-torch=rendezvous=off "$PROBE"
    assert_world "n1 n1:0 n2:1"
    run srun -N2 --ntasks-per-node=2 --gpus-per-task=1 --idr-torch true
    assert_only "a task sees 1 of the 2 GPUs"
    run srun -K -N2 --idr-torch "${ALLREDUCE[@]}"
    assert_world "10.77.0.1 n1:0 n2:1 sum"
}

@test "the earlier release on srun's host" {
    release_on "$RELEASE" login
    assert_forms_a_world
}

@test "the earlier release on the nodes" {
    release_on "$RELEASE" n1 n2 n3
    assert_forms_a_world
}

@test "the earlier release on one node" {
    release_on "$RELEASE" n2
    assert_forms_a_world
    # Both must leave the block that holds NCCL's port.
    for _ in 1 2; do
        run salloc -N2 sh -c "for i in 1 2; do srun --idr-torch=rendezvous=off,ports=28024-28031 $PROBE; done"
        assert_world "n1 n1:0 n2:1"{,}
        assert_equal "$(ports_seen)" 28024
    done
}

@test "new settings and layers reach an old node, or one line says that it is too old" {
    release_on "$RELEASE" n2
    IDR_TORCH_OPTIONS=interface=ib0,check=off run srun -N2 "$PROBE"
    assert_world "10.88.0.1 n1:0 n2:1"
    assert_silent
    if [[ $RELEASE == 1.1.0 ]]; then
        run srun -N2 '--idr-torch=interface=ib*,check=strict' "$PROBE"
        assert_world "10.88.0.1 n1:0 n2:1"
        assert_silent
        return
    fi
    run srun -N2 --idr-torch=check=strict "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_only "the plugin on n2 is too old for check=strict.* to 1.1.0"
    run srun -N2 '--idr-torch=interface=ib*' "${TRACE[@]}"
    assert_once "the plugin on n2 is too old for interface=ib"
    assert_no_harm
}

@test "the earlier release's profiles, line, command and Python names give the same values" {
    release_on "$RELEASE"
    profile mine $'\xef\xbb\xbfexport A="x {rank}/{world_size}"\r' 'B ?= {master_host}:{spare_port}' \
        'C ^= /{node_name}' "D = '\$x {{'" 'E = {interface} {gloo_interface} {device} {gpu_ids} {cpus}' 'F_* = *'
    cat >show <<-'EOF'
		{
		    env | grep -E '^(F_|[A-E]=|IDR_TORCH_[^M]|[A-Z_]*(RANK|WORLD_SIZE|IFNAME)=|MASTER|PET_[NM])' |
		        grep -v 'F_PET_[LR]' | sort
		    python3 -Bc 'import idr_torch as i, sys
		print([getattr(i, name) for name in sys.argv[1:]])' rank local_rank world_size ntasks size \
		        local_world_size local_size ntasks_per_node num_nodes nnodes cpus cpus_per_task gpu_ids \
		        nodelist master_addr master_address master_port is_master hostname current_API
		} >$1.$RANK
	EOF
    chmod 777 .
    for prefix in "$OLD" "$CLUSTER/usr"; do
        name=${prefix##*/}
        echo "optional $prefix/lib/slurm/spank_idr_torch.so PORTS = 3000-3003 interface= ib0 quiet" \
            "timeout=60 profile=bound-gpu" >"$CLUSTER"/etc/plugstack.conf
        srun -N2 -n4 -c2 --gpus-per-node=2 --idr-torch=profile=mine,profile=idr_torch sh show "$name"
        explain=("$prefix/bin/idr-torch" explain --nodes 'b,a[08-10]' --tasks-per-node 2 --gpus-per-node=2
            --rank 5 profile=mine interface=ib0)
        {
            user "${explain[@]}" | grep -v '^# settings'
            user "${explain[@]}" --shell | grep -v '^# settings\|MARKER'
            user "${explain[@]}" --json | python3 -c 'import json, sys; d = json.load(sys.stdin); print(d["source"], d["variables"])'
            user "$prefix/bin/idr-torch" profiles check "$CLUSTER"/home/.config/idr-torch/profiles/mine.profile
        } | sed 's/{nccl_interface}/{interface}/' >"$name.command"
    done
    grep -q '^A=x 3/4$' "$RELEASE.3"
    grep -q "10.88.0.1" "$RELEASE.3"
    for part in 0 1 2 3 command; do diff "$RELEASE.$part" "usr.$part"; done
}

@test "under watch a step with the earlier release is watched, or one line names the old node" {
    fails=(sh -c '[ $RANK = 0 ] || { echo "KeyError: 1" >&2; exit 3; }')
    release_on "$RELEASE" n2
    run srun -N2 --idr-torch=watch,report=records "${fails[@]}"
    assert_only "the plugin on n2 is too old"
    assert_equal "$status $(records records .outcome)" '3 "failed"'
    [[ $RELEASE != 1.0.0 ]] || return 0
    plugstack
    release_on "$RELEASE" login
    run srun -N2 --idr-torch=watch "${fails[@]}"
    assert_verdict 3 "rank 1 on n2 failed first: KeyError: 1 (exit 3)"
    run srun -N2 --idr-torch=watch true
    assert_silent
}
