#include "proto/ticket.h"

#include <stdio.h>
#include <string.h>

#include "config/settings.h"
#include "util/text.h"

void ticket_write(char text[TICKET_SIZE], const struct ticket *ticket)
{
    snprintf(text, TICKET_SIZE, "%u:%s", (unsigned)(uint16_t)ticket->port, ticket->token);
}

bool ticket_read(struct ticket *ticket, const char *text)
{
    char copy[TICKET_SIZE];
    char *token = copy;

    if (strnlen(text, sizeof copy) == sizeof copy)
        return false;
    TEXT_COPY(copy, text);
    if (!text_to_u32(strsep(&token, ":"), PORT_LOWEST, PORT_HIGHEST, &ticket->port) || !token ||
        strlen(token) != TOKEN_LEN || !text_made_of(token, TEXT_DIGITS "abcdef"))
        return false;
    TEXT_COPY(ticket->token, token);
    return true;
}
