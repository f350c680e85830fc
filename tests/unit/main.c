#include <stdlib.h>

#include "unit.h"
#include "util/log.h"

#define TIMEOUT_SECONDS 120

#define SUITE_ROW(name) {#name, add_##name##_tests},

struct buf logged;

static void keep_line(const char *line)
{
    buf_printf(&logged, "%s\n", line);
}

void keep_log(bool verbose)
{
    log_set_outlets(keep_line, NULL);
    log_set_levels(false, verbose);
}

int main(void)
{
    static const struct {
        const char *name;
        void (*add)(TCase *tests);
    } suites[] = {SUITES(SUITE_ROW)};
    SRunner *runner = srunner_create(NULL);

    for (size_t i = 0; i < COUNT_OF(suites); i++) {
        Suite *suite = suite_create(suites[i].name);
        TCase *tests = tcase_create(suites[i].name);
        tcase_set_timeout(tests, TIMEOUT_SECONDS);
        suites[i].add(tests);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
    }
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
