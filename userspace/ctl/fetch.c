// SPDX-License-Identifier: MIT
#include "ctl/fetch.h"

#include <errno.h>

#if __has_include(<curl/curl.h>)

/* Its checks are macros, which cannot stand for a pointer to a function. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "core/vector.h"

/* A name that is being resolved takes two more for a while. */
#define FILES_PER_TARGET 3
#define SPARE_FILES 64
#define NAME_CACHE_SECONDS 600L
/* libcurl walks all the connections of a group for each transfer that ends, so groups are small. */
#define GROUP_SIZE 32
#define SWEEP_NS (10 * NS_PER_MS)

/* clang-format off */
#define CURL_FUNCTIONS(X) \
	X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_strerror) X(easy_cleanup) \
	X(multi_init) X(multi_setopt) X(multi_add_handle) X(multi_remove_handle) \
	X(multi_perform) X(multi_info_read) X(multi_cleanup) X(slist_append) X(slist_free_all)
/* clang-format on */

static struct {
#define MEMBER(name) typeof(curl_##name) *(name);
	CURL_FUNCTIONS(MEMBER)
} curl;

struct transfer {
	CURL *handle;
	VECTOR(char) answer;
	uint64_t asked_ns; /* 0 unless it is busy */
};

struct group {
	CURLM *multi;
	size_t busy;
};

struct fetch {
	struct group *groups;
	struct curl_slist *headers;
	fetch_taker *take;
	void *context;
	size_t busy;
	size_t count;
	struct transfer transfers[];
};

static int curl_load(struct error *error)
{
	void *library = dlopen("libcurl.so.4", RTLD_NOW) ?: dlopen("libcurl-gnutls.so.4", RTLD_NOW);
	bool whole = library;

#define LOAD(name) whole = whole && (curl.name = dlsym(library, "curl_" #name));
	CURL_FUNCTIONS(LOAD)
	return whole ? 0 : error_set(error, -ENOENT, "--watch needs libcurl: %s", dlerror());
}

static int files_reserve(size_t count, struct error *error)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return 0;
	files.rlim_cur = max_u64(files.rlim_cur,
				 min_u64(files.rlim_max, FILES_PER_TARGET * count + SPARE_FILES));
	if (files.rlim_cur < count + SPARE_FILES || setrlimit(RLIMIT_NOFILE, &files))
		return error_set(error, -EMFILE,
				 "%zu nodes need %zu open files; raise \"ulimit -Hn\"", count,
				 count + SPARE_FILES);
	return 0;
}

static bool fetch_add_header(struct fetch *fetch, const char *header)
{
	struct curl_slist *headers = curl.slist_append(fetch->headers, header);

	fetch->headers = headers ?: fetch->headers;
	return headers;
}

int fetch_open(size_t count, const struct secret *token, fetch_taker *take, void *context,
	       struct fetch **opened, struct error *error)
{
	char authorization[SECRET_MAX_LENGTH + 32];
	int status = curl_load(error) ?: files_reserve(count, error);
	struct fetch *fetch;

	if (status)
		return status;
	fetch = calloc(1, sizeof(*fetch) + count * sizeof(struct transfer));
	if (!fetch)
		return error_no_memory(error);
	*fetch = (struct fetch){ .groups = calloc(count / GROUP_SIZE + 1, sizeof(struct group)),
				 .take = take,
				 .context = context,
				 .count = count };
	snprintf(authorization, sizeof(authorization), "Authorization: Bearer %s", token->text);
	if (!fetch->groups || !fetch_add_header(fetch, authorization) ||
	    !fetch_add_header(fetch, "Content-Type: application/x-protobuf") ||
	    !fetch_add_header(fetch, "Expect:")) {
		fetch_close(fetch);
		return error_no_memory(error);
	}
	*opened = fetch;
	return 0;
}

void fetch_close(struct fetch *fetch)
{
	for (size_t i = 0; i < fetch->count; i++) {
		if (fetch->transfers[i].asked_ns)
			curl.multi_remove_handle(fetch->groups[i / GROUP_SIZE].multi,
						 fetch->transfers[i].handle);
		curl.easy_cleanup(fetch->transfers[i].handle);
		vector_free(&fetch->transfers[i].answer);
	}
	for (size_t i = 0; fetch->groups && i <= fetch->count / GROUP_SIZE; i++)
		if (fetch->groups[i].multi)
			curl.multi_cleanup(fetch->groups[i].multi);
	free(fetch->groups);
	curl.slist_free_all(fetch->headers);
	free(fetch);
}

static size_t transfer_receive(char *bytes, size_t one, size_t size, void *context)
{
	struct transfer *transfer = context;

	if (!size || size > FETCH_MAX_ANSWER_BYTES - transfer->answer.count ||
	    vector_reserve(&transfer->answer, transfer->answer.count + size))
		return 0;
	memcpy(transfer->answer.items + transfer->answer.count, bytes, size);
	transfer->answer.count += size;
	return size;
}

