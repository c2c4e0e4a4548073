/* Writes and loads the tests' configuration files. */
#include "tests/config/files.h"

#include <ftw.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sm/base/memory.h"

static char folder[] = "/tmp/ibsm-config-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static void remove_folder(void)
{
	nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

__attribute__((constructor)) static void enter_folder(void)
{
	if (!mkdtemp(folder) || chdir(folder))
		abort();
	atexit(remove_folder);
	umask(077);
}

static void put_text(const char *name, const char *format, va_list values)
{
	FILE *file = or_die(fopen(name, "w"));

	vfprintf(file, format, values);
	fclose(file);
}

void put_file(const char *name, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	put_text(name, format, values);
	va_end(values);
}

struct loaded load_arguments(const char *arguments)
{
	struct loaded loaded = { 0 };
	char line[512], *argv[32], *rest = line;
	int argc = 0;

	snprintf(line, sizeof(line), "ibsmd %s", arguments);
	while (rest)
		argv[argc++] = strsep(&rest, " ");
	FILE *messages = or_die(fmemopen(loaded.messages, sizeof(loaded.messages) - 1, "w"));
	loaded.outcome = config_load(&loaded.config, argc, argv, messages);
	fclose(messages);
	return loaded;
}

static struct config *must_load(const char *arguments)
{
	struct loaded loaded = load_arguments(arguments);

	if (!loaded.config) {
		fputs(loaded.messages, stderr);
		abort();
	}
	return loaded.config;
}

struct config *config_of(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	put_text("ibsmd.conf", format, values);
	va_end(values);
	return must_load("--config ibsmd.conf");
}

struct config *partitions_of(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	put_text("partitions.conf", format, values);
	va_end(values);
	return must_load("--config /dev/null --partitions partitions.conf");
}

const char *keys_text(const struct config *config, uint64_t guid)
{
	static char text[256];
	struct port_keys keys;
	size_t used = 0;

	partitions_keys(config->partitions, guid, MEMBER_ADAPTERS, false, &keys);
	for (size_t i = 0; i < keys.count && used + sizeof(" ffff") < sizeof(text); i++)
		used += (size_t)sprintf(text + used, " %04x", keys.keys[i]);
	return text + 1;
}
