// SPDX-License-Identifier: MIT
#include "ctl/run_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/dump_private.h"
#include "segment/output.h"

#define ARRIVALS "arrivals"
#define TOKEN_DIGITS 8
#define CLAIM_SIZE (HOST_NAME_MAX + 16)

struct member {
	char path[PATH_MAX];
};

static struct member parts_member(const struct parts *parts, const char *name)
{
	struct member member;

	attribute_path(member.path, "%s/%s", parts->directory, name);
	return member;
}

/* Not by access(): under root's "collect" that asks as root, whom a file server may squash. */
static bool parts_has(const struct parts *parts, const char *name)
{
	struct stat file;

	return !stat(parts_member(parts, name).path, &file);
}

static bool name_ends_in(const char *name, const char *suffix)
{
	return strlen(name) > strlen(suffix) &&
	       !strcmp(name + strlen(name) - strlen(suffix), suffix);
}

static bool name_is_dump(const char *name)
{
	return name[0] != '.' && name_ends_in(name, DUMP_SUFFIX);
}

int parts_name(struct parts *parts, const char *file, uint32_t token, struct error *error)
{
	char here[PATH_MAX] = "";

	if (file[0] != '/' && !getcwd(here, sizeof(here)))
		return error_system(error, -errno, "cannot find the current directory");
	attribute_path(parts->file, "%s%s%s", here, here[0] && here[1] ? "/" : "", file);
	attribute_path(parts->directory, "%s.%0*x" PARTS_SUFFIX, parts->file, TOKEN_DIGITS, token);
	/* The longest name below it must fit too. */
	if (!parts->file[0] || !parts->directory[0] ||
	    strlen(parts->directory) + sizeof(OUTPUT_PENDING) + NAME_MAX + 2 > PATH_MAX)
		return error_system(error, -ENAMETOOLONG, "%.200s", file);
	return 0;
}

bool parts_recognise(struct parts *parts, const char *directory)
{
	size_t tail = 1 + TOKEN_DIGITS + strlen(PARTS_SUFFIX), length = strlen(directory);

	if (length <= tail || length >= PATH_MAX || !name_ends_in(directory, PARTS_SUFFIX) ||
	    directory[length - tail] != '.' || directory[length - tail - 1] == '/' ||
	    strspn(directory + length - tail + 1, "0123456789abcdef") != TOKEN_DIGITS)
		return false;
	attribute_path(parts->directory, "%s", directory);
	attribute_path(parts->file, "%.*s", (int)(length - tail), directory);
	return parts_has(parts, OUTPUT_PENDING);
}

static int directory_make(const char *path)
{
	return mkdir(path, 0700) && errno != EEXIST ? -errno : 0;
}

int parts_create(const struct parts *parts, bool shared, struct error *error)
{
	int status = directory_make(parts->directory);
	struct stat directory;

	/* The ranks derive the name, so in a place like /tmp somebody else could as well. */
	if (!status && (lstat(parts->directory, &directory) || !S_ISDIR(directory.st_mode) ||
			(geteuid() && directory.st_uid != geteuid())))
		status = -EEXIST;
	if (!status)
		status = shared ? directory_make(parts_member(parts, ARRIVALS).path) :
				  parts_claim(parts, PARTS_OWNER);
	if (!status)
		status = directory_make(parts_member(parts, OUTPUT_PENDING).path);
	if (!status)
		return 0;
	if (!shared) {
		parts_disclaim(parts, PARTS_OWNER);
		rmdir(parts->directory);
	}
	return error_system(error, status, "%s: cannot write there", parts->file);
}

bool parts_shared(const struct parts *parts)
{
	return parts_has(parts, ARRIVALS);
}

static int arrival_make(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	close(fd);
	return 0;
}

/* A tournament: of the two halves of each group, the one that ends later goes on for both. */
bool parts_arrive(const struct parts *parts, uint32_t rank, uint32_t size)
{
	for (uint64_t half = 1; half < size; half *= 2) {
		uint64_t middle = (rank & ~(2 * half - 1)) + half;
		char path[PATH_MAX];

		if (middle >= size)
			continue;
		attribute_path(path, "%s/" ARRIVALS "/%u", parts->directory, (uint32_t)middle);
		if (arrival_make(path) != -EEXIST)
			return false;
		unlink(path);
	}
	return rank < size;
}

bool parts_first_to_tell(const struct parts *parts)
{
	return !arrival_make(parts_member(parts, ARRIVALS "/told").path);
}

