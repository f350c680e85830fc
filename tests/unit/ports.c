#include <unistd.h>

#include "net/address.h"
#include "net/ports.h"
#include "srun/listener.h"
#include "unit.h"

static struct error err;

/* Eight ports that are free just now. */
static struct settings free_range(void)
{
    struct settings wide = {.port_low = 10000, .port_high = 19999};
    struct ports a = {0};
    struct ports b = {0};

    do {
        wide.port_low = a.count ? a.first + PORT_BLOCK : wide.port_low + (uint32_t)getpid() % 5000;
        ports_release(&a);
        ports_release(&b);
        ck_assert_int_eq(ports_claim(&a, &wide, wide.port_low, &err), 0);
        ck_assert_int_eq(ports_claim(&b, &wide, wide.port_low, &err), 0);
    } while (b.first != a.first + PORT_BLOCK);
    ports_release(&a);
    ports_release(&b);
    return (struct settings){.port_low = a.first, .port_high = a.first + 7};
}

static int listen_on(uint32_t port)
{
    const int yes = 1;
    union endpoint endpoint;
    socklen_t size = address_parse(&endpoint, "127.0.0.1", port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    return bind(fd, &endpoint.any, size) < 0 ? -1 : listen(fd, 1);
}

START_TEST(a_block_has_one_owner_who_can_listen)
{
    const struct settings range = free_range();
    struct ports a = {0};
    struct ports b = {0};
    struct ports c = {0};

    ck_assert_int_eq(ports_claim(&a, &range, range.port_low + 4, &err), 0);
    ck_assert_int_eq(ports_claim(&b, &range, range.port_low + 4, &err), 0);
    ck_assert(a.first == range.port_low + 4 && b.first == range.port_low);
    ck_assert_int_eq(ports_claim(&c, &range, range.port_low, &err), -1);
    assert_has(err.text, "no 4 free ports");
    ck_assert_int_eq(listen_on(a.first), 0);
    ports_release(&b);
    ck_assert(ports_claim(&c, &range, a.first, &err) == 0 && c.first == range.port_low);
}
END_TEST

START_TEST(listeners_are_avoided)
{
    struct settings range = free_range();
    struct ports ports = {0};

    ck_assert(listen_on(range.port_low + 1) == 0 && listen_on(range.port_low + 6) == 0);
    ck_assert_int_eq(ports_claim_guess(&ports, &range, range.port_low, &err), -1);
    ck_assert_int_eq(ports_claim(&ports, &range, range.port_low, &err), 0);
    ck_assert_uint_eq(ports.first, range.port_low + 2);
    ports_release(&ports);
    range.port = range.port_low + 1;
    ck_assert_int_eq(ports_claim(&ports, &range, range.port, &err), -1);
    assert_has(err.text, "is in use");
}
END_TEST

START_TEST(srun_listens_inside_its_range)
{
    uint16_t low = (uint16_t)free_range().port_low;
    const uint16_t range[] = {low, (uint16_t)(low + 1)};
    struct ticket a;
    struct ticket b;

    ck_assert(listener_open(&a, range, &err) >= 0 && listener_open(&b, range, &err) >= 0);
    ck_assert_uint_eq(a.port + b.port, 2U * low + 1);
    ck_assert_str_ne(a.token, b.token);
    ck_assert_int_eq(listener_open(&a, range, &err), -1);
    assert_has(err.text, "has no free port");
}
END_TEST

START_TEST(public_addresses)
{
    static const char *const private[] = {"127.0.1.1", "::1", "::ffff:127.0.0.1",
                                          "fe80::1",   "",    "n1"};

    ck_assert(address_is_public("10.0.0.1") && address_is_public("fd00::1"));
    for (size_t i = 0; i < COUNT_OF(private); i++)
        ck_assert_msg(!address_is_public(private[i]), "%s", private[i]);
}
END_TEST

void add_ports_tests(TCase *tests)
{
    tcase_add_test(tests, a_block_has_one_owner_who_can_listen);
    tcase_add_test(tests, listeners_are_avoided);
    tcase_add_test(tests, srun_listens_inside_its_range);
    tcase_add_test(tests, public_addresses);
}
