/* The intent by itself: its text form, and merges in random orders. */
#include "sm/base/memory.h"
#include "sm/intent/merge.h"
#include "sm/intent/words.h"

#include "tests/model/testing.h"

enum { COPIES = 3, KEYS = 6 };

struct replica {
	struct intent *intent;
	uint64_t horizons[COPIES];
	unsigned int losses;
};

static void ignore(void *context, const struct record *record)
{
	(void)context, (void)record;
}

static void count_loss(void *replica, const struct record *loser, const struct record *winner)
{
	assert_true(stamp_is_later(winner->stamp, loser->stamp));
	((struct replica *)replica)->losses++;
}

static struct copy through_text(struct intent *intent, uint64_t since)
{
	struct problem problem;
	struct copy copy = { .intent = intent, .since = since };
	size_t size;
	char *text = copy_encode(&copy, &size);

	if (!copy_decode(&copy, "copy", text, size, &problem))
		fail_msg("%s", problem.text);
	free(text);
	return copy;
}

static void fetch(struct replica *replicas, int to, int from)
{
	struct replica *ours = &replicas[to];
	const struct merge_listener listener = { ours, ignore, count_loss };
	struct intent *theirs = replicas[from].intent;
	struct copy copy =
		through_text(theirs, merge_needs_since(ours->intent, theirs, ours->horizons[from]));

	merge(ours->intent, &copy, &listener);
	ours->horizons[from] = theirs->horizon;
	intent_destroy(copy.intent);
}

static void open_replicas(struct replica *replicas)
{
	for (int i = 0; i < COPIES; i++) {
		replicas[i] = (struct replica){ .intent = intent_create() };
		intent_begin_author(replicas[i].intent, i + 1, 1000);
	}
}

static void close_replicas(struct replica *replicas)
{
	for (int i = 0; i < COPIES; i++)
		intent_destroy(replicas[i].intent);
}

static void fetch_all(struct replica *replicas)
{
	for (int turn = 0; turn < 2 * COPIES * COPIES; turn++)
		if (turn % COPIES != turn / COPIES % COPIES)
			fetch(replicas, turn % COPIES, turn / COPIES % COPIES);
}

static const char *value_in(const struct replica *replica, const char *key)
{
	const char *value = intent_value(replica->intent, key);

	return value ? value : "(none)";
}

static void restart(struct replica *replica, uint64_t port_guid, uint64_t clock)
{
	struct copy file = through_text(replica->intent, 0);

	intent_destroy(replica->intent);
	*replica = (struct replica){ .intent = file.intent };
	intent_begin_author(replica->intent, port_guid, clock);
}

/* The clocks jump about, and there are enough restarts for old authors to be dropped. */
TEST(copies_agree_whatever_the_order_of_changes_restarts_and_merges)
{
	for (int history = 0; history < 60; history++) {
		struct replica replicas[COPIES];
		char key[KEY_SIZE], value[16];

		open_replicas(replicas);
		for (int step = 0; step < 500; step++) {
			int at = (int)model_random(model, COPIES),
			    other = (at + 1 + (int)model_random(model, 2)) % COPIES;
			uint32_t deed = model_random(model, 5);

			snprintf(key, sizeof(key), "future %u", model_random(model, KEYS));
			snprintf(value, sizeof(value), "%d", step);
			replicas[at].intent->clock = model_random(model, 100000);
			if (deed == 0)
				intent_set(replicas[at].intent, key, value);
			else if (deed == 1)
				intent_remove(replicas[at].intent, key, "");
			else if (deed == 2)
				restart(&replicas[at], at + 1, model_random(model, 100000));
			else
				fetch(replicas, at, other);
		}
		fetch_all(replicas);
		for (int i = 0; i < KEYS * COPIES; i++) {
			snprintf(key, sizeof(key), "future %d", i / COPIES);
			assert_string_equal(value_in(&replicas[i % COPIES], key),
					    value_in(replicas, key));
		}
		assert_true(replicas[0].intent->horizon > 0);
		close_replicas(replicas);
	}
}

