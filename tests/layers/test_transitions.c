/* Every pair of a role and an event in the election's table, and the rules that hold for all. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "sm/election/transitions.h"

#include <cmocka.h>

/* In the order of enum role and of enum election_action. */
static const char role_letters[] = "DSMC", action_letters[] = "hlsfbwtre";

/*
 * For a manager that is Discovering, Standby, Master and Contested: its next role, and then whether
 * it hands over, notes LIDs, steps down, follows, holds back, waits, takes over, rediscovers and
 * empties its SA.
 */
static const char *const expected[ELECTION_EVENTS][ROLES] = {
	[SEEN_BETTER_MASTER] = { "Slf", "Sf", "Shsf", "Shsf" },
	[SEEN_WORSE_MASTER] = { "Slf", "Sf", "Cb", "C" },
	[SEEN_NO_OTHER_MASTER] = { "D", "S", "M", "Msre" },
	[SEEN_SUCCESSOR] = { "D", "S", "Shsf", "Shsf" },
	[SEEN_BETTER_CANDIDATE] = { "Sw", "Sw", "M", "C" },
	[SEEN_UNDECIDED_PEER] = { "Dw", "Dw", "M", "C" },
	[SEEN_NO_OBJECTION] = { "Mt", "Mt", "M", "C" },
	[VIEW_EXPIRED] = { "Dr", "Dr", "M", "C" },
	[MANAGER_MISSED] = { "Dr", "S", "Msr", "Msr" },
	[OWN_LINK_LOST] = { "Dr", "Dr", "Dsr", "Dsr" },
	[PORT_OVERWRITTEN] = { "D", "S", "Msre", "Msre" },
	[FOUND_UNFIT] = { "D", "S", "Ds", "Ds" },
	[ORDERED_HANDOVER] = { "Mre", "Mre", "Msre", "Msre" },
	[ORDERED_DISCOVER] = { "D", "Dr", "M", "C" },
};

static void each_pair_has_its_outcome(void **state)
{
	(void)state;
	for (enum election_event event = 0; event < ELECTION_EVENTS; event++) {
		for (enum role role = 0; role < ROLES; role++) {
			struct transition transition = election_transition(role, event);
			char outcome[sizeof(action_letters) + 1] = {
				role_letters[transition.next]
			};

			for (size_t action = 0; action_letters[action]; action++)
				if (transition.actions >> action & 1)
					outcome[strlen(outcome)] = action_letters[action];
			if (!expected[event][role] || strcmp(outcome, expected[event][role]) != 0)
				fail_msg("event %d in role %c gives %s", event, role_letters[role],
					 outcome);
		}
	}
}

static void mastery_is_neither_kept_on_an_old_view_nor_lost_with_the_sa_open(void **state)
{
	(void)state;
	for (enum election_event event = 0; event < ELECTION_EVENTS; event++) {
		for (enum role role = 0; role < ROLES; role++) {
			struct transition to = election_transition(role, event);

			if (role >= ROLE_MASTER &&
			    (to.next < ROLE_MASTER || to.actions & DO_REDISCOVER))
				assert_true(to.actions & DO_STEP_DOWN);
			if (role != ROLE_MASTER && to.next == ROLE_MASTER)
				assert_true(event == SEEN_NO_OBJECTION ||
					    to.actions & DO_REDISCOVER);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_pair_has_its_outcome),
		cmocka_unit_test(mastery_is_neither_kept_on_an_old_view_nor_lost_with_the_sa_open),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
