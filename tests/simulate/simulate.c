/* Runs schedules, each from its own seed, and says how to replay any that fails. */
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/simulate/schedule.h"

enum { SECONDS_PER_SCHEDULE = 60 };

static char last_words[100];

static void die(int signal_number)
{
	(void)!write(STDERR_FILENO, last_words, strlen(last_words));
	_exit(128 + signal_number);
}

struct tallies {
	uint64_t meetings, changes, digest;
};

static bool passes(uint64_t seed, int verbose, struct tallies *tallies)
{
	struct model *model = model_create(seed);

	snprintf(last_words, sizeof(last_words),
		 "crashed or hung; replay with --seed %" PRIu64 " --schedules 1 --verbose\n", seed);
	alarm(SECONDS_PER_SCHEDULE);
	model->verbose = verbose;
	unsigned int changes;
	const char *verdict = schedule_run(model, &changes);

	if (verdict)
		printf("%s; replay with --seed %" PRIu64 " --schedules 1 --verbose\n", verdict,
		       seed);
	fflush(stdout);
	tallies->changes += changes;
	tallies->meetings += model->violations[RULE_WRITERS_MET].count > 0;
	tallies->digest = tallies->digest * 31 + model->digest;
	model_destroy(model);
	return !verdict;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "schedules", required_argument, NULL, 'n' },
		{ "seed", required_argument, NULL, 's' },
		{ "verbose", no_argument, NULL, 'v' },
		{ 0 },
	};
	uint64_t schedules = 300, seed = 1, failures = 0;
	struct tallies tallies = { 0 };
	int verbose = 0;
	bool understood = true;

	for (int flag; understood && (flag = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (flag == 'v')
			verbose++;
		else
			understood = flag != '?' &&
				     text_number(optarg, flag == 'n' ? &schedules : &seed);
	}
	if (!understood || optind < argc) {
		fprintf(stderr,
			"usage: %s [--schedules N] [--seed FIRST] [--verbose [--verbose]]\n",
			argv[0]);
		return 2;
	}
	signal(SIGABRT, die);
	signal(SIGALRM, die);
#ifndef __SANITIZE_ADDRESS__
	signal(SIGSEGV, die);
#endif
	for (uint64_t i = 0; i < schedules; i++)
		failures += !passes(seed + i, verbose, &tallies);
	printf("digest of the MADs sent: %016" PRIx64 "\n", tallies.digest);
	printf("%" PRIu64 " acknowledged changes were found in force at the end\n",
	       tallies.changes);
	printf("%" PRIu64 " of %" PRIu64 " schedules failed; in %" PRIu64
	       ", a round went on writing as two masters' parts were joined\n",
	       failures, schedules, tallies.meetings);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
