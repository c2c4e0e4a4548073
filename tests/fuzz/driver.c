/*
 * Runs $FUZZ_TARGET without libFuzzer, on its seeds and on mutants that are the same every time.
 *
 *	fuzz [MUTANTS [SEED]]
 *	fuzz --seeds FOLDER
 */
#include <limits.h>

#include "tests/fuzz/fuzz.h"

enum { MOST_MUTATIONS = 4, LONGEST_PIECE = 32 };

static size_t below(unsigned int *state, size_t limit)
{
	return (size_t)rand_r(state) % limit;
}

/* Grows it by at most LONGEST_PIECE, and never empties it. */
static void mutate(struct seed *input, unsigned int *state)
{
	static const uint8_t edges[] = {
		0, 1, 2, 0x7f, 0x80, 0xc0, 0xfe, 0xff, '0', '9', '\n', ' '
	};
	const struct seed *donor = &seeds[below(state, seed_count)];
	size_t at = below(state, input->size), from = below(state, donor->size);
	size_t length = 1 + below(state, LONGEST_PIECE), rest = input->size - at;
	uint8_t *place = input->bytes + at;

	switch (below(state, 8)) {
	case 0:
		length = length < rest ? length : rest - 1;
		memmove(place, place + length, rest - length);
		input->size -= length;
		break;
	case 1:
		length = length < donor->size - from ? length : donor->size - from;
		memmove(place + length, place, rest);
		memcpy(place, donor->bytes + from, length);
		input->size += length;
		break;
	case 2:
		*place = below(state, 256);
		break;
	case 3:
	case 4:
		*place = edges[below(state, COUNT(edges))];
		break;
	default:
		*place ^= 1 << below(state, 8);
	}
}

static void try_mutant(unsigned int *state)
{
	const struct seed *seed = &seeds[below(state, seed_count)];
	struct seed input = { allocate(seed->size + (size_t)MOST_MUTATIONS * LONGEST_PIECE, 1),
			      seed->size };

	memcpy(input.bytes, seed->bytes, seed->size);
	for (size_t count = 1 + below(state, MOST_MUTATIONS); count > 0; count--)
		mutate(&input, state);
	/* With no room to spare, so that ASan sees a read past the end. */
	input.bytes = reallocate(input.bytes, input.size, 1);
	LLVMFuzzerTestOneInput(input.bytes, input.size);
	free(input.bytes);
}

static void write_seeds(const char *folder)
{
	char path[PATH_MAX];

	for (size_t i = 0; i < seed_count; i++) {
		snprintf(path, sizeof(path), "%s/seed-%zu", folder, i);
		FILE *file = fopen(path, "we");

		require(file && fwrite(seeds[i].bytes, seeds[i].size, 1, file) && !fclose(file),
			"a seed cannot be written");
	}
}

int main(int argc, char **argv)
{
	const struct target *target = chosen_target();
	int status = EXIT_SUCCESS;

	target->make_seeds();
	if (argc == 3 && !strcmp(argv[1], "--seeds")) {
		write_seeds(argv[2]);
		return status;
	}
	unsigned long mutants = argc > 1 ? strtoul(argv[1], NULL, 10) : target->short_run;
	unsigned int state = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;

	for (size_t i = 0; i < seed_count; i++) {
		if (target->try(seeds[i].bytes, seeds[i].size))
			continue;
		printf("seed %zu is refused, so its mutants would not get far\n", i);
		status = EXIT_FAILURE;
	}
	while (mutants--)
		try_mutant(&state);
	return status;
}
