// The engine's table of optional parts, as the SDK's linker strips it: functions have no `name` and no `length`, which
// saves two slots of every closure.
#include "xsAll.h"

#define fxNewFunctionLength NULL
#define fxNewFunctionName NULL
#include "xsDefaults.c"
