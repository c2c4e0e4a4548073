/* Checks the values in a request that changes a tenant. */
#include "sm/control/tenants.h"

#include <inttypes.h>

#include "sm/fabric/path.h"

enum { CALLER_SIZE = 96, MOST_GBPS = UINT16_MAX };

static bool read_pkey(struct tenant_change *change, const char *text, struct problem *problem)
{
	uint64_t number = 0;

	if (text && (!text_number(text, &number) || number > UINT16_MAX || !pkey_base(number)))
		return fail(problem, "a P_Key is a number from 0x0001 to 0x7ffe, not %s", text);
	change->pkey = pkey_base(number);
	return true;
}

static bool read_mtu(struct tenant_change *change, const json_t *bytes, struct problem *problem)
{
	for (int code = MTU_256; code <= MTU_4096; code++)
		if (json_integer_value(bytes) == mtu_bytes(code))
			change->mtu = code;
	return !bytes || change->mtu != NOT_GIVEN ||
	       fail(problem, "an MTU is 256, 512, 1024, 2048 or 4096");
}

static bool read_rate(struct tenant_change *change, const json_t *rate, struct problem *problem)
{
	double gbps = json_number_value(rate);
	uint32_t mbps = gbps > 0 && gbps < MOST_GBPS ? (uint32_t)(gbps * 1000) : 0;

	if (!rate)
		return true;
	change->rate = rate_code_at_most(mbps);
	return rate_code_mbps(change->rate) == mbps ||
	       fail(problem, "a rate is that of a link in Gb/s, such as 2.5, 10, 56 or 200");
}

static bool read_sl(struct tenant_change *change, const json_t *sl, struct problem *problem)
{
	json_int_t number = json_is_integer(sl) ? json_integer_value(sl) : NOT_GIVEN;

	if (sl && (number < 0 || number >= SL_COUNT))
		return fail(problem, "an SL is a number from 0 to %d", SL_COUNT - 1);
	change->sl = (int)number;
	return true;
}

bool tenant_request(struct sm *sm, json_t *partition, bool adds, struct caller caller,
		    struct problem *problem)
{
	struct tenant_change change = { .mtu = NOT_GIVEN, .rate = NOT_GIVEN, .ipoib = NOT_GIVEN };
	json_t *members = NULL, *mtu = NULL, *rate = NULL, *sl = NULL;
	const char *pkey = NULL, *user = NULL;
	int limited = false, index0 = false;
	char who[CALLER_SIZE];
	json_error_t error;

	if (!partition)
		return fail(problem, "bad request: it has no \"partition\"");
	if (json_unpack_ex(partition, &error, JSON_STRICT,
			   adds ? "{s?s s?s s?o s?s s?b s?b s?b s?o s?o s?o}" : "{s?s s?s s?o s?s}",
			   "name", &change.name, "pkey", &pkey, "members", &members, "user", &user,
			   "limited", &limited, "index0", &index0, "ipoib", &change.ipoib, "mtu",
			   &mtu, "rate", &rate, "sl", &sl))
		return fail(problem, "bad request: %s", error.text);
	if (members && !json_is_array(members))
		return fail(problem, "bad request: \"members\" must be a list");
	/* The user is only the caller's word, so what the kernel says comes first. */
	snprintf(who, sizeof(who), "uid %" PRIu32 ", pid %" PRIu32 "%s%s", caller.uid, caller.pid,
		 user ? ", for " : "", user ? user : "");
	change.caller = who;
	change.members = members;
	change.limited = limited;
	change.index0 = index0;
	return read_pkey(&change, pkey, problem) && read_mtu(&change, mtu, problem) &&
	       read_rate(&change, rate, problem) && read_sl(&change, sl, problem) &&
	       (adds ? sm_add_to_tenant : sm_remove_from_tenant)(sm, &change, problem);
}
