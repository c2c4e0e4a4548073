/* Compares the cabling with its plan some time after each change, and logs what is new. */
#include "sm/sweep/cabling_watch.h"

#include "sm/base/memory.h"
#include "sm/sweep/conductor.h"

/* Cables are moved one end at a time, and a comparison looks at the whole plan. */
#define DELAY (3 * SECONDS)

#define AGAINST_PLAN "against the cabling plan: %s"

static void report_new(struct sm *sm, const struct cabling_comparison *comparison)
{
	struct cabling_watch *watch = &sm->cabling_watch;
	uint64_t *found = allocate(comparison->count, sizeof(*found));

	for (size_t i = 0; i < comparison->count; i++) {
		const struct cabling_difference *difference = &comparison->differences[i];
		struct sentence what = difference_wording(difference).what;

		found[i] = digest_of(what.text, strlen(what.text));
		if (watch->count &&
		    bsearch(&found[i], watch->told, watch->count, sizeof(*found), compare_u64_at))
			continue;
		if (difference->cable.at.port)
			report_at(sm->context, difference->cable.at.port, SEVERITY_WARNING,
				  EVENT_CABLING, AGAINST_PLAN, what.text);
		else
			report(sm->context, SEVERITY_WARNING, EVENT_CABLING, AGAINST_PLAN,
			       what.text);
	}
	if (!comparison->count && (watch->count || !watch->has_told))
		report(sm->context, SEVERITY_INFO, EVENT_CABLING, "the cabling matches its plan");
	sort(found, comparison->count, sizeof(*found), compare_u64_at);
	free(watch->told);
	*watch = (struct cabling_watch){ .told = found,
					 .count = comparison->count,
					 .has_told = true };
}

uint64_t cabling_watch_run(struct sm *sm)
{
	struct cabling_watch *watch = &sm->cabling_watch;

	if (!sm->context->config->sheet || !has_announced(sm->election))
		return NEVER;
	if (needs_take(sm->context, NEED_CABLING_COMPARED) && !watch->due)
		watch->due = sm->context->now + DELAY;
	if (!watch->due || !sweep_is_idle(sm))
		return NEVER;
	if (sm->context->now < watch->due)
		return watch->due;
	struct cabling_comparison comparison =
		cabling_compare(&sm->context->config->plan, sm->fabric);

	report_new(sm, &comparison);
	cabling_comparison_free(&comparison);
	return NEVER;
}
