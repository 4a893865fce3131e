// A fixed heap, counted as on a 32-bit chip. This file is compiled in place of the engine's allocator, which it
// includes under other names, so that every allocation is charged before it is made.
#define MCP_XS_HEAP
#define fxNewSlot engineNewSlot
#define fxDuplicateSlot engineDuplicateSlot
#define fxNewChunk engineNewChunk
#define fxNewGrowableChunk engineNewGrowableChunk
#define fxRenewChunk engineRenewChunk
#define fxShare engineShare  // preload.c has the one in use
#include "xsMemory.c"
#undef fxNewSlot
#undef fxDuplicateSlot
#undef fxNewChunk
#undef fxRenewChunk

#include "chunks.h"
#include "machine.h"

enum { kSlotBytes = 16, kChunkHeaderBytes = 8, kWordBytes = 4, kWordScale = sizeof(void*) / kWordBytes };

// The collector recurses on the native stack, on top of whatever allocated. A board overflows only if a deep collection
// happens to start at a deep call, so here each has a share of its own, and an overflow shows on every run. With the 1 KB
// that XS keeps free they make the `nativeStack` of boards/native/manifest.json. Frames grow with the size of a word.
#ifdef __SANITIZE_ADDRESS__
enum { kFrameScale = kWordScale * 16 };  // it pads every local
#else
enum { kFrameScale = kWordScale };
#endif
enum { kCallStackBytes = 10 * 1024 * kFrameScale, kCollectorStackBytes = 5 * 1024 * kFrameScale };

// A chunk's cost on the chip is kept in the padding of its 64-bit header. A 32-bit build has the true size instead,
// which makes it a check on the sums here.
#if INTPTR_MAX == INT64_MAX
#define costOf(chunk) ((chunk)->dummy)
#else
#define costOf(chunk) ((chunk)->size & ~mxChunkFlag)
#endif

static struct {
  int64_t base;       // live when the limit was set
  int64_t used;       // live at the last collection, plus all that was allocated since
  int64_t threshold;  // collect rather than let `used` pass this
  int64_t limit;
  int64_t peak;
  bool exactPeak;
  char* callStackLimit;
} heap = {.threshold = INT64_MAX, .limit = INT64_MAX};

/** Collects, and counts what is left. Chunks move only if `compact`, because a slot's caller may point into one. */
static void collect(txMachine* the, bool compact) {
  int64_t chunkBytes = 0;
  char* stackLimit = the->stackLimit;
  if (stackLimit) the->stackLimit = (char*)__builtin_frame_address(0) - kCollectorStackBytes;
  fxMark(the, fxMarkValue);
  the->stackLimit = stackLimit;
  for (txBlock* block = the->firstBlock; block; block = block->nextBlock) {
    for (txChunk* chunk = (txChunk*)(block + 1); (txByte*)chunk < block->current; chunk = (txChunk*)chunk->temporary) {
      if (!(chunk->size & mxChunkFlag)) continue;
      chunkBytes += costOf(chunk);
      if (!compact) chunk->size &= ~mxChunkFlag;
    }
  }
  // It finds everything marked already, and only sweeps.
  fxCollect(the, compact ? XS_COMPACT_FLAG | XS_ORGANIC_FLAG : XS_ORGANIC_FLAG);
  heap.used = (int64_t)the->currentHeapCount * kSlotBytes + chunkBytes - heap.base;
}

static void notePeak(int64_t live) {
  if (live > heap.peak) heap.peak = live;
  if (heap.exactPeak) heap.threshold = heap.peak;
}

static void __attribute__((noinline)) makeRoom(txMachine* the, int64_t bytes, bool compact) {
  if (the->collectFlag & XS_COLLECTING_FLAG) collect(the, compact);
  if (heap.used + bytes > heap.limit) {
    abortWith(the, "memory full: %lld more bytes do not fit, with %lld of %lld in use and %d property names made since "
              "loading. Keep less, or raise --heap.", (long long)bytes, (long long)heap.used, (long long)heap.limit,
              the->keyIndex - the->keyOffset);
  }
  notePeak(heap.used + bytes);
}

