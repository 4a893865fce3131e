// What a TCP socket and standard I/O have in common: two buffers of a board's size, and three callbacks.
#ifndef MCP_XS_STREAM_H
#define MCP_XS_STREAM_H

#include "script.h"

/** The ESP32's receive window and send buffer. */
enum { kStreamBytes = 8192 };

typedef struct {
  int length;
  uint8_t* bytes;  // room for kStreamBytes
} Queue;

typedef struct {
  Watcher watcher;
  xsSlot object, onReadable, onWritable, onEnd;
  bool arrived;  // onReadable is due
  bool drained;  // onWritable is due
  bool ended;    // nothing more will arrive
  Queue input, output;
} Stream;

/** As loopAdd, for a record that begins with a Stream. */
void* streamAdd(const WatcherClass* kind, size_t size);
/** Holds `this` and the callbacks in the first argument. `endName` names the one for the end of input. */
void streamOpen(xsMachine* the, Stream* stream, const char* endName);
/** Lets go of the object and its callbacks. */
void streamClose(xsMachine* the, Stream* stream);
/** Takes in what `fd` has. Returns false at its end. */
bool streamFill(Stream* stream, int fd);
/** Sends up to `limit` bytes. Returns false if `fd` takes no more, ever. */
bool streamDrain(Stream* stream, int fd, int limit);
void streamEnd(Stream* stream);
/** A watcher's `deliver`. */
void streamDeliver(Watcher* self, xsMachine* the);
/** The bodies of the `read` and `write` methods. */
void streamRead(xsMachine* the, Stream* stream);
void streamWrite(xsMachine* the, Stream* stream);

#endif
