/* The one line that a failing function leaves for its caller. */
#ifndef IDR_UTIL_ERROR_H
#define IDR_UTIL_ERROR_H

#define ERROR_MAX 768
#define MESSAGE_PREFIX "idr-torch: "
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

struct error {
    char text[ERROR_MAX];
};

/* Fills `err`. Arguments may point into it. Control characters become '?'. */
void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Describes and fails in one statement. A macro, so that analysers see the -1. */
#define error_set(...) (error_format(__VA_ARGS__), -1)

#endif
