/* What a step's command line starts. We read it, and never rewrite it. */
#ifndef IDR_PROGRAM_PROGRAM_H
#define IDR_PROGRAM_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum program_kind {
    PROGRAM_OTHER,    /* a script or anything else that may hide a launcher */
    PROGRAM_PYTHON,   /* Python itself, with no launcher */
    PROGRAM_LAUNCHER, /* starts PyTorch workers of its own, as torchrun does */
    PROGRAM_MPI,      /* mpirun or one of its daemons, whose children have MPI's ranks */
    PROGRAM_SLURM,    /* srun, sbatch or salloc */
};

#define PROGRAM_ALL_GPUS UINT32_MAX

/* The numbers are 0 where the command line does not tell. */
struct program {
    enum program_kind kind;
    const char *name;    /* of a launcher */
    bool standalone;     /* it is told to form a world by itself */
    bool ignores_step;   /* it does so unless it is given hosts */
    uint32_t nodes;      /* how many copies of itself it expects */
    uint32_t workers;    /* of each copy; may be PROGRAM_ALL_GPUS */
    char fixed_rank[48]; /* an argument that gives every copy the same node rank, or "" */
};

/* `argv` ends with NULL, and may be NULL. */
struct program program_read(char *const *argv);

/* The kind of a program or a Python module, by its name alone. */
enum program_kind program_kind_of(const char *name);

/* Whether our PET_ variables would contradict its arguments, in a step of this many tasks. */
bool program_has_own_world(const struct program *program, uint32_t tasks);

/* The program and its script, as in "python train.py". Other arguments may hold secrets. */
void program_name(char *name, size_t size, char *const *argv);

#endif
