/* What a site gives up by leaving its manager, in whole sentences. They gather in conf->losses. */
#pragma once

#include "tools/opensm/conf_file.h"

/* `source` is the key of opensm.conf, or the other file, that `line` is about. */
PRINTF_LIKE(4)
void opensm_lose(struct opensm_conf *conf, const char *source, unsigned int line,
		 const char *format, ...);

/* Judges the settings that were not carried over, and puts their losses before the others. */
void opensm_find_lost_features(struct opensm_conf *conf);
