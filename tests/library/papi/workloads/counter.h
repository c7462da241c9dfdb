/* One PAPI event set, kept apart so that a program can link it in, link to it, or load it late. */
#pragma once

/* Says why on stderr if an event is refused, and then counts nothing. */
void counter_start(int count, char** events);
void counter_read(void);
/* Prints the values on one line, and shuts PAPI down. */
void counter_stop(void);
