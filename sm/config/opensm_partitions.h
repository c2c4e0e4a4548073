/* Reads OpenSM's partitions.conf. */
#pragma once

#include "sm/config/partitions.h"

/* NULL after a complaint. */
struct partition_set *opensm_partitions_read(struct reader *reader, const char *path);
