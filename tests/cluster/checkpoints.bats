# cluster:
# one release
# checkpoint= and resume=, with a program that has no handler and no search for a checkpoint.
# shellcheck disable=SC2016,SC2154
load restarts

@test "a crash and a cut save are resumed from the last whole checkpoint, and so is the next job" {
    batch -N2 "$RESUMES" <<<"srun $LOOP --steps 40 --every 10 --cut-at 20 --raise-at 0 35"
    assert_equal "$(beginnings)" "0:0 1:10 2:30"
    assert_has "resuming from $PWD/ckpt-10, saved "
    assert_once "passing over $PWD/ckpt-20, which may not be whole"
    assert_row "repeated 10 steps"
    assert_records '[(.checkpoint // "" | ltrimstr(env.PWD)), .saved_at != null]' "[,true]" "[/ckpt-10,true]" "[/ckpt-30,true]"
    before=$(stat -c '%n %s %y' ckpt-*)
    batch "$RESUMES" <<<"srun $LOOP --steps 41"
    assert_equal "$(beginnings) $(stat -c '%n %s %y' ckpt-*)" "0:40 $before"
}

@test "a checkpoint that fails twice gives way to the one before it, once" {
    printf '%s\n' "5 whole" >ckpt-5
    printf '%s\n' "10damaged" >ckpt-10
    touch -d "1 hour ago" ckpt-5
    batch "$RESUMES" <<<"srun $LOOP --steps 6"
    assert_once "restart 2 of 3, from an older checkpoint, since the same error has come twice before any progress"
    assert_equal "$(beginnings)" 2:5
}

@test "a path stays one word, and the variables count every start" {
    name='-x "a b" $(touch ran) '\''c'
    echo 1 >"./$name"
    echo 'printf "%s|" "$@" "$IDR_TORCH_CHECKPOINT" "$IDR_TORCH_ATTEMPT" "$SLURM_RESTART_COUNT"; echo; [ $IDR_TORCH_ATTEMPT = 1 ]' >show
    batch <<<"srun --export=NONE --idr-torch=restarts=1,quiet,checkpoint='-x \"a *',resume='--from={checkpoint} b' /bin/sh show a"
    assert_has "a|--from=$PWD/$name|b|$PWD/$name|0||"
    assert_has "a|--from=$PWD/$name|b|$PWD/$name|1|1|"
    IDR_TORCH_CHECKPOINT=stale batch <<<"srun '--idr-torch=checkpoint=none-*,resume=--from {checkpoint}' sh show a || true"
    assert_has "a||0||"
    assert_equal "$(echo ra*)" "ra*"
}

@test "what could not resume is refused at the start, in one line" {
    run salloc srun --idr-torch=resume=--resume "${TRACE[@]}"
    assert_only "'resume=' has no checkpoint to resume from; add checkpoint=PATTERN"
    run salloc srun '--idr-torch=checkpoint=c,resume=--from {path}' "${TRACE[@]}"
    assert_only "'resume=--from {path}' is not valid"
    run salloc srun --idr-torch=checkpoint=c,resume=--resume "${TRACE[@]}"
    assert_only '$IDR_TORCH_CHECKPOINT'
    assert_equal "$(echo ran.*)" 'ran.*'
}

@test "status shows the command, the last step and the last save, and history needs no report=" {
    submit --time=2 "--idr-torch=checkpoint=ckpt-*" <<<"srun $LOOP --every 5"
    await eval 'run user idr-torch status "$job"; [[ $output == *"last save, "* && $output == *" ago: step "* ]]'
    assert_has "; python3 $HERE/loop.py"
    run user idr-torch history "$job"
    assert_only "job $job is running, and has no record yet"
    user idr-torch restart --now "$job"
    await has_lines 1 "^attempt 1 begins" job.out
    await eval 'run user idr-torch history "$job"; [[ $output == *": running after "* ]]'
    assert_equal "$(stat -c %a "$CLUSTER"/home/.local/state/idr-torch/records/* | sort -u)" 600
}

@test "an attempt that begins where the last one began is named" {
    IDR_TORCH_LOOK_MS=2000 submit --open-mode=append --idr-torch=continue=1,report=records <<<"srun $LOOP"
    await has_lines 1 "^step 20/" job.out
    warn_job
    await hurried has_lines 1 "this attempt has not resumed: it began at step 1, as the last one did" job.out
}

@test "a file system that hangs holds the attempt back, and it never starts from nothing" {
    mkdir slow && echo "7 whole" >slow/ckpt-7
    as-user salloc -Q --no-shell
    # Nobody ever answers on this descriptor.
    start sh -c 'exec 9<>/dev/fuse; mount -it fuse -o fd=9,rootmode=40000,user_id=0,group_id=0,allow_other none slow
        touch mounted; exec sleep 999'
    await test -e mounted
    start_srun --jobid "$(squeue -h -o %i)" "$RESUMES,checkpoint=slow/ckpt-*" python3 -S "$HERE/loop.py" --steps 8
    await grep -q "waiting for the file system of checkpoint= to answer" log
    umount -icl slow
    kill "${started[0]}"
    finish_srun
    assert_has "attempt 0 begins after 7"
}
