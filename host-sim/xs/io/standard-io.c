// mcp-xs/standard-io. The descriptors are shared with other processes, so they stay in blocking mode: each read and
// write follows a poll(), and a write is no larger than what a pipe is then sure to take.
#include "stream.h"

#include <limits.h>
#include <unistd.h>

typedef struct {
  Stream stream;
  bool closed;
} StandardIO;

// An open stream is held, so the collector never has one to destroy.
void xs_standard_io_destructor(void* data) {}

static StandardIO* thisIO(xsMachine* the) {
  if (!xsmcGetHostData(xsThis)) xsUnknownError("standard I/O is closed");
  return xsmcGetHostDataValidate(xsThis, xs_standard_io_destructor);
}

static int64_t prepare(Watcher* self, struct pollfd fds[2]) {
  StandardIO* io = (StandardIO*)self;
  if (!io->closed && !io->stream.ended) {
    fds[0] = (struct pollfd){.fd = STDIN_FILENO, .events = io->stream.input.length < kStreamBytes ? POLLIN : 0};
  }
  if (io->stream.output.length) fds[1] = (struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT};
  else if (io->closed) loopRemove(self);
  return LOOP_NEVER;
}

static void wake(Watcher* self, const struct pollfd fds[2], int64_t now) {
  Stream* stream = (Stream*)self;
  if (fds[0].revents && !streamFill(stream, STDIN_FILENO)) streamEnd(stream);
  if (fds[1].revents && !streamDrain(stream, STDOUT_FILENO, PIPE_BUF)) {
    // Nobody reads any more. Drop the output, so that the app can finish.
    stream->output.length = 0;
    stream->drained = true;
    streamEnd(stream);
  }
}

void xs_standard_io_constructor(xsMachine* the) {
  static const WatcherClass kind = {prepare, wake, streamDeliver};
  StandardIO* io = streamAdd(&kind, sizeof(StandardIO));
  io->stream.drained = io->stream.watcher.pending = true;
  attach(the, &xsThis, io, xs_standard_io_destructor);
  streamOpen(the, &io->stream, "onEnd");
}

void xs_standard_io_close(xsMachine* the) {
  if (!xsmcGetHostData(xsThis)) return;
  StandardIO* io = thisIO(the);
  io->closed = true;
  streamClose(the, &io->stream);
}

void xs_standard_io_read(xsMachine* the) {
  streamRead(the, &thisIO(the)->stream);
}

void xs_standard_io_write(xsMachine* the) {
  streamWrite(the, &thisIO(the)->stream);
}
