/* A manager on the model behind a real control socket, and the real ibsmquery in front of it. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sm/base/lines.h"
#include "sm/base/memory.h"
#include "sm/daemon/socket.h"
#include "tests/tools/serving.h"

#define OUTPUT_NAME "output"

static struct {
	struct model *model;
	struct model_manager *manager;
	struct ev_loop *loop;
	struct control_socket *control;
	char *text;
	json_t *json;
} bench;

static struct config *read_config(struct model_manager *manager)
{
	return manager->config_messages ? NULL : config_create();
}

struct model_manager *serve(struct model *model, struct config *config)
{
	struct problem problem;

	serve_end();
	bench.model = model;
	bench.manager = model_start(model->hosts[0], config);
	bench.manager->read_config = read_config;
	bench.loop = ev_loop_new(0);
	bench.control = control_socket_open(bench.loop, SOCKET_NAME, bench.manager->sm, &problem);
	assert_non_null(bench.control);
	assert_true(model_settle(model));
	return bench.manager;
}

void serve_end(void)
{
	control_socket_close(bench.control);
	if (bench.loop)
		ev_loop_destroy(bench.loop);
	free(bench.text);
	json_decref(bench.json);
	memset(&bench, 0, sizeof(bench));
}

void serve_turn(void)
{
	control_socket_wake(bench.control);
	ev_run(bench.loop, EVRUN_NOWAIT);
	model_wake(bench.manager);
	model_run(bench.model, MILLISECONDS);
}

void serve_bad_reloads(const char *message)
{
	bench.manager->config_messages = message;
}

static pid_t spawn(const char *words, bool json)
{
	char *copy = or_die(strdup(words)), *rest = copy;
	char *arguments[16] = { getenv("IBSMQUERY") };
	posix_spawn_file_actions_t actions;
	size_t count = 1;
	pid_t child = 0;

	if (!strstr(words, "--file"))
		arguments[count++] = "--socket=" SOCKET_NAME;
	if (json)
		arguments[count++] = "--json";
	while (rest && count < COUNT(arguments) - 1)
		arguments[count++] = strsep(&rest, " ");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, OUTPUT_NAME,
					 O_WRONLY | O_CREAT | O_TRUNC, 0600);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	assert_true(arguments[0] &&
		    !posix_spawn(&child, arguments[0], &actions, NULL, arguments, environ));
	posix_spawn_file_actions_destroy(&actions);
	free(copy);
	return child;
}

static const char *run(int expected, const char *words, bool json)
{
	pid_t child = spawn(words, json);
	struct problem problem;
	int status = 0;
	size_t size;

	while (!waitpid(child, &status, WNOHANG)) {
		serve_turn();
		usleep(MILLISECONDS);
	}
	char *bytes = or_die(read_file(OUTPUT_NAME, INPUT_SIZE_LIMIT, &size, &problem));
	free(bench.text);
	bench.text = or_die(strndup(bytes, size));
	free(bytes);
	if (!WIFEXITED(status) || WEXITSTATUS(status) != expected ||
	    strstr(bench.text, "Sanitizer") || strstr(bench.text, "runtime error"))
		fail_msg("%s: wait status %#x, not exit %d:\n%s", words, status, expected,
			 bench.text);
	return bench.text;
}

const char *query_text(int status, const char *words)
{
	return run(status, words, false);
}

json_t *query_json(int status, const char *words)
{
	json_decref(bench.json);
	bench.json = json_loads(run(status, words, true), 0, NULL);
	if (!bench.json)
		fail_msg("%s: not JSON:\n%s", words, bench.text);
	return bench.json;
}

json_t *at(json_t *value, const char *path)
{
	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10))
					     : json_object_getn(value, path, length);
	}
	return value;
}

const char *text_at(json_t *value, const char *path)
{
	if (!json_is_string(at(value, path)))
		fail_msg("no text at %s:\n%s", path, bench.text);
	return json_string_value(at(value, path));
}

double number_at(json_t *value, const char *path)
{
	if (!json_is_number(at(value, path)))
		fail_msg("no number at %s:\n%s", path, bench.text);
	return json_number_value(at(value, path));
}

void assert_only_fault(const char *kind, const char *part)
{
	json_t *health = query_json(1, "health");

	if (number_at(health, "faults") != 1 ||
	    strcmp(text_at(health, "findings/0/kind"), kind) != 0 ||
	    !strstr(text_at(health, "findings/0/text"), part))
		fail_msg("wanted one %s with \"%s\":\n%s", kind, part, bench.text);
}
