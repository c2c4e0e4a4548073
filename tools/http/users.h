/* The file of users, whose lines are USER:PASSWORD or USER:HASH. */
#pragma once

#include "sm/base/text.h"

struct users;

/* NULL on failure, and for a file that others can read or write. No message quotes a password. */
struct users *users_load(const char *path, struct problem *problem);
void users_free(struct users *users);

/* Either may be NULL. */
bool users_admit(const struct users *users, const char *name, const char *password);
