#include "watch/output/messages.h"

#include <string.h>

#include "util/text.h"

static const struct known_message table[] = {
    /* Noise comes first, since it may quote an error that is not this rank's. */
    {"NCCL INFO", MEANS_NOISE, FAULT_UNKNOWN},
    {"wandb:", MEANS_NOISE, FAULT_UNKNOWN},
    {"frame #", MEANS_NOISE, FAULT_UNKNOWN},
    {"Exception raised from", MEANS_NOISE, FAULT_UNKNOWN},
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
    /* From 25.05 on, Slurm's lines no longer say that they are slurmstepd's. */
    {"error: * CANCELLED AT ", MEANS_NOISE, FAULT_UNKNOWN},
    {"error: * FAILED (non-zero exit code", MEANS_NOISE, FAULT_UNKNOWN},
    {"error: * STEPD TERMINATED ON ", MEANS_NOISE, FAULT_UNKNOWN},
    {"error: Detected * oom*kill event", MEANS_NOISE, FAULT_UNKNOWN},
    {"error: *mpi/pmi", MEANS_NOISE, FAULT_UNKNOWN},

    /* The program was exiting already, so whatever made it exit says more. Unlike the other
       wrappers these come early, since their lines also say "CUDA error:". */
    {"driver shutting down", MEANS_WRAPPER, FAULT_UNKNOWN},
    {"context is destroyed", MEANS_WRAPPER, FAULT_UNKNOWN},

    /* Only what no program's bug can cause is called hardware. An illegal access, a launch failure,
       a GPU that hangs and most of InfiniBand's completion errors can all be the program's. */
    {"Cuda failure*uncorrectable", MEANS_OWN, FAULT_HARDWARE},
    {"CUDA error: uncorrectable", MEANS_OWN, FAULT_HARDWARE},
    {"uncorrectable ECC error encountered", MEANS_OWN, FAULT_HARDWARE},
    {"uncorrectable NVLink error detected", MEANS_OWN, FAULT_HARDWARE},
    {"cudaErrorECCUncorrectable", MEANS_OWN, FAULT_HARDWARE},
    {"CUDA_ERROR_ECC_UNCORRECTABLE", MEANS_OWN, FAULT_HARDWARE},
    {"CUDA_ERROR_NVLINK_UNCORRECTABLE", MEANS_OWN, FAULT_HARDWARE},
    {"hipErrorECCNotCorrectable", MEANS_OWN, FAULT_HARDWARE},
    {"fallen off the bus", MEANS_OWN, FAULT_HARDWARE},
    {"GPU is lost", MEANS_OWN, FAULT_HARDWARE},
    {"HW Exception by GPU*ECC", MEANS_OWN, FAULT_HARDWARE},
    {"by GPU*RAM ECC failure", MEANS_OWN, FAULT_HARDWARE},
    {"RAM ECC failure", MEANS_OWN, FAULT_HARDWARE},
    {"NET/IB*async*port error", MEANS_PORT_DOWN, FAULT_HARDWARE},
    {"NET/IB*async*local catastrophic error", MEANS_PORT_DOWN, FAULT_HARDWARE},
    {"NET/IB*async*port active", MEANS_PORT_UP, FAULT_UNKNOWN},

    /* On a few nodes these show a broken node. On most, they show a job that asked for no GPU, or a
       program that does not fit the driver. */
    {"no GPUs found", MEANS_OWN, FAULT_SETUP},
    {"No CUDA GPUs are available", MEANS_OWN, FAULT_SETUP},
    {"No HIP GPUs are available", MEANS_OWN, FAULT_SETUP},
    {"no CUDA-capable device is detected", MEANS_OWN, FAULT_SETUP},
    {"Found no NVIDIA driver", MEANS_OWN, FAULT_SETUP},
    {"system not yet initialized", MEANS_OWN, FAULT_SETUP},
    {"CUDA driver initialization failed", MEANS_OWN, FAULT_SETUP},

    /* Statuses 9 to 11 say that the other end had an error, 12 that it did not answer, 13 that it
       was not ready, and 5 that the connection was broken already. Any other is a fault at this
       end. */
    {"NET/IB*Got *error 5,", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *error 9,", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *error 10,", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *error 11,", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *error 12,", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *error 13,", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *status=5 ", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *status=9 ", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *status=10 ", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *status=11 ", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *status=12 ", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got *status=13 ", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*IBV_WC_REM_", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*RETRY_EXC_ERR", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*WR_FLUSH_ERR", MEANS_LOST_PEER, FAULT_NETWORK},
    {"NET/IB*Got completion", MEANS_OWN, FAULT_NETWORK},
    {"NET/IB*Got CQE with error", MEANS_UNSURE, FAULT_NETWORK},
    {"NET/IB*async fatal event", MEANS_OWN, FAULT_NETWORK},
    {"Call to ibv_*failed", MEANS_UNSURE, FAULT_NETWORK},
    {"NET/OFI*completed with error", MEANS_LOST_PEER, FAULT_NETWORK},

    /* The rank waited for another. */
    {"Watchdog caught collective operation timeout", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"dump signal due to a collective timeout", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"watchdog got stuck", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"timeout signal from another rank", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"Observed flight recorder dump signal", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"due to collective timeout", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"Work * timed out in blocking wait", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"NCCL timeout in", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"failed to pass monitoredBarrier", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"Timed out initializing process group", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"Timed out after*waiting for clients", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"Timeout waiting for key", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"wait timeout after", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"Socket Timeout", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"client socket has timed out", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"RendezvousTimeoutError", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"Timed out waiting*operation to complete", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"timeout caused pair closure", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"Barrier timed out", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"barrier has failed", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"DEADLINE_EXCEEDED", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"Expected*threads to join the rendezvous", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"DeepEP timeout", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"DeepEP error:*timeout", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"DeepEP dispatch*timeout", MEANS_TIMED_OUT, FAULT_UNKNOWN},
    {"DeepEP combine*timeout", MEANS_TIMED_OUT, FAULT_UNKNOWN},

    /* This is a DistNetworkError that no peer has caused. */
    {"Error: The server socket has failed to listen", MEANS_OWN, FAULT_PROGRAM},

    /* Another rank has gone. */
    {"Connection closed by peer", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"Read error [", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"connectFullMesh", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"gloo/transport*Connection re", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"gloo/transport*Broken pipe", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"gloo/transport*Socket closed", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"Socket unexpectedly closed", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"monitoredBarrier", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"RuntimeError: Connection reset by peer", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"RuntimeError: Broken pipe", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"store->get(*got error", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"DistNetworkError", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"DistStoreError", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"got 0 bytes", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"NCCL communicator was aborted", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"RendezvousConnectionError", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"RendezvousClosedError", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"Connection closed by remote peer", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"remote process exit", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"socket*Connect*to*failed", MEANS_LOST_PEER, FAULT_NETWORK},
    {"ncclOsSocket*onnect*to*failed", MEANS_LOST_PEER, FAULT_NETWORK},
    {"ncclOsSocket*Call to*failed", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"socket*Connection re", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"Socket recv failed", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"NET/Socket*peer", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"JAX distributed service detected fatal errors", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"stopped sending heartbeats", MEANS_LOST_PEER, FAULT_UNKNOWN},
    {"Coordination*Error*task", MEANS_LOST_PEER, FAULT_UNKNOWN},

    /* The program was told to stop. */
    {"KeyboardInterrupt", MEANS_INTERRUPTED, FAULT_UNKNOWN},
    {"SignalException", MEANS_INTERRUPTED, FAULT_UNKNOWN},
    {"SIGTERMException", MEANS_INTERRUPTED, FAULT_UNKNOWN},
    {"DataLoader worker*killed by signal: Terminated", MEANS_INTERRUPTED, FAULT_UNKNOWN},

    /* The rank's own. */
    {"DataLoader worker*killed by signal: Bus error", MEANS_OWN, FAULT_MEMORY},
    {"DataLoader worker*killed by signal", MEANS_OWN, FAULT_UNKNOWN},
    {"Unexpected bus error encountered in worker", MEANS_OWN, FAULT_MEMORY},
    {"out of memory", MEANS_OWN, FAULT_MEMORY},
    {"OutOfMemoryError", MEANS_OWN, FAULT_MEMORY},
    {"can't allocate memory", MEANS_OWN, FAULT_MEMORY},
    {"Cannot allocate memory", MEANS_OWN, FAULT_MEMORY},
    {"RESOURCE_EXHAUSTED", MEANS_OWN, FAULT_MEMORY},
    {"MemoryError", MEANS_OWN, FAULT_MEMORY},
    {"std::bad_alloc", MEANS_OWN, FAULT_MEMORY},
    {"_STATUS_ALLOC_FAILED", MEANS_OWN, FAULT_MEMORY},
    {"Failed to CUDA *alloc", MEANS_OWN, FAULT_MEMORY},
    {"illegal memory access", MEANS_OWN, FAULT_PROGRAM},
    {"misaligned address", MEANS_OWN, FAULT_PROGRAM},
    {"invalid configuration argument", MEANS_OWN, FAULT_PROGRAM},
    {"too many resources requested for launch", MEANS_OWN, FAULT_PROGRAM},
    {"device-side assert triggered", MEANS_OWN, FAULT_PROGRAM},
    {"Duplicate GPU detected", MEANS_OWN, FAULT_PROGRAM},
    {"Multiple Ranks are using the same GPU", MEANS_OWN, FAULT_PROGRAM},
    {"called MPI_Abort", MEANS_OWN, FAULT_PROGRAM},
    {"MPI_ABORT was invoked", MEANS_OWN, FAULT_PROGRAM},
    {"Memory access fault by GPU", MEANS_OWN, FAULT_PROGRAM},
    {"CUDA error:", MEANS_OWN, FAULT_UNKNOWN},
    {"Cuda failure", MEANS_OWN, FAULT_UNKNOWN},
    {"HIP error:", MEANS_OWN, FAULT_UNKNOWN},
    {"HW Exception by GPU", MEANS_OWN, FAULT_UNKNOWN},
    {"HSA_STATUS_ERROR", MEANS_OWN, FAULT_UNKNOWN},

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
    const char *start = NULL;

    /* Each line meets every pattern, so memmem() and its set-up run only where a part can begin. */
    while (*pattern) {
        line = strchr(line, *pattern);
        if (!line)
            return NULL;
        size_t len = strcspn(pattern, "*");
        line = memmem(line, strlen(line), pattern, len);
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

bool messages_tell_of_outage(const char *error)
{
    static const char *const patterns[] = {
        /* The service says that it is busy or broken. */
        "HTTP*429", "HTTP*502", "HTTP*503", "HTTP*504", "429 Client Error", "Too Many Requests",
        "Internal Server Error", "Bad Gateway", "Gateway Time", "Service*Unavailable", "SlowDown",
        "ate limit", "RateLimit",
        /* It cannot be reached. */
        "ConnectionError", "ConnectError", "ConnectTimeout", "Connection refused",
        "Max retries exceeded", "Temporary failure in name resolution",
        /* It stops answering. */
        "Connection reset", "IncompleteRead", "RemoteDisconnected", "RemoteProtocolError",
        "ReadTimeout", "Read timed out", "The * operation timed out", "CommError*timed out"};

    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (match(error, patterns[i]))
            return true;
    return false;
}

bool messages_tell_of_port(const char *error)
{
    const char *unused;
    const struct known_message *known = messages_find(error, &unused);

    return known && known->meaning == MEANS_PORT_DOWN;
}
