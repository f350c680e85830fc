/* What a decision means for the attempt's line in the journal, for its record, and for notify=. */
#ifndef IDR_RUN_CLOSING_H
#define IDR_RUN_CLOSING_H

#include "run/controller.h"
#include "run/keeper.h"

/* What the controller says and leaves behind when an attempt is closed. */
struct closing {
    struct buf line; /* about what follows the attempt */
    cJSON *record;   /* NULL if the attempt gets none */
    struct line_end end;
};

/* Call it with the journal locked. It fills `closing` only if the decision closes the attempt. */
void closing_write_attempt(struct closing *closing, struct controller *c, const struct decision *d);

#endif
