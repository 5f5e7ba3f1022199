/* SPDX-License-Identifier: MIT */
/* Made-up streams and scratch files for the tests of dumps. What cannot fail here aborts. */
#ifndef TESTS_DUMP_RIG_H
#define TESTS_DUMP_RIG_H

#include <stdio.h>

#include "core/stream.h"

#define SAMPLE_DUMP "tests/samples/format-1.vernier"

#define EXPECT_CONTAINS(text, part)                      \
	do {                                             \
		const char *whole = (text);              \
		EXPECT_NE(NULL, strstr(whole, part))     \
		TH_LOG("no \"%s\" in: %s", part, whole); \
	} while (0)

#define RIG_NEW(type, arena) rig_message_new(&vernier__##type##__descriptor, arena)

/* The same recipe always gives the same stream. What is left out is 0, or "7" and "node". */
struct recipe {
	uint64_t id;
	uint64_t sequence;
	size_t series; /* each with a peer of its own, and random sizes */
	uint64_t seed;
	const char *job;
	const char *alias;
	const char *host;
	uint32_t uid;
	bool running;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t size_edge;
	uint64_t time_edge; /* also turns timing on */
};

void rig_require(bool holds);
void *rig_message_new(const ProtobufCMessageDescriptor *descriptor, struct arena *arena);
Vernier__Snapshot *rig_snapshot(struct recipe recipe, struct arena *arena);
void rig_add(struct dump *dump, struct recipe recipe);

/* Append the file that @dump, or a dump of the one stream, makes. */
void rig_encode(byte_vector *bytes, const struct dump *dump);
void rig_encode_one(byte_vector *bytes, struct recipe recipe);
void rig_append(byte_vector *bytes, const void *data, size_t size);
bool rig_same(const struct dump *a, const struct dump *b);

/* dump_read_fd() on bytes, under the name "input". */
int rig_read(struct dump *dump, const void *data, size_t size, unsigned int flags,
	     struct error *error);

/* Where each mark begins. Returns how many there are. */
size_t rig_marks(const byte_vector *bytes, size_t *offsets, size_t most);

/* Protobuf's text format, as protoc prints it. */
void rig_print(FILE *out, const ProtobufCMessage *message, int depth);

/* Work in a new directory until rig_leave() removes it. */
void rig_enter(void);
void rig_leave(void);
void rig_file_write(const char *path, const void *data, size_t size);
void rig_file_read(byte_vector *bytes, const char *path);

/* The names in a directory, sorted and joined by spaces. Valid until the next call. */
const char *rig_list(const char *path);

#endif
