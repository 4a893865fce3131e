// How XS is configured: as in an ESP32 release build. What is not defined here is off, notably mxCESU8,
// mxRegExpUnicodePropertyEscapes and mxStringNormalize.
#ifndef MCP_XS_PLATFORM_H
#define MCP_XS_PLATFORM_H

#ifdef __APPLE__
#undef mxMacOSX
#define mxMacOSX 1
#else
#undef mxLinux
#define mxLinux 1
#endif

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
// Its plain setjmp makes a system call, and XS calls it for every `try`.
#define setjmp _setjmp
#define longjmp _longjmp
#endif

#define XS_FUNCTION_NORETURN __attribute__((noreturn))
#define mxMachinePlatform void* host;

#define mxParse 1
#define mxRun 1
#define mxBoundsCheck 1
#define mxTableMinLength 1
#define mxUseGCCAtomics 1
// Standard output belongs to the app.
#define mxNoConsole 1

#define mxUseDefaultMachinePlatform 1
#define mxUseDefaultBuildKeys 1
#define mxUseDefaultChunkAllocation 1
#define mxUseDefaultParseScript 1
#define mxUseDefaultSharedChunks 1

#endif
