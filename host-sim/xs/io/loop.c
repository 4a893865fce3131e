#include "loop.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Work that follows from other work needs no poll(), but must not starve the other sockets either.
enum { kTurnsPerPoll = 4, kJobBatchesPerTurn = 32, kMaxDescriptors = 64 };

static Watcher* watchers;

int64_t loopNow(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void fail(const char* what) {
  perror(what);
  exit(1);
}

void* loopAdd(const WatcherClass* kind, size_t size) {
  return loopAddWithRoom(kind, size, 0);
}

void* loopAddWithRoom(const WatcherClass* kind, size_t size, size_t room) {
  Watcher* watcher = malloc(size + room);
  if (!watcher) fail("mcp-xs: malloc");
  memset(watcher, 0, size);
  watcher->kind = kind;
  Watcher** end = &watchers;
  while (*end) end = &(*end)->next;
  return *end = watcher;
}

void loopRemove(Watcher* watcher) {
  watcher->removed = true;
}

/** One round of callbacks, the promise jobs after them, and their output. Returns whether more is ready. */
static bool runTurn(xsMachine* the) {
  for (Watcher* watcher = watchers; watcher; watcher = watcher->next) {
    if (!watcher->pending || watcher->removed) continue;
    watcher->pending = false;
    watcher->kind->deliver(watcher, the);
  }
  int batches = 0;
  while (batches < kJobBatchesPerTurn && machineRunJobs(the)) batches++;
  bool more = batches == kJobBatchesPerTurn;
  for (Watcher **link = &watchers, *watcher; (watcher = *link);) {
    if (watcher->removed) {
      *link = watcher->next;
      free(watcher);
      continue;
    }
    if (watcher->kind->flush) watcher->kind->flush(watcher);
    more |= watcher->pending;
    link = &watcher->next;
  }
  return more;
}

/** Sleeps until something happens, unless `busy`. Returns false if nothing ever can. */
static bool awaitEvents(bool busy) {
  static const struct pollfd none = {.fd = -1};
  struct pollfd all[kMaxDescriptors];
  int count = 0;
  int64_t due = LOOP_NEVER;
  bool alive = busy;
  for (Watcher* watcher = watchers; watcher; watcher = watcher->next) {
    struct pollfd fds[2] = {none, none};
    int64_t time = watcher->removed ? LOOP_NEVER : watcher->kind->prepare(watcher, fds);
    if (time < due) due = time;
    if (!watcher->kind->background) alive |= time != LOOP_NEVER || fds[0].fd >= 0 || fds[1].fd >= 0;
    for (int i = 0; i < 2; i++) {
      // poll() reports a hang-up even when asked for nothing, which would spin.
      watcher->slots[i] = fds[i].fd >= 0 && fds[i].events ? count : -1;
      if (watcher->slots[i] < 0) continue;
      if (count == kMaxDescriptors) errno = EMFILE, fail("mcp-xs: poll");
      all[count++] = fds[i];
    }
  }
  if (!alive) return false;

  int64_t wait = busy ? 0 : due == LOOP_NEVER ? INT_MAX : due - loopNow();
  int timeout = wait >= INT_MAX ? -1 : wait < 0 ? 0 : (int)wait;
  if (poll(all, count, timeout) < 0) {
    if (errno != EINTR) fail("mcp-xs: poll");
    return true;
  }
  int64_t now = due == LOOP_NEVER ? 0 : loopNow();
  for (Watcher* watcher = watchers; watcher; watcher = watcher->next) {
    struct pollfd fds[2];
    for (int i = 0; i < 2; i++) fds[i] = watcher->slots[i] < 0 ? none : all[watcher->slots[i]];
    if (!watcher->removed) watcher->kind->wake(watcher, fds, now);
  }
  return true;
}

void loopRun(xsMachine* the) {
  signal(SIGPIPE, SIG_IGN);
  bool busy;
  do {
    int turns = 0;
    while ((busy = runTurn(the)) && ++turns < kTurnsPerPoll) {}
  } while (awaitEvents(busy));
}

// A signal becomes a byte in a pipe, so that one arriving just before poll() still ends the wait.
static int signalPipe[2];
static void (*signalHandler)(xsMachine*);

static void noteSignal(int number) {
  int saved = errno;
  if (write(signalPipe[1], "", 1) < 0) errno = saved;
}

static int64_t prepareSignal(Watcher* self, struct pollfd fds[2]) {
  fds[0] = (struct pollfd){.fd = signalPipe[0], .events = POLLIN};
  return LOOP_NEVER;
}

static void wakeSignal(Watcher* self, const struct pollfd fds[2], int64_t now) {
  char byte;
  if (fds[0].revents && read(signalPipe[0], &byte, 1) == 1) self->pending = true;
}

static void deliverSignal(Watcher* self, xsMachine* the) {
  signalHandler(the);
}

void loopOnSignal(int number, void (*handler)(xsMachine*)) {
  static const WatcherClass kind = {prepareSignal, wakeSignal, deliverSignal, .background = true};
  if (pipe(signalPipe) < 0) fail("mcp-xs: pipe");
  fcntl(signalPipe[1], F_SETFL, O_NONBLOCK);
  signalHandler = handler;
  loopAdd(&kind, sizeof(Watcher));
  struct sigaction action = {.sa_handler = noteSignal, .sa_flags = SA_RESTART};
  sigaction(number, &action, NULL);
}