static inline void charge(txMachine* the, int64_t bytes, bool compact) {
  // Asking for the frame's address instead would give every allocation a frame.
  if ((char*)__builtin_dwarf_cfa() < heap.callStackLimit) {
    abortWith(the, "native stack overflow: calls or data are nested too deeply to collect garbage.");
  }
  if (heap.used + bytes > heap.threshold) makeRoom(the, bytes, compact);
  heap.used += bytes;
}

txSlot* fxNewSlot(txMachine* the) {
  charge(the, kSlotBytes, false);
  return engineNewSlot(the);
}

txSlot* fxDuplicateSlot(txMachine* the, txSlot* slot) {
  charge(the, kSlotBytes, false);
  return engineDuplicateSlot(the, slot);
}

static inline int64_t chunkCost(txSize size, bool words) {
  int64_t content = words ? (txU4)size / kWordScale : (txU4)size;
  return kChunkHeaderBytes + ((content + kWordBytes - 1) & -kWordBytes);
}

static inline void* labelled(void* data, int64_t cost) {
#if INTPTR_MAX == INT64_MAX
  costOf((txChunk*)data - 1) = (txS4)cost;
#endif
  return data;
}

void* heapNewChunk(txMachine* the, txSize size, txSize capacity, bool words) {
  int64_t cost = chunkCost(size, words);
  charge(the, cost, true);
  // Spare capacity is a convenience that a board does without when it is short of room.
  return labelled(capacity ? engineNewGrowableChunk(the, size, capacity) : engineNewChunk(the, size), cost);
}

void* heapRenewChunk(txMachine* the, void* data, txSize size, bool words) {
  int64_t cost = chunkCost(size, words), growth = cost - costOf((txChunk*)data - 1);
  // On a refusal the caller asks for a new chunk, which collects.
  if (heap.used + growth > heap.limit) return NULL;
  charge(the, growth, false);
  if (engineRenewChunk(the, data, size)) return labelled(data, cost);
  heap.used -= growth;
  return NULL;
}

void* fxNewChunk(txMachine* the, txSize size) {
  return heapNewChunk(the, size, 0, false);
}

void* fxRenewChunk(txMachine* the, void* data, txSize size) {
  return heapRenewChunk(the, data, size, false);
}

void heapReserve(txCreation* creation, txSize bytes) {
  enum { kBootSlots = 128, kBootChunkBytes = 4096 };
  creation->initialHeapCount = bytes / kSlotBytes + kBootSlots;
  // Chunks are up to twice their cost here, and garbage stays in place until a compaction.
  creation->initialChunkSize = bytes * 4 + kBootChunkBytes;
  creation->incrementalHeapCount = kBootSlots;
  creation->incrementalChunkSize = kBootChunkBytes;
}

void heapLimit(txMachine* the, txSize bytes, bool exactPeak) {
  collect(the, true);
  heap.base = heap.used;
  heap.used = 0;
  heap.threshold = heap.limit = bytes;
  heap.exactPeak = exactPeak;
  heap.callStackLimit = (char*)__builtin_frame_address(0) - kCallStackBytes;
  the->stackLimit = heap.callStackLimit - kCollectorStackBytes;
  notePeak(0);
}

void heapLiftStackLimit(txMachine* the) {
  the->stackLimit = heap.callStackLimit = NULL;
}

void xs_heap_used(txMachine* the) {
  collect(the, true);
  fxNumber(the, mxResult, heap.used);
}

void xs_heap_free(txMachine* the) {
  fxNumber(the, mxResult, heap.limit - heap.used);
}

void heapReport(txMachine* the) {
  collect(the, true);
  notePeak(heap.used);
  fprintf(stderr, "heap: used=%lld peak=%lld limit=%lld keys=%d pid=%d\n", (long long)heap.used, (long long)heap.peak,
          (long long)heap.limit, the->keyIndex - the->keyOffset, (int)getpid());
}
