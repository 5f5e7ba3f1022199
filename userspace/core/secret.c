// SPDX-License-Identifier: MIT
#include "core/secret.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/config.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACE " \t\r\n"
#define MAKE_ONE "make one with \"(umask 077; head -c 32 /dev/urandom | base64 >FILE)\""

static int secret_parse(struct secret *secret, const char *text, size_t size, const char *what,
			struct error *error)
{
	const char *word = text + (strncmp(text, BYTE_ORDER_MARK, 3) ? 0 : 3);
	size_t length = 0;

	word += strspn(word, SPACE);
	while (word[length] > ' ' && word[length] <= '~')
		length++;
	if (length < SECRET_MIN_LENGTH || length > SECRET_MAX_LENGTH ||
	    word + length + strspn(word + length, SPACE) != text + size)
		return error_set(error, -EINVAL,
				 "a %s is one word of %d to %d ASCII characters; " MAKE_ONE, what,
				 SECRET_MIN_LENGTH, SECRET_MAX_LENGTH);
	*secret = (struct secret){ 0 };
	memcpy(secret->text, word, length);
	return 0;
}

int secret_read(struct secret *secret, const char *path, const char *what, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), status;
	char text[2 * SECRET_MAX_LENGTH] = "";
	struct stat file;
	ssize_t size;

	if (fd < 0 && errno == ENOENT)
		return error_set(error, -ENOENT, "%s: there is no %s; " MAKE_ONE, path, what);
	if (fd < 0)
		return error_system(error, -errno, "%s: cannot open the %s", path, what);
	if (fstat(fd, &file) || !S_ISREG(file.st_mode))
		status = error_set(error, -EINVAL, "the %s must be a regular file", what);
	else if (file.st_mode & (S_IROTH | S_IWOTH))
		status = error_set(error, -EPERM, "the %s is open to every user; use \"chmod o=\"",
				   what);
	else if (file.st_mode & S_IWGRP)
		status = error_set(error, -EPERM, "its group can change the %s; use \"chmod g-w\"",
				   what);
	else if ((size = read(fd, text, sizeof(text) - 1)) < 0)
		status = error_system(error, -errno, "cannot read the %s", what);
	else
		status = secret_parse(secret, text, (size_t)size, what, error);
	close(fd);
	explicit_bzero(text, sizeof(text));
	return status ? error_prefix(error, status, "%s", path) : 0;
}

int secrets_read(struct secrets *secrets, const struct config *config, struct error *error)
{
	int status = 0;

	if (config->http)
		status = secret_read(&secrets->token, config->http_token_file, "token", error);
	if (status || !config->probes)
		return status;
	status = secret_read(&secrets->key, config->probe_key_file, "key", error);
	if (!status && config->http && !strcmp(secrets->key.text, secrets->token.text))
		return error_set(error, -EINVAL,
				 "%s: the key is the same as the token, which travels in the "
				 "clear; " MAKE_ONE,
				 config->probe_key_file);
	return status;
}
