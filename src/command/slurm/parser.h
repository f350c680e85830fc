/*
 * The one reader of what Slurm's commands print.
 *
 * A job's name, comment and paths are the user's own text. They may hold blanks, line ends and
 * words such as "JobState=FAILED", and scontrol prints them between its fields with no quoting. So
 * a job is read from squeue, which ends each value with a random mark of our choice. Of scontrol's
 * text we read only the parts that stand before any text of a user's.
 */
#ifndef IDR_SLURM_PARSER_H
#define IDR_SLURM_PARSER_H

#include "job/node_set.h"

#include <stdint.h>

#define PARSER_MARK_SIZE 18

void parser_make_mark(char mark[PARSER_MARK_SIZE]);

/*
 * Takes the next `count` values off `rest`, which it edits. The first must be a number, so that a
 * warning on the lines before it is told apart. Slurm's words for "none" become "".
 */
bool parser_next_row(char **rest, const char *mark, const char **values, size_t count);

/* One line of "scontrol -o show step". */
struct step_line {
    uint32_t id;
    int64_t start;
    const char *nodes;
    const char *name;
};

/* Takes the next step off `rest`. It passes over the batch script and others with no number. */
bool parser_next_step(char **rest, struct step_line *step);

/* Some nodes of a job, and their GPUs as --gres takes them, such as "gpu:a100:2" or "none". */
struct gpu_line {
    const char *nodes;
    const char *gres;
};

/* Returns the part of "scontrol -d show job" that has those lines, and cuts the rest off. */
char *parser_find_gpu_lines(char *text, const char *job_name);
bool parser_next_gpu_line(char **rest, struct gpu_line *line);

/* Copies the value of a key such as " GraceTime=", or "". For a line with no text of a user's. */
void parser_get_field(char *value, size_t size, const char *line, const char *key);

/* Copies one setting of "scontrol show config", or "". */
void parser_get_setting(char *value, size_t size, const char *config, const char *name);

/* A size such as "1536M" or "62.50G", in whole megabytes. */
uint64_t parser_read_megabytes(const char *size);

#endif
