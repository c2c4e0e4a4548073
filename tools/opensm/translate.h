/* Writes the ibsmd.conf that says what OpenSM's files say. */
#pragma once

#include <limits.h>

#include "tools/opensm/conf_file.h"

/*
 * Also fills conf->losses. Looks for OpenSM's other files in `folder`.
 * `qos` says that OpenSM is started with --qos.
 */
void opensm_translate(struct opensm_conf *conf, const char *folder, bool qos, FILE *out);

struct path {
	char text[PATH_MAX];
};

struct path path_in(const char *folder, const char *name);
