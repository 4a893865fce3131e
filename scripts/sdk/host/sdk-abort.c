// The simulator's account of an abort, with the reasons that the SDK's newer engine has besides.
#define XS_STACK_OVERFLOW_EXIT XS_JAVASCRIPT_STACK_OVERFLOW_EXIT
#define fxAbort explainAbort
#include "abort.c"
#undef fxAbort

void fxAbort(txMachine* the, int status) {
  if (status == XS_DEAD_STRIP_EXIT) abortWith(the, "dead strip: the linker removed a built-in that is called.");
  if (status == XS_NATIVE_STACK_OVERFLOW_EXIT) {
    abortWith(the, "native stack overflow: calls or data are nested too deeply.");
  }
  explainAbort(the, status);
}
