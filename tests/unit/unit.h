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

void add_settings_tests(TCase *tests);
void add_hostlist_tests(TCase *tests);
void add_profile_tests(TCase *tests);
void add_plan_tests(TCase *tests);
void add_roster_tests(TCase *tests);
void add_wire_tests(TCase *tests);
void add_ports_tests(TCase *tests);
void add_rendezvous_tests(TCase *tests);

#endif
