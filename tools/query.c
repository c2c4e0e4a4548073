/* One run of ibsmquery, from its start to the printed result. */
#include "tools/query.h"

#include "sm/base/memory.h"
#include "tools/render.h"

void query_init(struct query *query)
{
	*query = (struct query){ .result = json_object() };
	subnet_init(&query->subnet);
}

void query_free(struct query *query)
{
	free(query->arguments.items);
	free(query->tables.items);
	free(query->without.items);
	free(query->found_socket);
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
