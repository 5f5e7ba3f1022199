// SPDX-License-Identifier: MIT
#include "daemon/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_bool using_syslog;

void log_use_syslog(void)
{
	openlog("vernierd", LOG_PID, LOG_DAEMON);
	using_syslog = true;
}

/* systemd names the stream, since a child of a service may have been given another. */
static bool stderr_is_journal(void)
{
	const char *named = getenv("JOURNAL_STREAM");
	struct stat file;
	char own[48];

	if (!named || fstat(STDERR_FILENO, &file))
		return false;
	snprintf(own, sizeof(own), "%llu:%llu", (unsigned long long)file.st_dev,
		 (unsigned long long)file.st_ino);
	return !strcmp(named, own);
}

void log_message(int priority, const char *format, ...)
{
	char text[1024];
	va_list list;

	va_start(list, format);
	vsnprintf(text, sizeof(text), format, list);
	va_end(list);
	for (char *letter = text; *letter; letter++)
		if (iscntrl((unsigned char)*letter))
			*letter = '?';
	if (using_syslog)
		syslog(priority, "%s", text);
	else if (stderr_is_journal())
		fprintf(stderr, "<%d>%s\n", priority, text);
	else
		fprintf(stderr, "vernierd: %s\n", text);
}
