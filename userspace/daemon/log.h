/* SPDX-License-Identifier: MIT */
/* The daemon's log: standard error, or syslog once it has left its terminal. Thread-safe. */
#ifndef DAEMON_LOG_H
#define DAEMON_LOG_H

#include <syslog.h>

#include "core/util.h"

/* Control characters in the text are replaced, since names come from users. */
void log_message(int priority, const char *format, ...) PRINTF_LIKE(2, 3);
void log_use_syslog(void);

#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)

#endif
