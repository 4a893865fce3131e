// The figures of the XS heap, which the SDK shows only in an instrumented build.
#include "xsAll.h"

void xs_heap_used(txMachine* the) {
  fxCollectGarbage(the);
  fxInteger(the, mxResult, the->currentHeapCount * sizeof(txSlot) + the->currentChunksSize);
}

void xs_heap_free(txMachine* the) {
  txInteger bytes = (the->maximumHeapCount - the->currentHeapCount) * sizeof(txSlot);
  bytes += the->maximumChunksSize - the->currentChunksSize;
#if ESP32
  // Where slots and chunks grow into one block, as on the ESP32-C3, its middle belongs to neither yet.
  if (the->heap) bytes += the->heap_pend - the->heap_ptr;
#endif
  fxInteger(the, mxResult, bytes);
}
