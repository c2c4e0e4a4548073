/* The daemon's state file: read at the start, and written off the loop. */
#include "sm/daemon/storage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "sm/intent/state_file.h"

static void write_file(void *context)
{
	struct storage *storage = context;

	if (storage->in_the_way)
		storage->saved =
			fail(&storage->problem, "the unreadable %s is in the way", storage->path);
	else
		storage->saved = state_file_write(storage->path, storage->bytes, storage->size,
						  &storage->problem);
	free(storage->bytes);
}

static void tell_core(void *context)
{
	struct storage *storage = context;

	sm_saved(storage->sm, storage->saved ? NULL : storage->problem.text);
}

bool storage_open(struct storage *storage, struct ev_loop *loop, const struct config *config,
		  uint64_t port_guid, struct stored *stored, struct problem *problem)
{
	char imported[PATH_MAX];

	*storage = (struct storage){
		.job = { .work = write_file, .finish = tell_core, .context = storage }
	};
	job_init(&storage->job, loop);
	snprintf(storage->path, sizeof(storage->path), "%s/0x%016" PRIx64 ".state",
		 config->state_dir, port_guid);
	snprintf(imported, sizeof(imported), "%s/" IMPORTED_STATE_NAME, config->state_dir);
	bool own = !access(storage->path, F_OK);
	enum state_file_outcome outcome = state_file_read(own ? storage->path : imported,
							  own && !config->dry_run, stored, problem);

	storage->in_the_way = own && outcome == STATE_FILE_IN_THE_WAY;
	return outcome == STATE_FILE_READ;
}

void storage_save(struct storage *storage, struct sm *sm, char *bytes, size_t size)
{
	storage->sm = sm;
	storage->bytes = bytes;
	storage->size = size;
	job_start(&storage->job);
}

void storage_close(struct storage *storage)
{
	job_close(&storage->job);
}
