// The event loop. The files of this folder use only what XS 13.3 and the Moddable SDK's XS have in common, and name
// their natives as the SDK does, so they also link into a program that the SDK has preloaded.
#ifndef MCP_XS_LOOP_H
#define MCP_XS_LOOP_H

#include "xsmc.h"

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#define LOOP_NEVER INT64_MAX

/** A source of events. It is the first member of a calloc'ed record, which the loop frees once it is removed. */
typedef struct Watcher Watcher;
typedef struct {
  /** Fills in up to two descriptors to wait for. Returns when to be woken without them, or LOOP_NEVER. */
  int64_t (*prepare)(Watcher* self, struct pollfd fds[2]);
  /** Does the I/O that poll() allows, and sets `pending` if JavaScript has to hear of it. */
  void (*wake)(Watcher* self, const struct pollfd fds[2], int64_t now);
  /** Calls JavaScript. Runs from the loop alone, so callbacks never nest. */
  void (*deliver)(Watcher* self, xsMachine* the);
  /** Optional. Sends what a turn has written. */
  void (*flush)(Watcher* self);
  /** The process may exit while this watcher is there. */
  bool background;
} WatcherClass;

struct Watcher {
  const WatcherClass* kind;
  Watcher* next;
  int slots[2];
  bool pending;
  bool removed;
};

/** Allocates a zeroed record of `size` bytes that begins with a Watcher, and starts watching it. */
void* loopAdd(const WatcherClass* kind, size_t size);
/** As loopAdd, with `room` more bytes after the record that are not zeroed. */
void* loopAddWithRoom(const WatcherClass* kind, size_t size, size_t room);
void loopRemove(Watcher* watcher);
/** Calls `handler` between two turns whenever the process gets signal `number`. Takes one signal. */
void loopOnSignal(int number, void (*handler)(xsMachine*));
/** Returns when no socket, stream or scheduled timer is left. */
void loopRun(xsMachine* the);
/** Monotonic milliseconds. */
int64_t loopNow(void);

/** The program supplies this: runs one batch of promise jobs, and returns whether there was one. */
bool machineRunJobs(xsMachine* the);

#endif
