/* MTUs, rates and packet lives: what a request's selector allows, and what can be offered. */
#include "sm/sa/state.h"

/* Rate codes are not in order of speed. */
static uint32_t magnitude(enum selector_kind kind, uint8_t code)
{
	return kind == SELECT_RATE ? rate_code_mbps(code) : code;
}

static bool is_valid(enum selector_kind kind, uint8_t code)
{
	if (kind == SELECT_LIFE)
		return code == without_selector(code);
	return (kind == SELECT_MTU ? mtu_bytes(code) : rate_code_mbps(code)) != 0;
}

bool selector_allows(enum selector_kind kind, uint8_t asked, uint8_t code)
{
	unsigned int selector = asked >> UMAD_SA_SELECTOR_SHIFT;
	uint32_t bound = magnitude(kind, without_selector(asked));
	uint32_t value = magnitude(kind, without_selector(code));

	if (selector == UMAD_SA_SELECTOR_LARGEST_AVAIL)
		return true;
	if (!is_valid(kind, without_selector(asked)))
		return false;
	if (selector == UMAD_SA_SELECTOR_EXACTLY)
		return value == bound;
	return selector == UMAD_SA_SELECTOR_LESS_THAN ? value < bound : value > bound;
}

bool selector_lower(enum selector_kind kind, uint8_t asked, uint8_t *code)
{
	uint8_t lower = without_selector(asked);

	if (selector_allows(kind, asked, *code))
		return true;
	if (asked >> UMAD_SA_SELECTOR_SHIFT == UMAD_SA_SELECTOR_LESS_THAN)
		lower = kind == SELECT_RATE ? path_rate_code(rate_code_mbps(lower) - 1, 0)
					    : lower - 1;
	if (!is_valid(kind, lower) || magnitude(kind, lower) > magnitude(kind, *code))
		return false;
	*code = lower;
	return selector_allows(kind, asked, lower);
}

uint8_t rate_for_ports(const struct sa *sa, uint32_t mbps, const struct port *a,
		       const struct port *b)
{
	uint64_t ceiling = sa->context->config->max_path_gbps * UINT64_C(1000);

	if (ceiling && ceiling < mbps)
		mbps = ceiling;
	return path_rate_code(mbps, port_capabilities(a) & port_capabilities(b));
}
