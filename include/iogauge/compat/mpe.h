/* Of MPE, iogauge has the logging calls alone. */
#ifndef IOGAUGE_COMPAT_MPE_H
#define IOGAUGE_COMPAT_MPE_H

#include "mpe_log.h"

#endif
