/* [class NAME]: service levels that get a virtual lane and a share of the link. */
#include <inttypes.h>
#include <string.h>

#include "sm/base/index.h"
#include "sm/config/sections/sections.h"

struct class_draft {
	struct traffic_class class;
	struct service_range *services;
	size_t service_count;
};

/* "FIRST-LAST", or one number for both. */
static bool text_range(char *text, uint64_t *first, uint64_t *last)
{
	char *dash = strchr(text, '-');

	if (!dash)
		return text_number(text, first) && text_number(text, last);
	*dash = '\0';
	bool valid = text_number(text, first) && text_number(dash + 1, last) && *first <= *last;
	*dash = '-';
	return valid;
}

static void read_sls(struct reader *reader, const struct setting *key, void *value, char *text)
{
	struct class_draft *draft = value;
	uint64_t first, last;

	if (!text_range(text, &first, &last) || last >= SL_COUNT) {
		complain(reader, "%s takes numbers from 0 to 15, not '%.64s'", key->name, text);
		return;
	}
	if (!draft->class.sls)
		draft->class.sl = (uint8_t)first;
	for (uint64_t sl = first; sl <= last; sl++)
		draft->class.sls |= 1U << sl;
}

static void read_share(struct reader *reader, const struct setting *key, void *value, char *text)
{
	char *last = text + strlen(text) - 1;

	if (*last == '%')
		*last = '\0';
	read_number(reader, key, value, text_trim(text));
}

static void read_services(struct reader *reader, const struct setting *key, void *value, char *text)
{
	struct class_draft *draft = value;
	struct service_range range = { .line = reader->line };

	if (text_range(text, &range.first, &range.last))
		*APPEND(draft->services, draft->service_count) = range;
	else
		complain(reader, "%s takes service IDs and ranges LOW-HIGH, not '%.64s'", key->name,
			 text);
}

static const struct setting class_keys[] = {
	{ "sl", read_sls, .list = true },
	{ "share", read_share, FIELD(struct class_draft, class.share), .least = 1, .most = 100 },
	{ "priority", read_choice, FIELD(struct class_draft, class.high_priority),
	  .argument = "low|high" },
	{ "services", read_services, .list = true },
	{ 0 },
};

/* Place 0 is kept for the class that has SL 0. */
static void place_class(struct reader *reader, struct config *config,
			const struct traffic_class *class)
{
	size_t index = class->sls & 1 ? 0 : config->class_count;

	if (index == MAX_CLASSES) {
		complain(reader, "more than %d classes, counting that of SL 0", MAX_CLASSES);
		return;
	}
	for (size_t i = 0; i < config->class_count; i++) {
		unsigned int shared = config->classes[i].sls & class->sls;

		if (shared) {
			complain(reader, "SL %d already belongs to class %s", ffs((int)shared) - 1,
				 config->classes[i].name);
			return;
		}
	}
	config->classes[index] = *class;
	config->class_count += index > 0;
}

static void add_class(struct reader *reader, struct config *config, struct section *section)
{
	struct class_draft *draft = section->values;

	memcpy(draft->class.name, section->name, sizeof(section->name));
	if (!draft->class.sls && text_same_name(section->name, "default"))
		draft->class.sls = 1;
	if (!config->class_count)
		config->class_count = 1;
	if (!section->faulty && (!draft->class.sls || !draft->class.share))
		complain(reader, "class %s needs %s", section->name,
			 draft->class.sls ? "a share" : "an sl");
	place_class(reader, config, &draft->class);
	for (size_t i = 0; i < draft->service_count; i++) {
		draft->services[i].sl = draft->class.sl;
		*APPEND(config->services, config->service_count) = draft->services[i];
	}
	free(draft->services);
}

/* If no class has SL 0, one is made for it from the share that is left. */
static void settle_shares(struct reader *reader, struct config *config)
{
	struct traffic_class *sl0_class = &config->classes[0];
	unsigned int total = 0;

	for (size_t i = 0; i < config->class_count; i++)
		total += config->classes[i].share;
	if (total > 100)
		complain(reader, "the classes' shares add up to %u%%", total);
	else if (!sl0_class->sls && total == 100)
		complain(reader,
			 "the classes' shares leave nothing for SL 0, which most traffic has");
	else if (!sl0_class->sls)
		*sl0_class = (struct traffic_class){ "default", .share = (uint8_t)(100 - total) };
}

static int by_first_service(const void *a, const void *b)
{
	return compare_u64(((const struct service_range *)a)->first,
			   ((const struct service_range *)b)->first);
}

static void sort_services(struct reader *reader, struct config *config)
{
	struct service_range *services = config->services;

	sort(services, config->service_count, sizeof(*services), by_first_service);
	for (size_t i = 1; i < config->service_count; i++) {
		reader->line = services[i].line;
		if (services[i].first <= services[i - 1].last)
			complain(reader, "service ID 0x%" PRIx64 " is also on line %u",
				 services[i].first, services[i - 1].line);
	}
}

static void finish_classes(struct reader *reader, struct config *config)
{
	if (config->class_count)
		settle_shares(reader, config);
	sort_services(reader, config);
}

static const struct class_draft defaults;

const struct section_kind class_section = {
	.word = "class",
	.named = true,
	.keys = class_keys,
	.defaults = &defaults,
	.size = sizeof(defaults),
	.add = add_class,
	.finish = finish_classes,
};
