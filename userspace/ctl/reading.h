/* SPDX-License-Identifier: MIT */
/* Where the reading commands get their dumps, and where they put them. */
#ifndef CTL_READING_H
#define CTL_READING_H

#include "core/spool.h"
#include "ctl/options.h"

extern const struct command_option option_salvage;
extern const struct command_option option_spool;
extern const struct command_option option_since;
extern const struct command_option option_until;
extern const struct command_option option_user;
extern const struct command_option option_stalled_for;

/* The options of a command that asks the daemon or a spool. */
#define JOB_OPTIONS \
	&option_spool, &option_socket, &option_since, &option_until, &option_user, &option_salvage

/* The caller frees *@dump, also after a failure. These warn of what --salvage passed over. */
int reading_load_operands(const struct arguments *arguments, struct dump **dump,
			  struct error *error);

/*
 * Add the streams that match @query to *@dump, which may be NULL, from --spool or
 * else the daemon. It is an error if @query names a job that is not there.
 */
int reading_load_jobs(const struct arguments *arguments, const struct spool_query *query,
		      unsigned int dump_flags, struct dump **dump, struct error *error);

/*
 * The same, but where no daemon runs and no --socket is given, from the caller's running
 * processes, if any match. @patience_ns is reading_live()'s.
 */
int reading_load_jobs_or_live(const struct arguments *arguments, const struct spool_query *query,
			      unsigned int dump_flags, uint64_t patience_ns, struct dump **dump,
			      struct error *error);

/* With no scheduler an id is never reused, but any user can give it to a job of their own. */
int job_check_user(const struct dump *dump, const char *id, struct error *error);

/* Leave in *@dump only the latest of the jobs that answer to one id: a requeued one, say. */
int job_keep_latest(struct dump **dump, const char *id, struct error *error);

/* Fill @query from --since, --until, --user and @job, which may be NULL. */
int reading_parse_query(const struct arguments *arguments, const char *job,
			struct spool_query *query, struct error *error);

/* --stalled-for, as a selection has it. */
int reading_parse_threshold(const struct arguments *arguments, uint64_t *stalled_ns,
			    struct error *error);

/* Refuse an @output that is a dump of the operands, for a command whose result is not their equal. */
int reading_keep_operands(const struct arguments *arguments, const char *output,
			  struct error *error);

/* The same for the file that @option names, or those with @suffix in that directory. */
int reading_keep_option(const struct arguments *arguments, const struct command_option *option,
			const char *suffix, const char *output, struct error *error);

/* Write @dump to @path, or for "-" to standard output unless that is a terminal. */
int reading_save(struct dump *dump, const char *path, struct error *error);

#endif
