// Runs what the SDK's linker preloaded, in place of the simulator's host, and takes the same texts on descriptor 3.
// Its argument is "http" or "stdio".
//
// The heap is counted as the simulator counts it. MCP_XS_SLOTS=N also fixes its two parts, as an ESP32 does: N slots,
// and the rest for chunks.
#define MCP_XS_HEAP
#include "chunks.h"
#include "machine.h"

#include <signal.h>
#include <sys/prctl.h>

void loopRun(txMachine* the);
void loopOnSignal(int number, void (*handler)(txMachine*));
txPreparation* xsPreparationAndCreation(txCreation** creation);

enum { kParent = 3, kSlotBytes = 16 };

static char* receiveText(FILE* parent) {
  char* text = NULL;
  size_t capacity = 0;
  if (parent && getdelim(&text, &capacity, 0, parent) > 0) return text;
  fputs("mcp-xs: this program is started by scripts/sdk/sim.ts\n", stderr);
  exit(2);
}

// heap.c leaves these two to other files of the simulator.
void* fxNewGrowableChunk(txMachine* the, txSize size, txSize capacity) {
  return heapNewChunk(the, size, capacity, true);
}

void fxShare(txMachine* the) {
  abortWith(the, "a preloaded machine is not shared again.");
}

void xs_heap_used(txMachine* the);
void xs_heap_free(txMachine* the);

// Slots and chunks are counted together here. Asking for the first figure collects.
void xs_heap_buffer_room(txMachine* the) {
  xs_heap_used(the);
  xs_heap_free(the);
}

// The loop asks for jobs on every turn, so it needs no notice of them.
void fxQueuePromiseJobs(txMachine* the) {}

bool machineRunJobs(txMachine* the) {
  if (!mxPendingJobs.value.reference->next) return false;
  fxBeginHost(the);
  fxRunPromiseJobs(the);
  fxEndHost(the);
  return true;
}

/** The engine's own count, which has what the machine holds from boot too. */
static void reportWholeHeap(txMachine* the) {
  fxCollectGarbage(the);
  fprintf(stderr, "live: slots=%d chunks=%d aliases=%d\n", the->currentHeapCount, the->currentChunksSize,
          the->aliasCount);
  heapReport(the);
}

static txMachine* boot(txSize heapBytes, const char* slots) {
  txCreation* linked;
  txPreparation* preparation = xsPreparationAndCreation(&linked);
  txCreation creation = *linked;
  heapReserve(&creation, heapBytes);
  if (slots) {
    creation.initialHeapCount = atoi(slots);
    creation.initialChunkSize = heapBytes - creation.initialHeapCount * kSlotBytes;
    creation.incrementalHeapCount = creation.incrementalChunkSize = 0;
  }
  return fxPrepareMachine(&creation, preparation, "app", NULL, NULL);
}

static void callMain(txMachine* the, char* settings, char* transport) {
  mxTry(the) {
    fxBeginHost(the);
    mxPushUndefined();
    mxPushStringX("main");
    fxImportNow(the);
    mxGetID(mxID(_default));
    mxCall();
    mxPush(mxJSONObject);
    mxDub();
    mxGetID(mxID(_parse));
    mxCall();
    mxPushStringX(settings);
    mxRunCount(1);
    mxPushStringX(transport);
    mxRunCount(2);
    fxEndHost(the);
  }
  mxCatch(the) {
    printException(the, "mcp-xs: ", false);
    exit(1);
  }
}

int main(int argc, char** argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
  FILE* parent = fdopen(kParent, "r");
  txSize heapBytes = atoi(receiveText(parent));
  free(receiveText(parent));  // the simulator's bundle
  char* settings = receiveText(parent);

  const char* slots = getenv("MCP_XS_SLOTS");
  txMachine* the = boot(heapBytes, slots);
  if (!the) {
    fputs("mcp-xs: the machine does not boot in this heap\n", stderr);
    return 1;
  }
  heapLimit(the, heapBytes, getenv("MCP_XS_EXACT_PEAK") != NULL);
  loopOnSignal(SIGUSR2, slots ? reportWholeHeap : heapReport);
  callMain(the, settings, argv[1]);
  loopRun(the);
  fxCheckUnhandledRejections(the, 1);
  return 0;
}
