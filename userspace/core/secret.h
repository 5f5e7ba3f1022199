/* SPDX-License-Identifier: MIT */
/* A token or a key that nodes share, kept in a file of its own. */
#ifndef CORE_SECRET_H
#define CORE_SECRET_H

#include "core/error.h"

#define SECRET_MIN_LENGTH 16
#define SECRET_MAX_LENGTH 256

struct secret {
	char text[SECRET_MAX_LENGTH + 1];
};

/*
 * The file holds one word of printable ASCII, and is closed to other users.
 * @what names it in messages, which never quote it: "token".
 */
int secret_read(struct secret *secret, const char *path, const char *what, struct error *error);

struct config;

/* Those of [http] and [probes], each if it is on. The key must differ from the token. */
struct secrets {
	struct secret token;
	struct secret key;
};

int secrets_read(struct secrets *secrets, const struct config *config, struct error *error);

#endif
