/* The target for copies of the intent: the decoder, the merge, and every reader of a record. */
#include <inttypes.h>

#include "mad/sa.h"
#include "tests/fuzz/fuzz.h"

/* A mutant would hardly ever pass the last line's check, so that line is made for it. */
static char *with_last_line(const uint8_t *bytes, size_t *size)
{
	struct problem problem;
	struct lines lines;
	uint32_t check = 0;
	char *text;

	if (lines_from(&lines, "copy", (const char *)bytes, *size, &problem)) {
		next_tidy_line(&lines);
		for (const char *line; (line = next_tidy_line(&lines));)
			for (; *line; line++)
				check = (check ^ (*line | 0x20)) * 0x01000193U;
		lines_close(&lines);
	}
	size_t body = *size;
	FILE *out = or_die(open_memstream(&text, size));

	fwrite(bytes, 1, body, out);
	fprintf(out, "\nend %" PRIu32 "\n", check);
	fclose(out);
	return text;
}

/* The text is a standby's state file, so the master gets it over the fabric, and both take over. */
static bool try_copy(const uint8_t *bytes, size_t size)
{
	char *text = with_last_line(bytes, &size);
	struct problem problem;
	struct stored stored;
	bool taken = stored_decode(&stored, "copy", text, size, &problem);

	stored_free(&stored);
	if (!taken) {
		free(text);
		return false;
	}
	struct model *model = fabric_create();
	struct model_manager *master = model->managers[0];
	struct model_manager *standby = model_start(model->hosts[3], NULL);

	model_kill(standby);
	model_run(model, SECONDS);
	standby->state = text;
	standby->state_size = size;
	model_start(standby->port, load_config(full_config, strlen(full_config)));
	model_run(model, 2 * SECONDS);
	struct buffer reply = reply_to(model, true, "{\"version\":1,\"request\":\"snapshot\"}", 34);

	buffer_free(&reply);
	model_kill(master);
	model_run(model, 2 * SECONDS);
	require(stored_decode(&stored, "copy", standby->state, standby->state_size, &problem),
		problem.text);
	stored_free(&stored);
	fabric_destroy(model, 1U << RULE_FORWARDING_LOOP);
	return true;
}

static void sow_copies(void)
{
	struct model *model = fabric_bring_up(fabric_create());
	struct model_manager *master = model->managers[0];
	struct service_record service = { .id = 7, .lease = UINT32_MAX };
	struct problem problem;

	put_be(service.gid + 8, 8, model->hosts[1]->guid);
	model_ask(model_sa_request(model->hosts[1], UMAD_METHOD_SET, UMAD_SA_ATTR_SERVICE_REC,
				   SERVICE_ID | SERVICE_GID, &service, sizeof(service)));
	require(sm_drain(master->sm, model_node(model, "spine0")->guid, 0, true, &problem),
		problem.text);
	model_power(model->hosts[2]->node, false);
	model_run(model, 5 * SECONDS);
	sow(master->state, master->state_size - strlen("end 0x12345678\n"));
	model_destroy(model);
}

const struct target copy_target = { "copy", try_copy, sow_copies, 600 };
