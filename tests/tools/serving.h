/* A manager on the model behind a real control socket, and the real ibsmquery in front of it. */
#pragma once

#include <jansson.h>

#include "tools/input/subnet.h"

/* After the product's headers. */
#include "tests/model/testing.h"

#define SOCKET_NAME "control.sock"

/* Takes over `config`, which must come from config_of. Returns once the fabric has settled. */
struct model_manager *serve(struct model *model, struct config *config);
void serve_end(void);

/* One turn of the socket's loop, and a millisecond on the model. */
void serve_turn(void);

/* Makes reloads fail with that message, or succeed if it is NULL. */
void serve_bad_reloads(const char *message);

/* Runs ibsmquery with these blank-parted words. What it returns lasts until the next call. */
const char *query_text(int status, const char *words);
json_t *query_json(int status, const char *words);

/* The value at a path such as "findings/0/kind", or NULL. */
json_t *at(json_t *value, const char *path);

#define assert_text(value, path, text) assert_string_equal(text_at(value, path), text)
#define assert_number(value, path, number) assert_true(number_at(value, path) == (number))
#define assert_holds(text, part) assert_non_null(strstr(text, part))

/* Both fail the test if there is none. */
const char *text_at(json_t *value, const char *path);
double number_at(json_t *value, const char *path);

/* That health exits 1 with just one fault, of that kind and with that in its text. */
void assert_only_fault(const char *kind, const char *part);
