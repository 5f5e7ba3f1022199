// SPDX-License-Identifier: MIT
#include "core/spool_prune.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/map.h"
#include "core/spool_directory.h"
#include "core/spool_name.h"
#include "core/util.h"
#include "core/vector.h"

#define MIN_FILE_BYTES 4096

/* One user's files of one host in one job's directory. Names are not kept, as there may be many. */
struct holding {
	uint64_t newest_ns;
	uint64_t bytes;
	uint32_t uid;
	bool running;
};

struct user {
	uint64_t key;
	uint64_t bytes;
	uint64_t cutoff_ns; /* their jobs up to this time go */
	size_t next; /* their oldest holding that stays so far */
};

struct pruning {
	struct spool_directory top;
	struct spool_name host;
	uint64_t expiry_ns;
	VECTOR(struct holding) holdings;
	VECTOR(struct holding) found; /* by the last sweep; users can share a job's id */
	struct map users;
	struct spool_pruning *result;
};

static DIR *listing_open(int parent, const char *name)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing && fd >= 0)
		close(fd);
	return listing;
}

/* The user owns the directory of their links, and may have put anything there. */
static void link_remove(const struct pruning *pruning, uid_t uid, const char *name)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), SPOOL_USERS "/%u", uid);
	fd = openat(pruning->top.fd, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return;
	unlinkat(fd, name, 0);
	close(fd);
}

static int file_note(struct pruning *pruning, struct holding file)
{
	vector_for_each(holding, &pruning->found) {
		if (holding->uid != file.uid)
			continue;
		holding->running |= file.running;
		holding->newest_ns = max_u64(holding->newest_ns, file.newest_ns);
		holding->bytes += file.bytes;
		return 0;
	}
	return vector_push(&pruning->found, file);
}

static struct holding file_describe(const struct stat *file, const char *suffix)
{
	return (struct holding){
		.newest_ns = file->st_mtime > 0 ? (uint64_t)file->st_mtime * NS_PER_SECOND +
							  (uint64_t)file->st_mtim.tv_nsec :
						  0,
		.bytes = max_u64((uint64_t)file->st_blocks * 512, MIN_FILE_BYTES),
		.uid = file->st_uid,
		.running = strcmp(suffix, DUMP_SUFFIX) != 0,
	};
}

/*
 * Remove the final dumps of @displaced, or with NULL those that have expired. What stays is
 * then added to pruning->found.
 */
static int job_sweep(struct pruning *pruning, const char *name, const struct holding *displaced)
{
	DIR *job = listing_open(pruning->top.fd, name);
	struct spool_pruning *result = pruning->result;
	bool removed = false;
	struct stat about;
	int status = 0;

	for (const struct dirent *entry; job && !status && (entry = readdir(job));) {
		const char *suffix = spool_name_suffix(entry->d_name, pruning->host.text);
		struct holding file;

		if (!suffix || fstatat(dirfd(job), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(about.st_mode))
			continue;
		file = file_describe(&about, suffix);
		if (file.running ||
		    !(displaced ? file.uid == displaced->uid :
				  file.newest_ns < pruning->expiry_ns) ||
		    unlinkat(dirfd(job), entry->d_name, 0)) {
			status = displaced ? 0 : file_note(pruning, file);
			continue;
		}
		link_remove(pruning, file.uid, entry->d_name);
		removed = true;
		++*(displaced ? &result->displaced_files : &result->expired_files);
		if (displaced)
			result->kept_bytes -= min_u64(result->kept_bytes, file.bytes);
	}
	if (job)
		closedir(job);
	if (removed)
		unlinkat(pruning->top.fd, name, AT_REMOVEDIR);
	return status;
}

static int job_survey(struct pruning *pruning, const char *name)
{
	int status = job_sweep(pruning, name, NULL);

	vector_for_each(holding, &pruning->found) {
		struct user *user = map_insert(&pruning->users, &(uint64_t){ holding->uid }, NULL);

		if (!user || vector_push(&pruning->holdings, *holding))
			return -ENOMEM;
		user->bytes += holding->bytes;
		pruning->result->kept_bytes += holding->bytes;
	}
	return status;
}

static int job_displace(struct pruning *pruning, const char *name)
{
	int status = job_sweep(pruning, name, NULL);

	vector_for_each(holding, &pruning->found) {
		const struct user *user = map_find(&pruning->users, &(uint64_t){ holding->uid });

		if (!status && user && user->cutoff_ns > holding->newest_ns && !holding->running)
			status = job_sweep(pruning, name, holding);
	}
	return status;
}

static int jobs_visit(struct pruning *pruning, int (*visit)(struct pruning *, const char *))
{
	DIR *top = listing_open(pruning->top.fd, ".");
	int status = top ? 0 : -errno;

	for (const struct dirent *entry; top && !status && (entry = readdir(top));) {
		pruning->found.count = 0;
		if (entry->d_name[0] != '.')
			status = visit(pruning, entry->d_name);
	}
	if (top)
		closedir(top);
	return status;
}

static int holding_compare(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;

	if (a->uid != b->uid)
		return a->uid < b->uid ? -1 : 1;
	if (a->running != b->running)
		return a->running ? 1 : -1;
	return (a->newest_ns > b->newest_ns) - (a->newest_ns < b->newest_ns);
}

/* A running job stays, but is reckoned as gone in its turn: else others would pay for its size. */
static void cutoffs_choose(struct pruning *pruning, uint64_t excess_bytes)
{
	const struct holding *holdings = pruning->holdings.items;

	qsort(pruning->holdings.items, pruning->holdings.count, sizeof(*holdings), holding_compare);
	map_for_each(struct user, user, &pruning->users)
		while (holdings[user->next].uid != user->key)
			user->next++;
	while (excess_bytes) {
		struct user *largest = NULL;

		map_for_each(struct user, user, &pruning->users)
			if (user->bytes > (largest ? largest->bytes : 0))
				largest = user;
		if (!largest)
			return;
		if (!holdings[largest->next].running)
			largest->cutoff_ns = holdings[largest->next].newest_ns + 1;
		largest->bytes -= holdings[largest->next].bytes;
		excess_bytes -= min_u64(excess_bytes, holdings[largest->next++].bytes);
	}
}

int spool_prune(const char *spool, const char *host, struct spool_limits limits, uint64_t now_ns,
		struct spool_pruning *result, struct error *error)
{
	struct pruning pruning = { .host = spool_name_escape(host),
				   .expiry_ns = now_ns - min_u64(now_ns, limits.age_ns),
				   .users = MAP_OF(struct user),
				   .result = result };
	int status;

	*result = (struct spool_pruning){ 0 };
	if (access(spool, F_OK) && errno == ENOENT)
		return 0;
	status = spool_directory_top(&pruning.top, spool, error);
	if (status)
		return status;
	status = jobs_visit(&pruning, job_survey);
	if (!status && result->kept_bytes > limits.bytes && pruning.holdings.count) {
		cutoffs_choose(&pruning, result->kept_bytes - limits.bytes / 10 * 9);
		status = jobs_visit(&pruning, job_displace);
	}
	spool_directory_close(&pruning.top);
	vector_free(&pruning.holdings);
	vector_free(&pruning.found);
	map_free(&pruning.users);
	return status ? error_system(error, status, "%s: cannot prune", spool) : 0;
}
