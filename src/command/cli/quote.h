/* Printing untrusted text so that its reader takes it as text. */
#ifndef IDR_CLI_QUOTE_H
#define IDR_CLI_QUOTE_H

/* Control characters become '?'. Pads with blanks to `width`. */
void quote_for_terminal(const char *text, int width);

/* Control characters are spelled out, so the output is safe on a terminal too. */
void quote_for_shell(const char *text);

#endif
