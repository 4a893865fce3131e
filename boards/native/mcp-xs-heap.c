// The figures of the XS heap, which the SDK shows only in an instrumented build.
#include "xsAll.h"

void xs_heap_used(txMachine* the) {
  fxCollectGarbage(the);
  fxInteger(the, mxResult, the->currentHeapCount * sizeof(txSlot) + the->currentChunksSize);
}

/** Where slots and chunks grow into one block, as on the ESP32-C3, its middle belongs to neither yet. */
static txInteger freeChunkBytes(txMachine* the) {
  txInteger bytes = the->maximumChunksSize - the->currentChunksSize;
#if ESP32
  if (the->heap) bytes += the->heap_pend - the->heap_ptr;
#endif
  return bytes;
}

void xs_heap_free(txMachine* the) {
  fxInteger(the, mxResult, (the->maximumHeapCount - the->currentHeapCount) * sizeof(txSlot) + freeChunkBytes(the));
}

void xs_heap_buffer_room(txMachine* the) {
  txBoolean grows = the->minimumChunksSize > 0;
#if ESP32
  if (the->heap) grows = 0;
#endif
  fxCollectGarbage(the);
  fxNumber(the, mxResult, grows ? C_INFINITY : freeChunkBytes(the));
}
