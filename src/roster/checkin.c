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

void checkin_word_notices(struct checkin *checkin)
{
    for (uint32_t i = 0; i < checkin->notice_count; i++) {
        const struct notice *notice = &checkin->notices[i];
        if (notice->kind < NOTICE_WORDED_KINDS)
            notice_word(checkin->sentences[notice->kind], notice, checkin->node);
    }
}
