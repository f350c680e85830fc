#include "roster/notice.h"

#include <stdio.h>

#include "plan/builtin.h"

#define SAY(...) snprintf(sentence, NOTICE_SIZE, __VA_ARGS__)

void notice_word(char sentence[NOTICE_SIZE], const struct notice *notice, const char *node)
{
    uint32_t a = notice->a;
    uint32_t b = notice->b;
    const char *text = notice->text;

    switch (notice->kind) {
    case NOTICE_BOUND_GPUS:
        SAY("a task sees %u of the %u GPUs on %.64s, so torch.cuda.set_device(LOCAL_RANK) would "
            "fail; use IDR_TORCH_DEVICE, --gpus-per-node or profile=bound-gpu",
            a, b, node);
        break;
    case NOTICE_SHARED_GPUS:
        SAY("GPUs are shared: %.64s has %u for %u tasks, which NCCL refuses; use IDR_TORCH_DEVICE "
            "with Gloo, or give each task a GPU of its own",
            node, a, b);
        break;
    case NOTICE_LONG_LIST:
        SAY(NODELIST_VARIABLE " is unset: %u names pass the 128 KiB that Slurm carries; use "
                              "SLURM_STEP_NODELIST and NODE_RANK",
            a);
        break;
    case NOTICE_UNSURE_GPUS:
        SAY("tasks on %.64s may share a GPU, since --gpu-bind hides which ones they have in "
            "common; "
            "use --gpus-per-task=1 or --gpu-bind=none",
            node);
        break;
    case NOTICE_IDLE_GPUS:
        SAY("%.64s has %u GPUs and runs one task, which is one rank; add --ntasks-per-node=%u, or "
            "--ntasks-per-node=1 if that is what you want",
            node, a, a);
        break;
    case NOTICE_MANY_WORKERS:
        SAY("every task runs %s, so %.64s gets %u workers for %u GPUs; use --ntasks-per-node=1",
            text, node, a, b);
        break;
    case NOTICE_MANY_AGENTS:
        SAY("%s expects %u nodes, and the step starts %u copies of it; use --ntasks-per-node=1 on "
            "that many nodes",
            text, a, b);
        break;
    case NOTICE_FIXED_RANK:
        SAY("every task got %s, so the launchers wait for each other; a variable there is expanded "
            "before srun starts, so drop the argument, or quote the command in sh -c '...'",
            text);
        break;
    case NOTICE_OWN_WORLDS:
        SAY("%s ignores the other tasks, so each forms a world of its own; run python directly, "
            "with one task for each GPU",
            text);
        break;
    case NOTICE_NO_GLOO_INTERFACE:
    case NOTICE_NO_NCCL_INTERFACE:
        SAY("%s_SOCKET_IFNAME=%s names no interface with an address on %.64s; unset it, or use "
            "interface= with a pattern",
            notice->kind == NOTICE_NO_GLOO_INTERFACE ? "GLOO" : "NCCL", text, node);
        break;
    default:
        sentence[0] = '\0';
    }
}
