// SPDX-License-Identifier: MIT
/* A library with a destructor, as for a static object of C++, that does what the program says. */
void (*farewell)(void);

__attribute__((destructor)) static void say_farewell(void)
{
	if (farewell)
		farewell();
}
