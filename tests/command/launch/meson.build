executable('appender', 'appender.c', kwargs: quickly)
