/* What a node tells srun about one task, made from its slot. */
#ifndef IDR_WATCH_TASK_REPORTS_H
#define IDR_WATCH_TASK_REPORTS_H

#include "watch/task/board.h"

/* How the program has ended, or with `still_runs` where it stands. */
void report_ending(struct ending *ending, const struct node_part *node, uint32_t local_rank,
                   bool still_runs);

/* Fills the cause and the workers. */
void report_places(struct stack_report *report, const struct node_part *node, uint32_t local_rank);

/* `printed_at` is when a task last printed, by clock_now(), or 0. */
struct handlers report_handlers(const struct node_part *node, int64_t printed_at);

/* Of all the node's tasks together. */
struct training_lines report_training_lines(const struct node_part *node);
struct training_report report_training(const struct node_part *node);

#endif
