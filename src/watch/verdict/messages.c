#include "watch/verdict/messages.h"

#include <string.h>

#include "util/text.h"

static const struct known_message table[] = {
    /* Noise comes first, since it may quote an error that is not this rank's. */
    {"NCCL INFO", MEANS_NOISE, FAULT_UNKNOWN, "NCCL"},
    {"wandb:", MEANS_NOISE, FAULT_UNKNOWN, "wandb"},
    {"frame #", MEANS_NOISE, FAULT_UNKNOWN, "PyTorch"},
    {"Exception raised from", MEANS_NOISE, FAULT_UNKNOWN, "PyTorch"},
    {"CUDA kernel errors might be asynchronously", MEANS_NOISE, FAULT_UNKNOWN, "PyTorch"},
    {"For debugging consider passing", MEANS_NOISE, FAULT_UNKNOWN, "PyTorch"},
    {"Compile with `TORCH_USE_", MEANS_NOISE, FAULT_UNKNOWN, "PyTorch"},
    {"Search for `cudaError", MEANS_NOISE, FAULT_UNKNOWN, "PyTorch"},
    {"Stack trace of the failed collective", MEANS_NOISE, FAULT_UNKNOWN, "PyTorch"},
    {"preparing to dump debug info", MEANS_NOISE, FAULT_UNKNOWN, "PyTorch"},
    {"[Gloo]", MEANS_NOISE, FAULT_UNKNOWN, "Gloo"},
    {"Extension modules:", MEANS_NOISE, FAULT_UNKNOWN, "Python"},
    {"(most recent call first)", MEANS_NOISE, FAULT_UNKNOWN, "Python"},
    {"warnings.warn(", MEANS_NOISE, FAULT_UNKNOWN, "Python"},
    {"resource_tracker", MEANS_NOISE, FAULT_UNKNOWN, "Python"},
    {"Set the environment variable HYDRA_FULL_ERROR", MEANS_NOISE, FAULT_UNKNOWN, "Hydra"},
    {"GPU core dump", MEANS_NOISE, FAULT_UNKNOWN, "ROCm"},
    {"Check failure stack trace", MEANS_NOISE, FAULT_UNKNOWN, "Abseil"},
    {"slurmstepd*error:", MEANS_NOISE, FAULT_UNKNOWN, "Slurm"},

    /* Only what no program's bug can cause is called hardware. An illegal access, a launch failure,
       a GPU that hangs and most of InfiniBand's completion errors can all be the program's. */
    {"uncorrectable ECC", CAUSE_OWN, FAULT_HARDWARE, "CUDA"},
    {"uncorrectable NVLink", CAUSE_OWN, FAULT_HARDWARE, "CUDA"},
    {"cudaErrorECCUncorrectable", CAUSE_OWN, FAULT_HARDWARE, "CUDA"},
    {"CUDA_ERROR_ECC_UNCORRECTABLE", CAUSE_OWN, FAULT_HARDWARE, "CUDA"},
    {"CUDA_ERROR_NVLINK_UNCORRECTABLE", CAUSE_OWN, FAULT_HARDWARE, "CUDA"},
    {"hipErrorECCNotCorrectable", CAUSE_OWN, FAULT_HARDWARE, "ROCm"},
    {"fallen off the bus", CAUSE_OWN, FAULT_HARDWARE, "NVIDIA's driver"},
    {"GPU is lost", CAUSE_OWN, FAULT_HARDWARE, "NVML"},
    {"HW Exception by GPU*ECC", CAUSE_OWN, FAULT_HARDWARE, "ROCm"},
    {"NET/IB*async*port error", CAUSE_OWN, FAULT_HARDWARE, "NCCL"},
    {"NET/IB*async fatal event*local catastrophic error", CAUSE_OWN, FAULT_HARDWARE, "NCCL"},

    /* Status 12 says that the other end did not answer, 13 that it was not ready, and 5 that the
       connection was broken already. Any other status is a fault at this end. */
    {"NET/IB*Got completion*error 12,", CAUSE_LOST_PEER, FAULT_NETWORK, "NCCL"},
    {"NET/IB*Got completion*error 13,", CAUSE_LOST_PEER, FAULT_NETWORK, "NCCL"},
    {"NET/IB*Got completion*error 5,", CAUSE_LOST_PEER, FAULT_NETWORK, "NCCL"},
    {"NET/IB*Got completion*status=12 ", CAUSE_LOST_PEER, FAULT_NETWORK, "NCCL"},
    {"NET/IB*Got completion*status=13 ", CAUSE_LOST_PEER, FAULT_NETWORK, "NCCL"},
    {"NET/IB*Got completion*status=5 ", CAUSE_LOST_PEER, FAULT_NETWORK, "NCCL"},
    {"NET/IB*Got completion*RETRY_EXC_ERR", CAUSE_LOST_PEER, FAULT_NETWORK, "NCCL"},
    {"NET/IB*Got completion*WR_FLUSH_ERR", CAUSE_LOST_PEER, FAULT_NETWORK, "NCCL"},
    {"NET/IB*Got completion", CAUSE_OWN, FAULT_NETWORK, "NCCL"},
    {"NET/IB*async fatal event", CAUSE_OWN, FAULT_NETWORK, "NCCL"},
    {"Call to ibv_*failed", CAUSE_UNSURE, FAULT_NETWORK, "NCCL"},
    {"NET/OFI*completed with error", CAUSE_LOST_PEER, FAULT_NETWORK, "aws-ofi-nccl"},

    /* The rank waited for another. */
    {"Watchdog caught collective operation timeout", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"dump signal due to a collective timeout", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"timeout signal from another rank", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"Observed flight recorder dump signal", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"due to collective timeout", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"Work * timed out in blocking wait", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"NCCL timeout in", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"failed to pass monitoredBarrier", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"Timed out initializing process group", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"Timed out after*waiting for clients", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"Timeout waiting for key", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"wait timeout after", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"Socket Timeout", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"client socket has timed out", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "PyTorch"},
    {"RendezvousTimeoutError", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "torchrun"},
    {"Timed out waiting*operation to complete", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "Gloo"},
    {"timeout caused pair closure", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "Gloo"},
    {"Barrier timed out", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "JAX"},
    {"barrier has failed", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "JAX"},
    {"DEADLINE_EXCEEDED", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "JAX"},
    {"Expected*threads to join the rendezvous", CAUSE_TIMED_OUT, FAULT_UNKNOWN, "JAX"},

    /* Another rank has gone. */
    {"Connection closed by peer", CAUSE_LOST_PEER, FAULT_UNKNOWN, "Gloo"},
    {"Read error [", CAUSE_LOST_PEER, FAULT_UNKNOWN, "Gloo"},
    {"connectFullMesh", CAUSE_LOST_PEER, FAULT_UNKNOWN, "Gloo"},
    {"gloo/transport*Connection re", CAUSE_LOST_PEER, FAULT_UNKNOWN, "Gloo"},
    {"gloo/transport*Broken pipe", CAUSE_LOST_PEER, FAULT_UNKNOWN, "Gloo"},
    {"gloo/transport*Socket closed", CAUSE_LOST_PEER, FAULT_UNKNOWN, "Gloo"},
    {"Socket unexpectedly closed", CAUSE_LOST_PEER, FAULT_UNKNOWN, "Gloo"},
    {"monitoredBarrier", CAUSE_LOST_PEER, FAULT_UNKNOWN, "PyTorch"},
    {"RuntimeError: Connection reset by peer", CAUSE_LOST_PEER, FAULT_UNKNOWN, "PyTorch"},
    {"RuntimeError: Broken pipe", CAUSE_LOST_PEER, FAULT_UNKNOWN, "PyTorch"},
    {"store->get(*got error", CAUSE_LOST_PEER, FAULT_UNKNOWN, "PyTorch"},
    {"DistNetworkError", CAUSE_LOST_PEER, FAULT_UNKNOWN, "PyTorch"},
    {"DistStoreError", CAUSE_LOST_PEER, FAULT_UNKNOWN, "PyTorch"},
    {"got 0 bytes", CAUSE_LOST_PEER, FAULT_UNKNOWN, "PyTorch"},
    {"NCCL communicator was aborted", CAUSE_LOST_PEER, FAULT_UNKNOWN, "PyTorch"},
    {"RendezvousConnectionError", CAUSE_LOST_PEER, FAULT_UNKNOWN, "torchrun"},
    {"RendezvousClosedError", CAUSE_LOST_PEER, FAULT_UNKNOWN, "torchrun"},
    {"Connection closed by remote peer", CAUSE_LOST_PEER, FAULT_UNKNOWN, "NCCL"},
    {"remote process exit", CAUSE_LOST_PEER, FAULT_UNKNOWN, "NCCL"},
    {"socket*Connect*to*failed", CAUSE_LOST_PEER, FAULT_NETWORK, "NCCL"},
    {"socket*Connection re", CAUSE_LOST_PEER, FAULT_UNKNOWN, "NCCL"},
    {"Socket recv failed", CAUSE_LOST_PEER, FAULT_UNKNOWN, "NCCL"},
    {"NET/Socket*peer", CAUSE_LOST_PEER, FAULT_UNKNOWN, "NCCL"},
    {"JAX distributed service detected fatal errors", CAUSE_LOST_PEER, FAULT_UNKNOWN, "JAX"},
    {"stopped sending heartbeats", CAUSE_LOST_PEER, FAULT_UNKNOWN, "JAX"},
    {"Coordination*Error*task", CAUSE_LOST_PEER, FAULT_UNKNOWN, "JAX"},

    /* The program was told to stop. */
    {"KeyboardInterrupt", CAUSE_INTERRUPTED, FAULT_UNKNOWN, "Python"},
    {"SignalException", CAUSE_INTERRUPTED, FAULT_UNKNOWN, "torchrun"},
    {"SIGTERMException", CAUSE_INTERRUPTED, FAULT_UNKNOWN, "Lightning"},
    {"DataLoader worker*killed by signal: Terminated", CAUSE_INTERRUPTED, FAULT_UNKNOWN, "PyTorch"},

    /* The rank's own. */
    {"DataLoader worker*killed by signal: Bus error", CAUSE_OWN, FAULT_MEMORY, "PyTorch"},
    {"DataLoader worker*killed by signal", CAUSE_OWN, FAULT_UNKNOWN, "PyTorch"},
    {"Unexpected bus error encountered in worker", CAUSE_OWN, FAULT_MEMORY, "PyTorch"},
    {"out of memory", CAUSE_OWN, FAULT_MEMORY, "CUDA"},
    {"OutOfMemoryError", CAUSE_OWN, FAULT_MEMORY, "PyTorch"},
    {"can't allocate memory", CAUSE_OWN, FAULT_MEMORY, "PyTorch"},
    {"RESOURCE_EXHAUSTED", CAUSE_OWN, FAULT_MEMORY, "JAX"},
    {"MemoryError", CAUSE_OWN, FAULT_MEMORY, "Python"},
    {"std::bad_alloc", CAUSE_OWN, FAULT_MEMORY, "libstdc++"},
    {"_STATUS_ALLOC_FAILED", CAUSE_OWN, FAULT_MEMORY, "cuBLAS"},
    {"illegal memory access", CAUSE_OWN, FAULT_PROGRAM, "CUDA"},
    {"device-side assert triggered", CAUSE_OWN, FAULT_PROGRAM, "CUDA"},
    {"Duplicate GPU detected", CAUSE_OWN, FAULT_PROGRAM, "NCCL"},
    {"Memory access fault by GPU", CAUSE_OWN, FAULT_PROGRAM, "ROCm"},
    {"CUDA error:", CAUSE_OWN, FAULT_UNKNOWN, "CUDA"},
    {"Cuda failure", CAUSE_OWN, FAULT_UNKNOWN, "NCCL"},
    {"HIP error:", CAUSE_OWN, FAULT_UNKNOWN, "ROCm"},
    {"HW Exception by GPU", CAUSE_OWN, FAULT_UNKNOWN, "ROCm"},
    {"HSA_STATUS_ERROR", CAUSE_OWN, FAULT_UNKNOWN, "ROCm"},

    /* These come last, so that a line which also holds its cause is read as that. */
    {"terminate called", MEANS_WRAPPER, FAULT_UNKNOWN, "libstdc++"},
    {"Fatal Python error: ", MEANS_WRAPPER, FAULT_UNKNOWN, "Python"},
    {"taking the entire process down", MEANS_WRAPPER, FAULT_UNKNOWN, "PyTorch"},
    {"Some NCCL operations have failed", MEANS_WRAPPER, FAULT_UNKNOWN, "PyTorch"},
    {"failure detected by watchdog", MEANS_WRAPPER, FAULT_UNKNOWN, "PyTorch"},
    {"Exception (either an error or timeout) detected", MEANS_WRAPPER, FAULT_UNKNOWN, "PyTorch"},
    {"Terminating the process after attempting to dump", MEANS_WRAPPER, FAULT_UNKNOWN, "PyTorch"},
    {"DataLoader worker*exited unexpectedly", MEANS_WRAPPER, FAULT_UNKNOWN, "PyTorch"},
    {"ProcessRaisedException", MEANS_WRAPPER, FAULT_UNKNOWN, "PyTorch"},
    {"CheckpointException", MEANS_WRAPPER, FAULT_UNKNOWN, "PyTorch"},
    {"CalledProcessError", MEANS_WRAPPER, FAULT_UNKNOWN, "Python"},
    {"Error executing job with overrides", MEANS_WRAPPER, FAULT_UNKNOWN, "Hydra"},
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
