// SPDX-License-Identifier: MIT
#include "ctl/host.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

PRINTF_LIKE(2, 0)
static struct host_text path_format(const char *prefix, const char *format, va_list list)
{
	struct host_text path = { "" };
	size_t used = (size_t)snprintf(path.text, sizeof(path.text), "%s", prefix ?: "");
	size_t room = used < sizeof(path.text) ? sizeof(path.text) - used : 0;

	if (!room || (size_t)vsnprintf(path.text + used, room, format, list) >= room)
		path.text[0] = '\0';
	return path;
}

static PRINTF_LIKE(2, 3) struct host_text path_join(const char *prefix, const char *format, ...)
{
	struct host_text path;
	va_list list;

	va_start(list, format);
	path = path_format(prefix, format, list);
	va_end(list);
	return path;
}

static const char *system_root(void)
{
	return secure_getenv("VERNIER_SYSROOT");
}

struct host_text host_path(const char *format, ...)
{
	struct host_text path;
	va_list list;

	va_start(list, format);
	path = path_format(system_root(), format, list);
	va_end(list);
	return path;
}

bool host_has(const char *path)
{
	struct host_text real = host_path("%s", path);

	return !access(real.text, F_OK);
}

struct host_text host_read(const char *format, ...)
{
	struct host_text path, content = { "" };
	ssize_t length;
	va_list list;
	int fd;

	va_start(list, format);
	path = path_format(system_root(), format, list);
	va_end(list);
	fd = open(path.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return content;
	length = read(fd, content.text, sizeof(content.text) - 1);
	if (length > 0 && content.text[length - 1] == '\n')
		content.text[length - 1] = '\0';
	close(fd);
	return content;
}

struct host_text host_kernel_release(void)
{
	struct host_text release = host_read("/proc/sys/kernel/osrelease");
	struct utsname names;

	return release.text[0] || uname(&names) ? release : path_join(NULL, "%s", names.release);
}

struct host_text host_beside_program(const char *relative)
{
	struct host_text program, path;

	if (realpath("/proc/self/exe", program.text)) {
		path = path_join(dirname(program.text), "/%s", relative);
		if (realpath(path.text, program.text))
			return program;
	}
	return (struct host_text){ "" };
}

struct host_text host_built_module(void)
{
	struct host_text release = host_kernel_release();
	struct host_text relative = path_join("../kmod/", "%s/vernier.ko", release.text);

	return relative.text[0] ? host_beside_program(relative.text) : relative;
}

static bool module_file_is(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
	size_t length = strlen(name);

	return !strncmp(file, name, length) && !strncmp(file + length, ".ko", 3);
}

/* Where a vendor's stack shadows the kernel's own, depmod lists only the one that wins. */
struct host_text host_installed_module(const char *name)
{
	struct host_text release = host_kernel_release(), found = { "" };
	struct host_text list = host_path("/lib/modules/%s/modules.dep", release.text);
	FILE *file = fopen(list.text, "re");
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return found;
	while (!found.text[0] && getline(&line, &size, file) > 0) {
		line[strcspn(line, ":")] = '\0';
		if (module_file_is(line, name))
			found = line[0] == '/' ?
					host_path("%s", line) :
					host_path("/lib/modules/%s/%s", release.text, line);
	}
	free(line);
	fclose(file);
	return found;
}
