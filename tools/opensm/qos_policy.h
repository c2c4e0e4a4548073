/* OpenSM's qos-policy.conf, as far as it chooses an SL by service ID alone or by P_Key alone. */
#pragma once

#include "tools/opensm/conf_file.h"

enum { NO_SL = -1 };

enum qos_match { MATCH_SERVICE, MATCH_PKEY };

/* One range of one rule. */
struct qos_rule {
	enum qos_match match;
	uint64_t first, last;
	int sl; /* NO_SL leaves it to the partition */
	unsigned int line;
};

struct qos_policy {
	const char *name; /* of the file, without its folder */
	struct qos_rule *rules; /* in the order in which OpenSM tries them */
	struct qos_rule
		*spans; /* the services' rules, sorted, less what an earlier one has taken */
	size_t count, span_count;
	int default_sl; /* of the paths that no rule matches */
	unsigned int default_line;
};

/* Whatever else the file says goes to conf->losses. `path` must outlast the policy. */
void qos_policy_read(struct qos_policy *policy, struct reader *reader, struct opensm_conf *conf,
		     const char *path);
void qos_policy_free(struct qos_policy *policy);

/* The first rule that matches the P_Key, or NULL. */
const struct qos_rule *qos_policy_rule_for(const struct qos_policy *policy, uint16_t pkey);
