// SPDX-License-Identifier: MIT
/* Ranks whose children end in every way. None of that may touch a rank's record. */
#include <signal.h>
#include <sys/wait.h>

#include "ledger.h"

enum ending { EXITS, EXECUTES, IS_KILLED, ENDINGS };

static void be_child(enum ending ending)
{
	vernier_pattern_begin("child");
	MPI_Pcontrol(0);
	if (ending == EXECUTES)
		execlp("sh", "sh", "-c", "exit 7", NULL);
	if (ending == IS_KILLED)
		raise(SIGKILL);
	exit(7);
}

static void play(void)
{
	scene("forks");
	for (enum ending ending = EXITS; ending < ENDINGS; ending++) {
		int status;
		pid_t child;

		fflush(NULL);
		child = fork();
		if (!child)
			be_child(ending);
		require(child > 0 && waitpid(child, &status, 0) == child);
		require(ending == IS_KILLED ? WTERMSIG(status) == SIGKILL :
					      WEXITSTATUS(status) == 7);
		MPI_Sendrecv_replace(&status, 1, MPI_INT, next, 0, previous, 0, MPI_COMM_WORLD,
				     MPI_STATUS_IGNORE);
		expect("send", next, sizeof(status));
		expect("recv", previous, sizeof(status));
	}
	barrier();
}

int main(void)
{
	return ledger_play(play);
}
