// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "core/secret.h"
#include "daemon/daemon.h"
#include "daemon/log.h"

#define EXIT_TROUBLE 2

static const char usage[] =
	"Usage: vernierd [OPTION]...\n"
	"Watch this node's RDMA communication, and keep a dump for each job.\n"
	"\n"
	"  -c, --config FILE   read FILE in place of " CONFIG_DEFAULT_PATH "\n"
	"      --check-config  check the configuration, and exit\n"
	"      --daemonize     go to the background once watching, and log to syslog\n"
	"  -h, --help          show this\n"
	"      --version       show the version\n"
	"\n"
	"Example:\n"
	"  vernierd --check-config --config site.conf\n";

struct arguments {
	const char *config_path;
	bool check_config;
	bool daemonize;
};

static void arguments_parse(struct arguments *arguments, int argc, char **argv)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "check-config", no_argument, NULL, 'k' },
		{ "daemonize", no_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "c:h", options, NULL)) != -1) {
		switch (option) {
		case 'c':
			arguments->config_path = optarg;
			break;
		case 'k':
			arguments->check_config = true;
			break;
		case 'd':
			arguments->daemonize = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		case 'v':
			puts("vernierd " VERNIER_VERSION);
			exit(0);
		default:
			log_error("see \"vernierd --help\"");
			exit(EXIT_TROUBLE);
		}
	}
	/* "--check-config FILE" is what people type. */
	if (arguments->check_config && !arguments->config_path && optind < argc)
		arguments->config_path = argv[optind++];
	if (optind < argc) {
		log_error("unexpected argument \"%s\"; see \"vernierd --help\"", argv[optind]);
		exit(EXIT_TROUBLE);
	}
}

static int check_config(const char *path)
{
	struct secrets secrets;
	struct config config;
	struct error error;
	int status;

	if (config_read(&config, path, &error)) {
		log_error("%s", error.text);
		return EXIT_TROUBLE;
	}
	/* Only a warning: the file may be meant for another node. A user cannot read the secrets. */
	status = secrets_read(&secrets, &config, &error);
	if (status && status != -EACCES)
		log_warning("the daemon would not start here: %s", error.text);
	config_free(&config);
	if (path || !access(CONFIG_DEFAULT_PATH, F_OK))
		printf("%s: valid\n", path ?: CONFIG_DEFAULT_PATH);
	else
		printf("%s does not exist: the defaults apply\n", CONFIG_DEFAULT_PATH);
	return 0;
}

/* Returns in the child, with the pipe on which the parent waits to hear that it is watching. */
static int background_begin(void)
{
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	char ready;

	if (child < 0) {
		log_error("cannot go to the background: %s", strerror(errno));
		exit(EXIT_TROUBLE);
	}
	if (child) {
		close(ends[1]);
		exit(read(ends[0], &ready, 1) == 1 ? 0 : EXIT_TROUBLE);
	}
	close(ends[0]);
	setsid();
	return ends[1];
}

static void background_finish(int parent)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	log_use_syslog();
	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (null > STDERR_FILENO)
		close(null);
	if (write(parent, "", 1) != 1)
		log_warning("whoever started the daemon has gone");
	close(parent);
}

static void process_prepare(void)
{
	struct rlimit files;

	if (chdir("/"))
		log_warning("cannot leave the current directory: %s", strerror(errno));
	/* Each probe is a descriptor. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	/* The threads seldom allocate, and an arena for each would keep memory from being trimmed. */
	mallopt(M_ARENA_MAX, 1);
}

int main(int argc, char **argv)
{
	static struct daemon daemon;
	static char path[2 * PATH_MAX];
	struct arguments arguments = { 0 };
	struct error error;
	int parent = -1;

	arguments_parse(&arguments, argc, argv);
	if (arguments.check_config)
		return check_config(arguments.config_path);
	/* A reload must find the file again, and the daemon must not pin a file system. */
	if (arguments.config_path && arguments.config_path[0] != '/' && getcwd(path, PATH_MAX)) {
		snprintf(path + strlen(path), PATH_MAX, "/%s", arguments.config_path);
		arguments.config_path = path;
	}
	if (arguments.daemonize)
		parent = background_begin();
	process_prepare();
	if (daemon_open(&daemon, arguments.config_path, &error)) {
		log_error("%s", error.text);
		daemon_close(&daemon, &error);
		return EXIT_TROUBLE;
	}
	if (arguments.daemonize)
		background_finish(parent);
	log_info("version " VERNIER_VERSION " is watching");
	sd_notify(0, "READY=1");

	daemon_run(&daemon);

	sd_notify(0, "STOPPING=1");
	if (daemon_close(&daemon, &error)) {
		log_error("%s", error.text);
		return EXIT_TROUBLE;
	}
	return 0;
}
