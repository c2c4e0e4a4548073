/* One run of ibsmquery, from its start to the printed result. */
#include "tools/query.h"

#include "sm/base/memory.h"
#include "tools/render.h"

void query_init(struct query *query)
{
	*query = (struct query){ .result = json_object(),
				 .lmc = LMC_UNSET,
				 .partition.sl = SL_UNSET };
	subnet_init(&query->subnet);
}

static void words_free(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->items[i]);
	free(words->items);
}

void query_free(struct query *query)
{
	char *texts[] = { query->socket,   query->file,   query->output,  query->names_file,
			  query->routing,  query->since,  query->pattern, query->hosts,
			  query->adapters, query->ignore, query->pairs,   query->expires,
			  query->job,      query->reason, query->form };

	for (size_t i = 0; i < COUNT(texts); i++)
		free(texts[i]);
	words_free(&query->arguments);
	words_free(&query->tables);
	words_free(&query->without);
	names_free(query->names);
	subnet_free(&query->subnet);
	json_decref(query->result);
}

/* With --json, a document in a format of its own becomes one member of the result. */
static bool run_for_json(struct query *query)
{
	char *document = NULL;
	size_t size = 0;

	query->out = or_die(open_memstream(&document, &size));
	bool done = query->command->run(query);

	fclose(query->out);
	if (done && query->has_document)
		json_object_set_new(query->result, "document",
				    or_die(json_stringn(document, size)));
	free(document);
	return done;
}

bool query_run(struct query *query, FILE *out)
{
	struct printer printer = printer_for(out, query->json, query->command->json_only);

	query->out = out;
	bool done =
		query->json && !query->follow ? run_for_json(query) : query->command->run(query);

	if (done && (query->json || !query->has_document))
		render(&printer, query->result);
	return done;
}