/* The token goes to that daemon alone: through no proxy, and after no redirection. */
static bool transfer_prepare(struct fetch *fetch, struct transfer *transfer, const char *url)
{
	CURL *handle = transfer->handle = curl.easy_init();

	return handle && !curl.easy_setopt(handle, CURLOPT_URL, url) &&
	       !curl.easy_setopt(handle, CURLOPT_PROXY, "") &&
	       !curl.easy_setopt(handle, CURLOPT_HTTPHEADER, fetch->headers) &&
	       !curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L) &&
	       !curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)FETCH_TIMEOUT_MS) &&
	       !curl.easy_setopt(handle, CURLOPT_DNS_CACHE_TIMEOUT, NAME_CACHE_SECONDS) &&
	       !curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, transfer_receive) &&
	       !curl.easy_setopt(handle, CURLOPT_WRITEDATA, transfer) &&
	       !curl.easy_setopt(handle, CURLOPT_PRIVATE, transfer);
}

bool fetch_is_busy(const struct fetch *fetch, size_t target)
{
	return fetch->transfers[target].asked_ns;
}

int fetch_post(struct fetch *fetch, size_t target, const char *url, struct wire body)
{
	struct transfer *transfer = &fetch->transfers[target];
	struct group *group = &fetch->groups[target / GROUP_SIZE];

	if (!group->multi) {
		group->multi = curl.multi_init();
		if (!group->multi ||
		    curl.multi_setopt(group->multi, CURLMOPT_MAXCONNECTS, GROUP_SIZE + 1L))
			return -ENOMEM;
	}
	if ((!transfer->handle && !transfer_prepare(fetch, transfer, url)) ||
	    curl.easy_setopt(transfer->handle, CURLOPT_POSTFIELDSIZE, (long)body.size) ||
	    curl.easy_setopt(transfer->handle, CURLOPT_COPYPOSTFIELDS, body.data) ||
	    curl.multi_add_handle(group->multi, transfer->handle))
		return -ENOMEM;
	transfer->answer.count = 0;
	transfer->asked_ns = clock_ns(CLOCK_MONOTONIC);
	group->busy++;
	fetch->busy++;
	return 0;
}

/* NULL where it succeeded. */
static const char *transfer_failure(const struct transfer *transfer, CURLcode code,
				    struct error *reason)
{
	long status = 0, cause = 0;

	curl.easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
	curl.easy_getinfo(transfer->handle, CURLINFO_OS_ERRNO, &cause);
	if (code == CURLE_OPERATION_TIMEDOUT)
		error_set(reason, 0, "no answer within %d s", FETCH_TIMEOUT_MS / 1000);
	else if (code == CURLE_COULDNT_CONNECT && cause)
		error_system(reason, -(int)cause, "cannot connect");
	else if (code == CURLE_WRITE_ERROR)
		error_set(reason, 0, "its answer is too long");
	else if (code)
		error_set(reason, 0, "%s", curl.easy_strerror(code));
	else if (status == 401)
		error_set(reason, 0, "it refuses the token");
	else if (status != 200)
		error_set(reason, 0, "it answers with HTTP status %ld", status);
	else
		return NULL;
	return reason->text;
}

static int fetch_finish(struct fetch *fetch, struct group *group, CURL *handle, CURLcode code)
{
	struct transfer *transfer = NULL;
	struct fetch_result result;
	struct error reason;

	if (curl.easy_getinfo(handle, CURLINFO_PRIVATE, &transfer) || !transfer)
		return -ENOMEM;
	result = (struct fetch_result){
		.target = (size_t)(transfer - fetch->transfers),
		.failure = transfer_failure(transfer, code, &reason),
		.answer = { (const uint8_t *)transfer->answer.items, transfer->answer.count },
		.asked_ns = transfer->asked_ns,
		.heard_ns = clock_ns(CLOCK_MONOTONIC),
	};
	curl.multi_remove_handle(group->multi, handle);
	transfer->asked_ns = 0;
	group->busy--;
	fetch->busy--;
	return fetch->take(fetch->context, &result);
}

static int group_advance(struct fetch *fetch, struct group *group)
{
	int count, status = curl.multi_perform(group->multi, &count) ? -ENOMEM : 0;
	const CURLMsg *message;

	while (!status && (message = curl.multi_info_read(group->multi, &count)))
		if (message->msg == CURLMSG_DONE)
			status = fetch_finish(fetch, group, message->easy_handle,
					      message->data.result);
	return status;
}

int fetch_wait(struct fetch *fetch, uint64_t deadline_ns)
{
	for (;;) {
		uint64_t now_ns;
		int status = 0;

		for (size_t i = 0; i <= fetch->count / GROUP_SIZE && !status; i++)
			if (fetch->groups[i].busy)
				status = group_advance(fetch, &fetch->groups[i]);
		now_ns = clock_ns(CLOCK_MONOTONIC);
		if (status || !fetch->busy || now_ns >= deadline_ns)
			return status;
		nanosleep(&(struct timespec){ 0, (long)min_u64(SWEEP_NS, deadline_ns - now_ns) },
			  NULL);
	}
}

#else /* as in "make library" on a machine without libcurl's headers */

int fetch_open(size_t count, const struct secret *token, fetch_taker *take, void *context,
	       struct fetch **opened, struct error *error)
{
	return error_set(error, -EOPNOTSUPP, "this vernierctl was built without libcurl");
}

void fetch_close(struct fetch *fetch)
{
}

bool fetch_is_busy(const struct fetch *fetch, size_t target)
{
	return false;
}

int fetch_post(struct fetch *fetch, size_t target, const char *url, struct wire body)
{
	return -EOPNOTSUPP;
}

int fetch_wait(struct fetch *fetch, uint64_t deadline_ns)
{
	return -EOPNOTSUPP;
}

#endif
