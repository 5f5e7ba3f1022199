// SPDX-License-Identifier: MIT
/* "top" on a terminal. The printer's text, which is safe to show, is laid on the screen by ncurses. */
#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#include <wchar.h>

#include "ctl/top.h"

#define ESCAPE 27
#define ESCAPE_DELAY_MS 50

struct screen {
	struct top *top;
	uint64_t chosen; /* a job's key, which stays chosen as the order changes */
	bool drilled;
	int first_line;
	struct error problem; /* of the last reading, or empty */
};

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
	interrupted = 1;
}

/* The chosen job's position. Where it has gone, the first takes its place in the list. */
static int screen_choice(struct screen *screen)
{
	for (size_t i = 0; i < screen->top->jobs.count; i++)
		if (screen->top->jobs.items[i]->key == screen->chosen)
			return (int)i;
	screen->drilled = false;
	if (screen->top->jobs.count)
		screen->chosen = screen->top->jobs.items[0]->key;
	return 0;
}

/* NULL when out of memory. */
static char *screen_render(struct screen *screen, int choice)
{
	struct printer printer = { .top = PRINTER_DEFAULT_TOP,
				   .width = screen->drilled ? (size_t)COLS : 0 };
	char *text = NULL;
	size_t size;
	int status = 0;

	printer.stream = open_memstream(&text, &size);
	if (!printer.stream)
		return NULL;
	if (screen->drilled)
		status = top_print_job(&printer, screen->top->jobs.items[choice]);
	else
		top_print_jobs(&printer, screen->top);
	status = printer_finish(&printer, NULL) ?: status;
	if (!fclose(printer.stream) && !status)
		return text;
	free(text);
	return NULL;
}

/* Cut at the screen's edge, where curses would wrap. */
static void line_draw(int row, const char *line, attr_t attributes)
{
	mbstate_t state = { 0 };
	size_t length = 0, step;
	wchar_t code;

	for (int columns = 0;
	     (step = mbrtowc(&code, line + length, MB_CUR_MAX, &state)) && step <= MB_CUR_MAX;
	     length += step) {
		columns += wcwidth(code);
		if (columns > COLS || code < ' ')
			break;
	}
	mvaddnstr(row, 0, line, (int)length);
	mvchgat(row, 0, -1, attributes, 0, NULL);
}

static int screen_draw(struct screen *screen)
{
	const int choice = screen_choice(screen), rows = LINES - 1;
	const int marked = screen->drilled || !screen->top->jobs.count ? -1 :
									 TOP_HEADING_LINES + choice;
	char *text = screen_render(screen, choice);
	const char *line = text;
	int count = 0;

	if (!text)
		return -ENOMEM;
	for (const char *at = text; (at = strchr(at, '\n')); at++)
		count++;
	if (!screen->drilled)
		screen->first_line = marked + 1 - rows;
	if (screen->first_line > count - rows)
		screen->first_line = count - rows;
	if (screen->first_line < 0)
		screen->first_line = 0;
	erase();
	for (int i = 0; i < count && i < screen->first_line + rows;
	     i++, line = strchr(line, '\n') + 1)
		if (i >= screen->first_line)
			line_draw(i - screen->first_line, line,
				  i == marked				    ? A_REVERSE :
				  !screen->drilled && i < TOP_HEADING_LINES ? A_BOLD :
									      A_NORMAL);
	line_draw(rows,
		  screen->problem.text[0] ? screen->problem.text :
		  screen->drilled	  ? "Up, Down: scroll   Esc: all jobs   q: quit" :
					    "Up, Down: choose   Enter: open the job   q: quit",
		  screen->problem.text[0] ? A_REVERSE | A_BOLD : A_DIM);
	refresh();
	free(text);
	return 0;
}

static void screen_move(struct screen *screen, int by)
{
	int choice = screen_choice(screen) + by, last = (int)screen->top->jobs.count - 1;

	if (screen->drilled)
		screen->first_line += by;
	else if (last >= 0)
		screen->chosen =
			screen->top->jobs.items[choice < 0    ? 0 :
						choice > last ? last :
								choice]
				->key;
}

static void screen_take_key(struct screen *screen, int key)
{
	if (key == 'q' || key == 'Q') {
		interrupted = 1;
	} else if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k') {
		screen_move(screen, key == KEY_DOWN || key == 'j' ? 1 : -1);
	} else if (key == KEY_NPAGE || key == KEY_PPAGE) {
		screen_move(screen, key == KEY_NPAGE ? LINES - 2 : 2 - LINES);
	} else if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT) {
		screen->drilled = true;
		screen->first_line = 0;
	} else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE) {
		screen->drilled = false;
	}
}

/* No SIGHUP comes unless it is the controlling one, and reading then returns at once. */
static bool terminal_has_gone(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return poll(&input, 1, 0) > 0 && input.revents & (POLLHUP | POLLERR | POLLNVAL);
}

static int screen_loop(struct screen *screen)
{
	uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + screen->top->interval_ns;

	while (!interrupted) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		int key;

		if (now_ns >= due_ns) {
			/* The daemon may be restarting. Old figures would pass for new ones. */
			screen->problem.text[0] = '\0';
			if (top_read(screen->top, &screen->problem))
				top_free(screen->top);
			else
				screen->problem.text[0] = '\0';
			now_ns = clock_ns(CLOCK_MONOTONIC);
			due_ns = now_ns + screen->top->interval_ns;
		}
		if (screen_draw(screen))
			return -ENOMEM;
		timeout((int)((due_ns - now_ns) / NS_PER_MS) + 1);
		errno = 0;
		key = getch();
		if (key == ERR && (errno == EIO || terminal_has_gone()))
			break;
		screen_take_key(screen, key);
	}
	return 0;
}

int top_screen_run(struct top *top, bool drilled, struct error *error)
{
	const struct sigaction stop = { .sa_handler = interrupt };
	struct screen screen = { .top = top };
	SCREEN *terminal;
	int status;

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return error_set(error, -ENOTTY,
				 "the terminal \"%s\" is not known; set TERM, or give --count",
				 getenv("TERM") ?: "");
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY_MS);
	screen_choice(&screen);
	screen.drilled = drilled;
	status = screen_loop(&screen);
	endwin();
	delscreen(terminal);
	return status ? error_no_memory(error) : 0;
}
