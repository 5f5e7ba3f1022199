// SPDX-License-Identifier: MIT
/*
 * lookups STEP...: prints the library that each lookup leads to, or "none".
 *
 *   +LIBRARY        open it with RTLD_LOCAL; it is then the handle
 *   -               close the handle
 *   default, next   make that the handle
 *   inside          from now on ask from within the neighbour, which the handle must reach
 *   weak            print what the weak symbols of libweak.so, which the handle must reach, find
 *   NAME[@VERSION]  look it up
 */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

static void *(*ask)(void *handle, const char *name);

static void lookup_print(void *handle, char *name)
{
	char *version = strchr(name, '@');
	const char *error, *file;
	void *address;
	Dl_info info;

	if (version) {
		*version++ = '\0';
		address = dlvsym(handle, name, version);
	} else {
		address = ask ? ask(handle, name) : dlsym(handle, name);
	}
	error = dlerror();
	if (address ? error != NULL : !error || !strstr(error, name))
		errx(1, "%s is at %p, but dlerror() says %s", name, address, error ?: "nothing");
	file = address && dladdr(address, &info) ? basename(info.dli_fname) : "none";
	printf("%.*s ", (int)strcspn(file, "."), file);
}

int main(int count, char **steps)
{
	void *handle = RTLD_DEFAULT;

	for (int i = 1; i < count; i++) {
		if (steps[i][0] == '+') {
			handle = dlopen(steps[i] + 1, RTLD_LAZY);
			if (!handle)
				errx(1, "%s", dlerror());
		} else if (!strcmp(steps[i], "-") && handle) {
			dlclose(handle);
		} else if (!strcmp(steps[i], "default")) {
			handle = RTLD_DEFAULT;
		} else if (!strcmp(steps[i], "next")) {
			handle = RTLD_NEXT;
		} else if (!strcmp(steps[i], "inside")) {
			ask = dlsym(handle, "neighbour_lookup");
		} else if (!strcmp(steps[i], "weak")) {
			((void (*)(void))dlsym(handle, "weak_report"))();
		} else {
			lookup_print(handle, steps[i]);
		}
	}
	return 0;
}
