#include "roster/checkin.h"

#include "util/text.h"

void checkin_notice(struct checkin *checkin, enum notice_kind kind, uint32_t a, uint32_t b,
                    const char *text)
{
    if (checkin->notice_count == NOTICE_KINDS)
        return;
    struct notice *notice = &checkin->notices[checkin->notice_count++];
    *notice = (struct notice){.kind = kind, .a = a, .b = b};
    TEXT_COPY(notice->text, text);
}
