/* A scratch folder, which is also the state folder, for the tests that use files. */
#ifndef IDR_UNIT_FOLDER_H
#define IDR_UNIT_FOLDER_H

void enter_folder(void);
void leave_folder(void);
void append(const char *path, const char *text);

#endif
