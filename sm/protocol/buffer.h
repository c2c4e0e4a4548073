/* Bytes on their way to a client. */
#pragma once

#include <jansson.h>
#include <stdint.h>

struct buffer {
	uint8_t *bytes;
	size_t size, room;
};

/* Adds that many bytes, for the caller to fill in. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);

/* Adds the value as one line, and takes over the reference. */
void buffer_add_json(struct buffer *buffer, json_t *value);

void buffer_free(struct buffer *buffer);
