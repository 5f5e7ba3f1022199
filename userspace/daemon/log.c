// SPDX-License-Identifier: MIT
#include "daemon/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

static atomic_bool using_syslog;

void log_use_syslog(void)
{
	openlog("vernierd", LOG_PID, LOG_DAEMON);
	using_syslog = true;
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
	else
		fprintf(stderr, "vernierd: %s\n", text);
}
