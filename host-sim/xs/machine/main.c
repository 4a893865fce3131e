// The simulator's XS host. Its parent sends three texts on descriptor 3, each ended by a zero byte: the heap limit in
// bytes, the program, and the settings as JSON. The program's default export is called with the settings.
#include "machine.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

// From io/loop.h, which is written against the engine's public header and cannot be included beside xsAll.h.
void loopRun(txMachine* the);
void loopOnSignal(int number, void (*handler)(txMachine*));

enum { kParent = 3 };

static char* receiveText(FILE* parent) {
  char* text = NULL;
  size_t capacity = 0;
  ssize_t length = parent ? getdelim(&text, &capacity, 0, parent) : 0;
  if (length <= 0 || text[length - 1]) {
    fputs("mcp-xs: this program is started by `mcp-xs sim`\n", stderr);
    exit(2);
  }
  return text;
}

static void exitIfOrphaned(int number) {
  int saved = errno;
  struct pollfd parent = {.fd = kParent, .events = POLLIN};
  if (poll(&parent, 1, 0) > 0) _exit(1);
  errno = saved;
}

/** The parent's end of the descriptor closes however it dies, and a signal also reaches an app that never yields. */
static void dieWithParent(void) {
  struct sigaction action = {.sa_handler = exitIfOrphaned, .sa_flags = SA_RESTART};
  sigaction(SIGIO, &action, NULL);
  fcntl(kParent, F_SETOWN, getpid());
  fcntl(kParent, F_SETFL, O_ASYNC);
  exitIfOrphaned(0);
}

// The loop asks for jobs on every turn, so it needs no notice of them.
void fxQueuePromiseJobs(txMachine* the) {}

bool machineRunJobs(txMachine* the) {
  bool ready = mxPendingJobs.value.reference->next != NULL;
  if (!ready && !mxUnhandledPromises.value.reference->next) return false;
  fxBeginHost(the);
  if (ready) fxRunPromiseJobs(the);
  // A board aborts when it next collects a rejected promise that nobody handled. Collecting now shows it at once.
  else fxCollectGarbage(the);
  fxEndHost(the);
  return ready;
}

static txSlot* load(txMachine* the, const char* source) {
  txSlot* volatile start = NULL;
  mxTry(the) {
    fxBeginHost(the);
    defineNatives(the);
    start = loadProgram(the, source);
    fxCheckUnhandledRejections(the, 1);
    prepareCompartments(the);
    fxEndHost(the);
  }
  mxCatch(the) {
    printException(the, "mcp-xs: the app failed to load: ", true);
    exit(1);
  }
  return start;
}

static void run(txMachine* the, txSlot* start, char* settings) {
  mxTry(the) {
    fxBeginHost(the);
    mxPushUndefined();
    mxPushReference(start);
    mxCall();
    mxPush(mxJSONObject);
    mxDub();
    mxGetID(mxID(_parse));
    mxCall();
    mxPushStringX(settings);
    mxRunCount(1);
    mxRunCount(1);
    fxEndHost(the);
  }
  mxCatch(the) {
    printException(the, "mcp-xs: ", false);
    exit(1);
  }
  loopRun(the);
  fxCheckUnhandledRejections(the, 1);
}

int main(void) {
  FILE* parent = fdopen(kParent, "r");
  txSize heapBytes = atoi(receiveText(parent));
  char* source = receiveText(parent);
  char* settings = receiveText(parent);
  dieWithParent();
  // A line of the log is one write.
  setvbuf(stderr, NULL, _IOLBF, BUFSIZ);

  txCreation roomy = {
    .initialChunkSize = 1 << 20, .incrementalChunkSize = 1 << 20,
    .initialHeapCount = 1 << 14, .incrementalHeapCount = 1 << 14,
    .stackCount = 1 << 12,
    .initialKeyCount = UINT16_MAX,
    .nameModulo = 1993, .symbolModulo = 127,
    .parserBufferSize = (txSize)strlen(source) + 1024, .parserTableModulo = 1993,
  };
  txMachine* loader = fxCreateMachine(&roomy, "loader", NULL, XS_NO_ID);
  txSlot* start = load(loader, source);
  free(source);

  txMachine* the = bootFromPreloaded(loader, heapBytes);
  heapLimit(the, heapBytes, getenv("MCP_XS_EXACT_PEAK") != NULL);
  loopOnSignal(SIGUSR2, heapReport);
  run(the, start, settings);
  return 0;
}
