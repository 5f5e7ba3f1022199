// SPDX-License-Identifier: MIT
#include "unit/support/fake_node.h"

#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static char root[] = "/tmp/vernier-node.XXXXXX";
static char absolute[PATH_MAX];

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	perror(what);
	abort();
}

const char *fake_node_create(void)
{
	require(mkdtemp(root), root);
	fake_node_write("3f1c2a34-0000-4000-8000-123456789abc", "proc/sys/kernel/random/boot_id");
	return root;
}

PRINTF_LIKE(1, 0) static const char *path_format(const char *format, va_list list)
{
	int length = snprintf(absolute, sizeof(absolute), "%s/", root);

	vsnprintf(absolute + length, sizeof(absolute) - length, format, list);
	return absolute;
}

const char *fake_node_path(const char *format, ...)
{
	va_list list;

	va_start(list, format);
	path_format(format, list);
	va_end(list);
	return absolute;
}

void fake_node_make_parents(const char *path)
{
	char parent[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		mkdir(parent, 0755);
	}
}

static FILE *file_create(const char *path)
{
	FILE *file;

	fake_node_make_parents(path);
	file = fopen(path, "w");
	require(file, path);
	return file;
}

void fake_node_write(const char *text, const char *format, ...)
{
	va_list list;
	FILE *file;

	va_start(list, format);
	file = file_create(path_format(format, list));
	va_end(list);
	fprintf(file, "%s\n", text);
	require(!fclose(file), absolute);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

void fake_node_remove(const char *path)
{
	require(!nftw(fake_node_path("%s", path), remove_one, 16, FTW_DEPTH | FTW_PHYS), absolute);
}

static void write_strings(uint32_t pid, const char *name, const char *items)
{
	FILE *file = file_create(fake_node_path("proc/%u/%s", pid, name));

	for (size_t i = 0; items && (!i || items[i - 1]); i++)
		fputc(items[i] == '|' ? '\0' : items[i], file);
	require(!fclose(file), absolute);
}

static void write_cgroups(uint32_t pid, const char *lines)
{
	char controllers[64], path[1024];

	fake_node_write(lines, "proc/%u/cgroup", pid);
	for (const char *line = lines; *line; line += strspn(line, "\n")) {
		controllers[0] = '\0';
		require(sscanf(line, "%*d::%1023[^\n]", path) == 1 ||
				sscanf(line, "%*d:%63[^:]:%1023[^\n]", controllers, path) == 2,
			line);
		fake_node_make_parents(fake_node_path("sys/fs/cgroup/%s%s/", controllers, path));
		line += strcspn(line, "\n");
	}
}

void fake_process_add(const struct fake_process *process)
{
	uint32_t pid = process->pid, uid = process->root ? 0 : FAKE_UID;
	char text[512];

	snprintf(
		text, sizeof(text),
		"%u (%s) %c %u %u %u %d -1 %u 0 0 0 0 0 0 0 0 20 0 %u 0 %llu 1 1 18446744073709551615 1 1 %llu 0 0",
		pid, process->name ?: "app", process->zombie ? 'Z' : 'S', process->parent, pid, pid,
		process->leads_terminal ? 34816 : 0, 0x400000 | (process->forked ? 0x40 : 0),
		process->other_threads + 1, (unsigned long long)(process->start_ticks ?: pid),
		(unsigned long long)process->stack);
	fake_node_write(text, "proc/%u/stat", pid);
	snprintf(text, sizeof(text), "Name:\tapp\nTgid:\t%u\nPid:\t%u\nUid:\t%u\t7\t7\t7", pid, pid,
		 uid);
	fake_node_write(text, "proc/%u/status", pid);
	write_cgroups(pid, process->cgroups ?: "0::/user.slice");
	write_strings(pid, "environ", process->environment);
	write_strings(pid, "cmdline", process->arguments);
}

struct identity fake_identify(uint32_t pid)
{
	struct vernier_event event = { .pid = pid, .uid = IDENTITY_UID_UNKNOWN };
	struct identity identity;

	identity_resolve(root, &event, &identity);
	return identity;
}

void fake_port_add(const char *device, const char *link_layer)
{
	fake_node_write(link_layer, "sys/class/infiniband/%s/ports/1/link_layer", device);
	fake_node_write("4: ACTIVE", "sys/class/infiniband/%s/ports/1/state", device);
}

const struct adapter_sample *fake_sample(struct adapters *adapters, unsigned int parts)
{
	struct pollfd ready = { .fd = adapters_fd(adapters), .events = POLLIN };
	static struct adapter_sample *sample;

	adapter_sample_free(sample);
	adapters_request(adapters, parts);
	require(poll(&ready, 1, -1) == 1, "poll");
	sample = adapters_take(adapters);
	require(sample, "adapters_take");
	return sample;
}

const struct port_counter *fake_counter(const struct port_sample *port, const char *name)
{
	for (size_t i = 0; i < port->counters.count; i++)
		if (!strcmp(port->counters.items[i].name, name))
			return &port->counters.items[i];
	return NULL;
}
