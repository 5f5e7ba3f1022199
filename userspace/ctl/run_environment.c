// SPDX-License-Identifier: MIT
#include "ctl/run_environment.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/attribute.h"
#include "ctl/host.h"
#include "files/files.h"
#include "files/variables.h"
#include "identity/identity.h"
#include "segment/place.h"

#define LIBRARY "libvernier.so"
#define PRELOAD_SEPARATORS ": "
/* What means the same to a shell as to a launcher that splits at spaces and uses none. */
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

static const char *const forwarded[] = {
	"LD_PRELOAD",	 "ASAN_OPTIONS",   IDENTITY_JOB_VARIABLE,
	OUTPUT_VARIABLE, LEVEL_VARIABLE,   CONFIG_VARIABLE,
	LABELS_VARIABLE, DISABLE_VARIABLE, SEGMENT_DIRECTORY_VARIABLE,
};

/* A value that is put together piece by piece. */
struct draft {
	FILE *stream;
	char *text;
	size_t length;
};

static int draft_open(struct draft *draft, struct error *error)
{
	draft->stream = open_memstream(&draft->text, &draft->length);
	return draft->stream ? 0 : error_no_memory(error);
}

static int draft_set(struct draft *draft, const char *name, struct error *error)
{
	int status = fclose(draft->stream) ? error_no_memory(error) :
					     environment_set(name, draft->text, error);

	free(draft->text);
	return status;
}

int environment_set(const char *name, const char *value, struct error *error)
{
	return setenv(name, value, 1) ? error_system(error, -errno, "cannot set %s", name) : 0;
}

static int environment_prepend(const char *name, const char *item, struct error *error)
{
	const char *old = getenv(name) ?: "";
	struct draft draft;

	if (draft_open(&draft, error))
		return -ENOMEM;
	fprintf(draft.stream, "%s%s%s", item, *old ? ":" : "", old);
	return draft_set(&draft, name, error);
}

/* build/ is laid out as a prefix is. */
static struct host_text library_find(void)
{
	static const char *const places[] = { "../lib/" LIBRARY, "../lib64/" LIBRARY,
					      "../lib/" VERNIER_MULTIARCH "/" LIBRARY };
	struct host_text path = { "" };

	for (size_t i = 0; !path.text[0] && i < ARRAY_SIZE(places); i++)
		path = host_beside_program(places[i]);
	return path;
}

/* Two copies of the library would count each message twice. */
static int preload_set(const char *library, struct error *error)
{
	const char *rest = getenv("LD_PRELOAD") ?: "";
	struct draft draft;

	if (draft_open(&draft, error))
		return -ENOMEM;
	fputs(library, draft.stream);
	while (*(rest += strspn(rest, PRELOAD_SEPARATORS))) {
		size_t length = strcspn(rest, PRELOAD_SEPARATORS);
		const char *slash = memrchr(rest, '/', length), *name = slash ? slash + 1 : rest;

		if (name + strlen(LIBRARY) != rest + length ||
		    strncmp(name, LIBRARY, strlen(LIBRARY)) != 0)
			fprintf(draft.stream, "%s%.*s", ftell(draft.stream) ? ":" : "", (int)length,
				rest);
		rest += length;
	}
	return draft_set(&draft, "LD_PRELOAD", error);
}

int environment_unload(struct error *error)
{
	return preload_set("", error);
}

