#include "watch/output/messages.h"

#include <string.h>

#include "util/text.h"

static const struct known_message table[] = {
    /* Noise comes first, since it may quote an error that is not this rank's. */
    {"NCCL INFO", MEANS_NOISE, FAULT_UNKNOWN},
    {"wandb:", MEANS_NOISE, FAULT_UNKNOWN},
    {"frame #", MEANS_NOISE, FAULT_UNKNOWN},
    {"Exception raised from", MEANS_NOISE, FAULT_UNKNOWN},
    {"CUDA kernel errors might be asynchronously", MEANS_NOISE, FAULT_UNKNOWN},
    {"For debugging consider passing", MEANS_NOISE, FAULT_UNKNOWN},
    {"Compile with `TORCH_USE_", MEANS_NOISE, FAULT_UNKNOWN},
    {"Search for `cudaError", MEANS_NOISE, FAULT_UNKNOWN},
    {"Stack trace of the failed collective", MEANS_NOISE, FAULT_UNKNOWN},
    {"preparing to dump debug info", MEANS_NOISE, FAULT_UNKNOWN},
    {"[Gloo]", MEANS_NOISE, FAULT_UNKNOWN},
    {"Extension modules:", MEANS_NOISE, FAULT_UNKNOWN},
    {"(most recent call first)", MEANS_NOISE, FAULT_UNKNOWN},
    {"warnings.warn(", MEANS_NOISE, FAULT_UNKNOWN},
    {"resource_tracker", MEANS_NOISE, FAULT_UNKNOWN},
    {"Set the environment variable HYDRA_FULL_ERROR", MEANS_NOISE, FAULT_UNKNOWN},
    {"GPU core dump", MEANS_NOISE, FAULT_UNKNOWN},
    {"Check failure stack trace", MEANS_NOISE, FAULT_UNKNOWN},
    {"slurmstepd*error:", MEANS_NOISE, FAULT_UNKNOWN},

    /* Only what no program's bug can cause is called hardware. An illegal access, a launch failure,
       a GPU that hangs and most of InfiniBand's completion errors can all be the program's. */
    {"uncorrectable ECC", CAUSE_OWN, FAULT_HARDWARE},
    {"uncorrectable NVLink", CAUSE_OWN, FAULT_HARDWARE},
    {"cudaErrorECCUncorrectable", CAUSE_OWN, FAULT_HARDWARE},
    {"CUDA_ERROR_ECC_UNCORRECTABLE", CAUSE_OWN, FAULT_HARDWARE},
    {"CUDA_ERROR_NVLINK_UNCORRECTABLE", CAUSE_OWN, FAULT_HARDWARE},
    {"hipErrorECCNotCorrectable", CAUSE_OWN, FAULT_HARDWARE},
    {"fallen off the bus", CAUSE_OWN, FAULT_HARDWARE},
    {"GPU is lost", CAUSE_OWN, FAULT_HARDWARE},
    {"HW Exception by GPU*ECC", CAUSE_OWN, FAULT_HARDWARE},
    {"NET/IB*async*port error", CAUSE_OWN, FAULT_HARDWARE},
    {"NET/IB*async fatal event*local catastrophic error", CAUSE_OWN, FAULT_HARDWARE},

    /* Status 12 says that the other end did not answer, 13 that it was not ready, and 5 that the
       connection was broken already. Any other status is a fault at this end. */
    {"NET/IB*Got completion*error 12,", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got completion*error 13,", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got completion*error 5,", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got completion*status=12 ", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got completion*status=13 ", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got completion*status=5 ", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got completion*RETRY_EXC_ERR", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got completion*WR_FLUSH_ERR", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got completion", CAUSE_OWN, FAULT_NETWORK},
    {"NET/IB*async fatal event", CAUSE_OWN, FAULT_NETWORK},
    {"Call to ibv_*failed", CAUSE_UNSURE, FAULT_NETWORK},
    {"NET/OFI*completed with error", CAUSE_LOST_PEER, FAULT_NETWORK},

    /* The rank waited for another. */
    {"Watchdog caught collective operation timeout", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"dump signal due to a collective timeout", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"timeout signal from another rank", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"Observed flight recorder dump signal", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"due to collective timeout", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"Work * timed out in blocking wait", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"NCCL timeout in", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"failed to pass monitoredBarrier", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"Timed out initializing process group", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"Timed out after*waiting for clients", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"Timeout waiting for key", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"wait timeout after", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"Socket Timeout", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"client socket has timed out", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"RendezvousTimeoutError", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"Timed out waiting*operation to complete", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"timeout caused pair closure", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"Barrier timed out", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"barrier has failed", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"DEADLINE_EXCEEDED", CAUSE_TIMED_OUT, FAULT_UNKNOWN},
    {"Expected*threads to join the rendezvous", CAUSE_TIMED_OUT, FAULT_UNKNOWN},

    /* Another rank has gone. */
    {"Connection closed by peer", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"Read error [", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"connectFullMesh", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"gloo/transport*Connection re", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"gloo/transport*Broken pipe", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"gloo/transport*Socket closed", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"Socket unexpectedly closed", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"monitoredBarrier", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"RuntimeError: Connection reset by peer", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"RuntimeError: Broken pipe", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"store->get(*got error", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"DistNetworkError", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"DistStoreError", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"got 0 bytes", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"NCCL communicator was aborted", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"RendezvousConnectionError", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"RendezvousClosedError", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"Connection closed by remote peer", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"remote process exit", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"socket*Connect*to*failed", CAUSE_LOST_PEER, FAULT_NETWORK},
    {"socket*Connection re", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"Socket recv failed", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"NET/Socket*peer", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"JAX distributed service detected fatal errors", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"stopped sending heartbeats", CAUSE_LOST_PEER, FAULT_UNKNOWN},
    {"Coordination*Error*task", CAUSE_LOST_PEER, FAULT_UNKNOWN},

    /* The program was told to stop. */
    {"KeyboardInterrupt", CAUSE_INTERRUPTED, FAULT_UNKNOWN},
    {"SignalException", CAUSE_INTERRUPTED, FAULT_UNKNOWN},
    {"SIGTERMException", CAUSE_INTERRUPTED, FAULT_UNKNOWN},
    {"DataLoader worker*killed by signal: Terminated", CAUSE_INTERRUPTED, FAULT_UNKNOWN},

    /* The rank's own. */
    {"DataLoader worker*killed by signal: Bus error", CAUSE_OWN, FAULT_MEMORY},
    {"DataLoader worker*killed by signal", CAUSE_OWN, FAULT_UNKNOWN},
    {"Unexpected bus error encountered in worker", CAUSE_OWN, FAULT_MEMORY},
    {"out of memory", CAUSE_OWN, FAULT_MEMORY},
    {"OutOfMemoryError", CAUSE_OWN, FAULT_MEMORY},
    {"can't allocate memory", CAUSE_OWN, FAULT_MEMORY},
    {"RESOURCE_EXHAUSTED", CAUSE_OWN, FAULT_MEMORY},
    {"MemoryError", CAUSE_OWN, FAULT_MEMORY},
    {"std::bad_alloc", CAUSE_OWN, FAULT_MEMORY},
    {"_STATUS_ALLOC_FAILED", CAUSE_OWN, FAULT_MEMORY},
    {"illegal memory access", CAUSE_OWN, FAULT_PROGRAM},
    {"device-side assert triggered", CAUSE_OWN, FAULT_PROGRAM},
    {"Duplicate GPU detected", CAUSE_OWN, FAULT_PROGRAM},
    {"Memory access fault by GPU", CAUSE_OWN, FAULT_PROGRAM},
    {"CUDA error:", CAUSE_OWN, FAULT_UNKNOWN},
    {"Cuda failure", CAUSE_OWN, FAULT_UNKNOWN},
    {"HIP error:", CAUSE_OWN, FAULT_UNKNOWN},
    {"HW Exception by GPU", CAUSE_OWN, FAULT_UNKNOWN},
    {"HSA_STATUS_ERROR", CAUSE_OWN, FAULT_UNKNOWN},

    /* These come last, so that a line which also holds its cause is read as that. */
    {"terminate called", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"Fatal Python error: ", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"taking the entire process down", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"Some NCCL operations have failed", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"failure detected by watchdog", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"Exception (either an error or timeout) detected", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"Terminating the process after attempting to dump", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"DataLoader worker*exited unexpectedly", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"ProcessRaisedException", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"CheckpointException", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"CalledProcessError", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"Error executing job with overrides", MEANS_WRAPPER, FAULT_UNKNOWN},
};

/* Returns where the pattern's first part is in the line, or NULL. */
static const char *match(const char *line, const char *pattern)
{
    const char *end = line + strlen(line);
    const char *start = NULL;

    while (*pattern) {
        size_t len = strcspn(pattern, "*");
        line = memmem(line, (size_t)(end - line), pattern, len);
        if (!line)
            return NULL;
        if (!start)
            start = line;
        line += len;
        pattern += len + (pattern[len] == '*');
    }
    return start;
}

const struct known_message *messages_find(const char *line, const char **where)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        *where = match(line, table[i].pattern);
        if (*where)
            return &table[i];
    }
    return NULL;
}