TEST(a_change_made_in_knowledge_of_another_wins_against_any_clock_and_is_no_conflict)
{
	struct replica replicas[COPIES];

	(void)model;
	open_replicas(replicas);
	replicas[0].intent->clock = UINT64_C(1) << 60;
	intent_own_serial(replicas[0].intent);
	intent_set(replicas[0].intent, "future 1", "early");
	fetch(replicas, 1, 0);
	intent_set(replicas[1].intent, "future 1", "late");
	fetch_all(replicas);
	assert_string_equal(value_in(&replicas[0], "future 1"), "late");
	assert_int_equal(replicas[0].losses + replicas[1].losses + replicas[2].losses, 0);
	close_replicas(replicas);
}

TEST(a_copy_that_slept_through_more_removals_than_are_kept_revives_nothing)
{
	struct replica replicas[COPIES];
	char key[32];

	(void)model;
	open_replicas(replicas);
	intent_set(replicas[0].intent, "future old", "");
	intent_set(replicas[0].intent, "future lasting", "yes");
	fetch_all(replicas);
	intent_remove(replicas[0].intent, "future old", "");
	for (int i = 0; i <= MOST_REMOVALS; i++) {
		snprintf(key, sizeof(key), "future %d", i);
		intent_own_serial(replicas[0].intent);
		intent_set(replicas[0].intent, key, "");
		intent_remove(replicas[0].intent, key, "");
	}
	assert_null(intent_find(replicas[0].intent, "future old"));
	assert_true(replicas[0].intent->removals <= MOST_REMOVALS);
	fetch(replicas, 0, 1);
	fetch(replicas, 1, 0);
	for (int i = 0; i < 2; i++) {
		assert_null(intent_value(replicas[i].intent, "future old"));
		assert_string_equal(value_in(&replicas[i], "future lasting"), "yes");
	}
	close_replicas(replicas);
}

TEST(any_text_survives_as_one_word)
{
	for (int round = 0; round < 500; round++) {
		char text[20] = "", again[sizeof(text)];
		struct draft draft;

		for (uint32_t i = model_random(model, sizeof(text)); i-- > 0;)
			text[i] = (char)(1 + model_random(model, 255));
		draft_begin(&draft);
		draft_text(&draft, text, sizeof(text));
		char *word = draft_end(&draft);
		struct scan scan = { .rest = word };

		scan_text(&scan, again, sizeof(again));
		assert_string_equal(again, text);
		assert_false(scan.bad || *scan.rest);
		free(word);
	}
}

TEST(a_text_with_any_byte_changed_is_refused_or_means_the_same)
{
	struct copy copy = { .intent = intent_create() }, read;
	struct problem problem;
	size_t size, refusals = 0;

	(void)model;
	intent_begin_author(copy.intent, 1, 1000);
	intent_set(copy.intent, "lid 7", "0x00000000000000a1 0");
	intent_set(copy.intent, "drain 0x00000000000000b0 3", "");
	char *text = copy_encode(&copy, &size);

	for (size_t at = 0; at < 8 * size; at++) {
		text[at / 8] = (char)(text[at / 8] ^ 1 << at % 8);
		if (copy_decode(&read, "copy", text, size, &problem)) {
			assert_int_equal(strtoull(intent_value(read.intent, "lid 7"), NULL, 0),
					 0xa1);
			assert_non_null(intent_value(read.intent, "drain 0x00000000000000b0 3"));
			assert_int_equal(authors_digest(&read.intent->authors),
					 authors_digest(&copy.intent->authors));
		}
		refusals += !read.intent;
		intent_destroy(read.intent);
		text[at / 8] = (char)(text[at / 8] ^ 1 << at % 8);
	}
	assert_true(refusals > 7 * size);
	free(text);
	intent_destroy(copy.intent);
}