int environment_preload(struct error *error)
{
	struct host_text library = library_find(), copy = library;
	const char *directory = dirname(copy.text);
	char files[PATH_MAX];
	int status;

	if (!library.text[0])
		return error_set(error, -ENOENT,
				 "no " LIBRARY " in %s/lib; \"make install-library\" puts it there",
				 host_beside_program("..").text);
	if (strpbrk(directory, ":;$"))
		return error_set(error, -EINVAL,
				 "%s: nothing can be preloaded from a path with : ; or $ in it",
				 directory);
	attribute_path(files, "%s/" FILES_LIBRARY, directory);
	if (access(files, R_OK))
		return error_system(error, -errno, "%s", files);
	/* AddressSanitizer would otherwise end a program in which it is not the first library. */
	status = environment_prepend("ASAN_OPTIONS", "verify_asan_link_order=0", error);
	/* LD_PRELOAD has no way to quote a space, and the search path needs none. */
	if (!status && strchr(directory, ' '))
		return environment_prepend("LD_LIBRARY_PATH", directory, error) ?:
			       preload_set(LIBRARY, error);
	return status ?: preload_set(library.text, error);
}

int environment_add_labels(const char *const *labels, size_t count, struct error *error)
{
	struct draft draft;

	for (size_t i = 0; i < count; i++)
		if (labels[i][0] == '=' || !strchr(labels[i], '=') ||
		    strlen(labels[i]) >= LABEL_MAX_BYTES)
			return error_set(error, -EINVAL,
					 "--label: \"%.100s\" is not KEY=VALUE in under %d bytes",
					 labels[i], LABEL_MAX_BYTES);
	if (!count)
		return 0;
	if (draft_open(&draft, error))
		return -ENOMEM;
	fputs(getenv(LABELS_VARIABLE) ?: "", draft.stream);
	for (size_t i = 0; i < count; i++) {
		if (ftell(draft.stream))
			fputc(',', draft.stream);
		for (const char *at = labels[i]; *at; at++)
			fprintf(draft.stream, strchr(",\\", *at) ? "\\%c" : "%c", *at);
	}
	return draft_set(&draft, LABELS_VARIABLE, error);
}

/*
 * Open MPI 4 refuses a job that has both -x and mca_base_env_list, and either may hide in a
 * script or a file of the site. So its daemons are started with the variables instead, and
 * the ranks inherit them.
 */
static int forward_by_daemon(struct error *error)
{
	static const char agent[] = "OMPI_MCA_orte_launch_agent";
	const char *old = getenv(agent);
	struct draft draft;
	int status = 0;

	if (draft_open(&draft, error))
		return -ENOMEM;
	fputs("env", draft.stream);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++) {
		const char *value = getenv(forwarded[i]);
		char name[64];

		snprintf(name, sizeof(name), FORWARDED_PREFIX "%s", forwarded[i]);
		if (value && !value[strspn(value, PLAIN)])
			fprintf(draft.stream, " %s=%s", forwarded[i], value);
		else if (value && !strncmp(forwarded[i], "VERNIER_", strlen("VERNIER_")))
			status = status ?: environment_set(name, value, error);
	}
	fprintf(draft.stream, " %s", old && *old ? old : "orted");
	return draft_set(&draft, agent, error) ?: status;
}

/* Set @name to @first, if there is one, and the names of the variables, with commas between. */
static int forward_by_list(const char *name, const char *first, struct error *error)
{
	struct draft draft;

	if (draft_open(&draft, error))
		return -ENOMEM;
	fputs(first, draft.stream);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		if (getenv(forwarded[i]))
			fprintf(draft.stream, "%s%s", ftell(draft.stream) ? "," : "", forwarded[i]);
	return draft_set(&draft, name, error);
}

/* Hydra forwards everything, as does srun unless the job was submitted with --export. */
int environment_forward(struct error *error)
{
	static const char open_mpi_5[] = "PMIX_MCA_pmdl_ompi_include_envars";
	static const char slurm[] = "SLURM_EXPORT_ENV";
	const char *exported = getenv(slurm);
	int status =
		forward_by_daemon(error) ?:
			forward_by_list(open_mpi_5, getenv(open_mpi_5) ?: "OMPI_*,OPAL_*", error);

	if (status || !exported || !strcasecmp(exported, "ALL"))
		return status;
	if (!strcasecmp(exported, "NONE") || !strcasecmp(exported, "NIL"))
		exported = "";
	return forward_by_list(slurm, exported, error);
}
