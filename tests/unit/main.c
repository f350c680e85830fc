#include <stdlib.h>

#include "unit.h"

#define TIMEOUT_SECONDS 120

int main(void)
{
    static const struct {
        const char *name;
        void (*add)(TCase *tests);
    } suites[] = {
        {"settings", add_settings_tests}, {"hostlist", add_hostlist_tests},
        {"profile", add_profile_tests},   {"plan", add_plan_tests},
        {"roster", add_roster_tests},     {"wire", add_wire_tests},
        {"ports", add_ports_tests},       {"rendezvous", add_rendezvous_tests},
    };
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
