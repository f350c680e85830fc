/* The answers to the policy's questions, from Slurm and from the nodes. */
#ifndef IDR_RUN_QUESTIONS_H
#define IDR_RUN_QUESTIONS_H

#include "run/controller.h"

/* Finds out what the policy has asked. Returns false if no answer has come. */
bool questions_answer(struct controller *c, const struct decision *question);

#endif
