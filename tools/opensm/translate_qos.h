/* Writes the [class] sections that match OpenSM's QoS tables and QoS policy. */
#pragma once

#include "sm/config/config.h"
#include "tools/opensm/qos_policy.h"

/* `config` has the limit on lanes and the partitions that have been carried over. */
void opensm_translate_qos(struct opensm_conf *conf, const struct config *config,
			  const struct qos_policy *policy, FILE *out);
