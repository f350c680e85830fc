/* --idr-torch=help. */
#include <stdio.h>
#include <stdlib.h>

#include "hooks.h"

/* "idr-torch doctor" reads the first line, and those after the table. */
_Noreturn void help_print(const struct site *site)
{
    struct buf text = {0};

    buf_printf(&text, HELP_RELEASE PACKAGE_VERSION HELP_PATH "%s\n\n", copies_own_path());
    buf_puts(&text, "usage: --idr-torch[=SETTING,...], or " OPTIONS_VARIABLE "=SETTING,...\n");
    layers_help(&text);
    buf_puts(&text, "\n");
    internals_write_missing(&text);
    buf_puts(&text, HELP_SITE);
    for (int i = 0; i < site->count; i++)
        buf_printf(&text, " %s", site->words[i]);
    printf("%s%s\n", buf_text(&text), site->count ? "" : HELP_NO_SITE);
    exit(EXIT_SUCCESS);
}
