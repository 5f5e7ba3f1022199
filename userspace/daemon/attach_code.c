// SPDX-License-Identifier: MIT
#include "daemon/attach_code.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/attribute.h"

#define MAX_ENVIRONMENT_BYTES (1 << 20)

/* "START-END r-xp OFFSET DEVICE INODE /PATH". Returns whether it is executable. */
static bool mapping_parse(char *line, struct code_mapping *mapping)
{
	const char *name = strrchr(line, '/');
	char *rest;

	*mapping = (struct code_mapping){ .start = strtoull(line, &rest, 16), .fd = -1 };
	if (*rest != '-')
		return false;
	mapping->end = strtoull(rest + 1, &rest, 16);
	if (strlen(rest) < strlen(" r-xp ") || rest[3] != 'x')
		return false;
	mapping->probeable = name && rest[2] != 'w' && rest[4] == 'p';
	mapping->vdso = !name && strstr(rest, " [vdso]");
	mapping->offset = strtoull(rest + strlen(" r-xp "), NULL, 16);
	name = name ? name + 1 : "anonymous memory";
	snprintf(mapping->name, sizeof(mapping->name), "%.*s", (int)strcspn(name, "\n"), name);
	return true;
}

int attach_code_read(struct attach_code *code, int process_fd, struct error *error)
{
	int fd = openat(process_fd, "maps", O_RDONLY | O_CLOEXEC);
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	struct code_mapping mapping;
	char *line = NULL;
	size_t size = 0;
	int status = 0;

	*code = (struct attach_code){ .process_fd = process_fd };
	if (!maps) {
		status = error_system(error, -errno, "cannot read its memory map");
		if (fd >= 0)
			close(fd);
		return status;
	}
	while (!status && getline(&line, &size, maps) > 0)
		if (mapping_parse(line, &mapping) && vector_push(&code->mappings, mapping))
			status = error_no_memory(error);
	free(line);
	fclose(maps);
	return status;
}

void attach_code_free(struct attach_code *code)
{
	vector_for_each(mapping, &code->mappings)
		if (mapping->fd >= 0)
			close(mapping->fd);
	vector_free(&code->mappings);
}

struct code_mapping *attach_code_find(const struct attach_code *code, uint64_t address)
{
	for (size_t i = 0; i < code->mappings.count; i++) {
		struct code_mapping *mapping = &code->mappings.items[i];

		if (address >= mapping->start && address < mapping->end)
			return mapping;
	}
	return NULL;
}

/* UCX writes to mlx5 queues itself, also to those that it made through verbs. */
bool attach_code_may_bypass(const struct attach_code *code, uint64_t address)
{
	const struct code_mapping *provider = attach_code_find(code, address);

	if (!provider || strncmp(provider->name, "libmlx5", strlen("libmlx5")) != 0)
		return false;
	for (size_t i = 0; i < code->mappings.count; i++)
		if (!strncmp(code->mappings.items[i].name, "libuct_ib", strlen("libuct_ib")))
			return true;
	return false;
}

/* Any value but an empty one or "0" disables it. */
static bool library_is_disabled(int process_fd)
{
	static const char prefix[] = "VERNIER_DISABLE=";
	char path[64];
	size_t length = 0;
	char *text;
	bool disabled = false;

	snprintf(path, sizeof(path), "/proc/self/fd/%d/environ", process_fd);
	text = attribute_load(path, MAX_ENVIRONMENT_BYTES, &length);
	for (size_t at = 0; text && at < length; at += strlen(text + at) + 1) {
		if (strncmp(text + at, prefix, strlen(prefix)) != 0)
			continue;
		at += strlen(prefix);
		disabled = text[at] && strcmp(text + at, "0") != 0;
		break;
	}
	free(text);
	return disabled;
}

bool attach_code_counts_itself(const struct attach_code *code)
{
	vector_for_each(mapping, &code->mappings)
		if (!strncmp(mapping->name, "libvernier.so", strlen("libvernier.so")))
			return !library_is_disabled(code->process_fd);
	return false;
}

/* A process can map a device too, and opening one as root can have effects. */
static int regular_open(int path_fd, struct code_mapping *mapping)
{
	struct stat file;
	char path[32];

	if (fstat(path_fd, &file))
		return -errno;
	if (!S_ISREG(file.st_mode))
		return -ENOEXEC;
	mapping->device = file.st_dev;
	mapping->inode = file.st_ino;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
	mapping->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return mapping->fd < 0 ? -errno : 0;
}

int attach_code_open(const struct attach_code *code, struct code_mapping *mapping,
		     struct error *error)
{
	char path[64];
	int path_fd, status;

	if (mapping->fd >= 0)
		return 0;
	if (!mapping->probeable)
		return error_set(error, -ENOEXEC, "%s: only a file's read-only code can be probed",
				 mapping->name);
	snprintf(path, sizeof(path), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	path_fd = openat(code->process_fd, path, O_PATH | O_CLOEXEC);
	status = path_fd < 0 ? -errno : regular_open(path_fd, mapping);
	if (path_fd >= 0)
		close(path_fd);
	return status ? error_system(error, status, "cannot open %s", mapping->name) : 0;
}

int attach_memory_read(int memory, void *to, size_t size, uint64_t address)
{
	if (pread(memory, to, size, (off_t)address) == (ssize_t)size)
		return 0;
	memset(to, 0, size);
	return -EFAULT;
}
