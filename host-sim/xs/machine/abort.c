// An abort reboots a board. Here it ends the process and says why.
#include "machine.h"

enum { kAbortExitCode = 70, kFramesShown = 32 };

static void printCallers(txMachine* the) {
  int shown = 0;
  txSlot* top = the->stack;
  for (txSlot* frame = the->frame; frame && frame->next && shown < kFramesShown; frame = frame->next, shown++) {
    char name[128] = "";
    fxBufferFrameName(the, name, sizeof(name), frame, "");
    fprintf(stderr, " at %s (%d slots)\n", name, (int)(frame - top));
    top = frame;
  }
}

void abortWith(txMachine* the, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("mcp-xs: XS abort: ", stderr);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  printCallers(the);
  exit(kAbortExitCode);
}

void printException(txMachine* the, const char* context, bool withStack) {
  heapLiftStackLimit(the);
  fputs(context, stderr);
  mxTry(the) {
    fxBeginHost(the);
    mxPush(mxException);
    if (mxException.kind == XS_REFERENCE_KIND) mxGetID(withStack ? mxID(_stack) : mxID(_message));
    if (the->stack->kind == XS_UNDEFINED_KIND) mxPush(mxException);
    fprintf(stderr, "%s\n", fxToString(the, the->stack));
  }
  mxCatch(the) {
    fputs("a value that has no text\n", stderr);
  }
}

void fxAbort(txMachine* the, int status) {
  switch (status) {
    case XS_UNHANDLED_EXCEPTION_EXIT:
      printException(the, "mcp-xs: XS abort: unhandled exception: ", true);
      exit(kAbortExitCode);
    case XS_UNHANDLED_REJECTION_EXIT:
      printException(the, "mcp-xs: XS abort: unhandled rejection: ", true);
      exit(kAbortExitCode);
    case XS_STACK_OVERFLOW_EXIT:
      abortWith(the, "%s stack overflow: calls or data are nested too deeply.",
                (char*)__builtin_frame_address(0) <= the->stackLimit ? "native" : "JavaScript");
    case XS_NO_MORE_KEYS_EXIT:
      abortWith(the, "no more keys: XS keeps every property name for good, and has no number left for another.");
    case XS_NOT_ENOUGH_MEMORY_EXIT:
      abortWith(the, "memory full: an allocation failed.");
    default:
      abortWith(the, "status %d", status);
  }
}
