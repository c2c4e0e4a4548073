/* Chooses the target, and has what all targets need. */
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

static const struct target *const targets[] = {
	&smp_target,        &answers_target,  &sa_target,     &socket_target, &ini_target,
	&partitions_target, &names_target,    &import_target, &state_target,  &capture_target,
	&tables_target,     &snapshot_target, &copy_target,   &http_target,   &sheet_target,
};

struct seed *seeds;
size_t seed_count;

const struct target *chosen_target(void)
{
	const char *name = getenv("FUZZ_TARGET");

	for (size_t i = 0; name && i < COUNT(targets); i++)
		if (!strcmp(name, targets[i]->name))
			return targets[i];
	fputs("Set FUZZ_TARGET to one of these:\n", stderr);
	for (size_t i = 0; i < COUNT(targets); i++)
		puts(targets[i]->name);
	exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	chosen_target()->try(bytes, size);
	return 0;
}

void sow(const void *bytes, size_t size)
{
	*APPEND(seeds, seed_count) = (struct seed){ duplicate(bytes, size), size };
}

void sow_text(const char *text)
{
	sow(text, strlen(text));
}

void require(bool condition, const char *complaint)
{
	if (condition)
		return;
	dprintf(STDERR_FILENO, "fault: %s\n", complaint);
	abort();
}

FILE *nowhere(void)
{
	static FILE *file;

	if (!file)
		file = or_die(fopen("/dev/null", "we"));
	return file;
}
