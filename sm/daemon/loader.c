/* Reads the configuration again, off the loop. */
#include "sm/daemon/loader.h"

#include "sm/base/memory.h"

static void read_files(void *context)
{
	struct loader *loader = context;
	size_t size;
	FILE *messages = or_die(open_memstream(&loader->messages, &size));

	config_load(&loader->config, loader->argc, loader->argv, messages);
	fclose(messages);
}

static void tell_manager(void *context)
{
	struct loader *loader = context;

	sm_loaded(loader->sm, loader->config, loader->messages);
	free(loader->messages);
	loader->config = NULL;
	loader->messages = NULL;
}

void loader_open(struct loader *loader, struct ev_loop *loop, int argc, char **argv)
{
	*loader = (struct loader){
		.argc = argc,
		.argv = argv,
		.job = { .work = read_files, .finish = tell_manager, .context = loader },
	};
	job_init(&loader->job, loop);
}

void loader_start(struct loader *loader, struct sm *sm)
{
	loader->sm = sm;
	job_start(&loader->job);
}

void loader_close(struct loader *loader)
{
	job_close(&loader->job);
	config_destroy(loader->config);
	free(loader->messages);
}