/* Returns the length of the part that all processes of this host share. */
static size_t claim_spell(char claim[CLAIM_SIZE])
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	snprintf(claim, CLAIM_SIZE, "%s.%d", host, getpid());
	return strlen(host) + 1;
}

bool parts_claimed(const struct parts *parts, const char *name)
{
	char ours[CLAIM_SIZE], theirs[CLAIM_SIZE] = "";
	size_t host_length = claim_spell(ours);
	uint64_t pid;

	if (readlink(parts_member(parts, name).path, theirs, sizeof(theirs) - 1) < 0)
		return false;
	if (strncmp(ours, theirs, host_length) != 0 ||
	    !attribute_number(theirs + host_length, INT32_MAX, &pid))
		return true;
	return !kill((pid_t)pid, 0) || errno != ESRCH;
}

int parts_claim(const struct parts *parts, const char *name)
{
	struct member link = parts_member(parts, name);
	char claim[CLAIM_SIZE];

	claim_spell(claim);
	/* A file system without links gets no protection, rather than no dump. */
	if (!symlink(claim, link.path) || errno == EPERM || errno == EOPNOTSUPP)
		return 0;
	if (errno != EEXIST)
		return -errno;
	if (parts_claimed(parts, name))
		return -EBUSY;
	unlink(link.path);
	return !symlink(claim, link.path) ? 0 : errno == EEXIST ? -EBUSY : -errno;
}

void parts_disclaim(const struct parts *parts, const char *name)
{
	unlink(parts_member(parts, name).path);
}

/* One that is gone is empty. */
static int directory_list(const char *path, walk_names *names)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), status;

	*names = (walk_names){ 0 };
	if (fd < 0)
		return errno == ENOENT ? 0 : -errno;
	status = walk_list(fd, names);
	close(fd);
	return status;
}

int parts_list(const struct parts *parts, struct parts_listing *listing, struct error *error)
{
	int status;

	parts_listing_free(listing);
	status = directory_list(parts_member(parts, OUTPUT_PENDING).path, &listing->pending) ?:
			 directory_list(parts->directory, &listing->names);
	vector_for_each(name, &listing->names)
		listing->dump_count += name_is_dump(*name);
	return status ? error_system(error, status, "%s: cannot list", parts->directory) : 0;
}

void parts_listing_free(struct parts_listing *listing)
{
	walk_names_free(&listing->pending);
	walk_names_free(&listing->names);
	listing->dump_count = 0;
}

static int name_compare(const void *key, const void *item)
{
	return strcmp(key, *(char *const *)item);
}

size_t parts_listing_processes(const struct parts_listing *listing)
{
	const size_t tail = 1 + 2 * DUMP_STREAM_ID_SIZE + strlen(DUMP_SUFFIX);
	const walk_names *pending = &listing->pending;
	size_t count = pending->count;

	vector_for_each(name, &listing->names) {
		char marker[NAME_MAX + 1];

		if (!name_is_dump(*name) || strlen(*name) <= tail)
			continue;
		snprintf(marker, sizeof(marker), "%.*s", (int)(strlen(*name) - tail), *name);
		count += !pending->count || !bsearch(marker, pending->items, pending->count,
						     sizeof(*name), name_compare);
	}
	return count;
}

int parts_read(const struct parts *parts, const struct parts_listing *listing, struct dump *dump,
	       struct error *error)
{
	struct error cause;
	int status = 0;

	for (size_t i = 0; !status && i < listing->names.count; i++) {
		const char *name = listing->names.items[i];

		if (name_is_dump(name) && dump_read(dump, parts_member(parts, name).path,
						    DUMP_SALVAGE | DUMP_PLAIN_FILE, &cause))
			status = dump_note_damage(dump, cause.text, error);
	}
	return status;
}

static void directory_remove(const char *path, const walk_names *names)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return;
	vector_for_each(name, names)
		unlinkat(fd, *name, 0);
	close(fd);
	rmdir(path);
}

void parts_remove(const struct parts *parts, const struct parts_listing *listing)
{
	struct member arrivals = parts_member(parts, ARRIVALS);
	walk_names names;

	directory_list(arrivals.path, &names);
	directory_remove(arrivals.path, &names);
	walk_names_free(&names);
	directory_remove(parts_member(parts, OUTPUT_PENDING).path, &listing->pending);
	directory_remove(parts->directory, &listing->names);
	/* A dump that came late keeps the directory, which must then still be known as a run's. */
	mkdir(parts_member(parts, OUTPUT_PENDING).path, 0700);
}
