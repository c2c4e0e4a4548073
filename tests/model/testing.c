/* The main function of every program that is made of TESTs. */
#include "tests/model/testing.h"

static struct model_test *first_test, **last_link = &first_test;
static size_t test_count;

void enlist_model_test(struct model_test *test)
{
	*last_link = test;
	last_link = &test->next;
	test_count++;
}

static void begin_test(void **state)
{
	struct model_test *test = *state;

	test->model = model_create(test->seed);
	test->body(test->model);
}

static int end_test(void **state)
{
	model_destroy(((struct model_test *)*state)->model);
	return 0;
}

int main(int argc, char **argv)
{
	struct CMUnitTest *tests = calloc(test_count, sizeof(*tests)), *next = tests;

	if (!tests)
		return EXIT_FAILURE;
	for (struct model_test *test = first_test; test; test = test->next) {
		test->seed = argc > 2 ? strtoull(argv[2], NULL, 0) : 1;
		*next++ = (struct CMUnitTest){ test->name, begin_test, NULL, end_test, test };
	}
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	int failures = _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL);

	free(tests);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

const char *pkeys_of(const struct model_port *port)
{
	static char text[5 * MODEL_PKEYS + 1];
	size_t count = MODEL_PKEYS;

	while (count > 1 && !port->set.pkeys[count - 1])
		count--;
	for (size_t i = 0; i < count; i++)
		sprintf(text + 5 * i, " %04x", port->set.pkeys[i]);
	return text + 1;
}
