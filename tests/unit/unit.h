/* What the Check suites share. Each file defines one add_*_tests(). */
#ifndef IDR_TESTS_UNIT_H
#define IDR_TESTS_UNIT_H

#include <check.h>
#include <stdint.h>
#include <string.h>

#include "util/buf.h"
#include "util/text.h"

#define assert_has(text, part) ck_assert_msg(strstr(text, part), "'%s' lacks '%s'", text, part)
#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, COUNT_OF(table))

/* The same numbers on every machine, from a seed that a failure names. */
static inline uint32_t random_below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * limit >> 32);
}

/* Sends the log, verbose lines too, into `logged`. */
extern struct buf logged;
void keep_log(bool verbose);

/* clang-format off */
#define SUITES(each) \
    each(settings) each(hostlist) each(profile) each(plan) each(gpus) each(program) each(roster) \
    each(protocol) each(ports) each(network) each(session) each(node) each(cause) each(verdict) \
    each(monitor) each(stacks) each(progress) each(health) each(findings) each(policy) each(run) \
    each(slurm) each(steps) each(checkpoints)
/* clang-format on */
#define DECLARE_SUITE(name) void add_##name##_tests(TCase *tests);
SUITES(DECLARE_SUITE)

#endif
