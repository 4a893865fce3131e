#include "stream.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void consume(Queue* queue, int count) {
  queue->length -= count;
  memmove(queue->bytes, queue->bytes + count, queue->length);
}

static bool isTemporary(void) {
  return errno == EAGAIN || errno == EINTR;
}

void* streamAdd(const WatcherClass* kind, size_t size) {
  Stream* stream = loopAddWithRoom(kind, size, 2 * kStreamBytes);
  stream->input.bytes = (uint8_t*)stream + size;
  stream->output.bytes = stream->input.bytes + kStreamBytes;
  return stream;
}

void streamOpen(xsMachine* the, Stream* stream, const char* endName) {
  holdOption(the, &stream->onReadable, "onReadable");
  holdOption(the, &stream->onWritable, "onWritable");
  holdOption(the, &stream->onEnd, endName);
  if (getOption(the, "target")) xsmcSet(xsThis, xsFindID("target"), xsResult);
  xsmcSetUndefined(xsResult);
  hold(the, &stream->object, &xsThis);
}

void streamClose(xsMachine* the, Stream* stream) {
  attach(the, &stream->object, NULL, NULL);
  release(the, &stream->object);
  release(the, &stream->onReadable);
  release(the, &stream->onWritable);
  release(the, &stream->onEnd);
}

bool streamFill(Stream* stream, int fd) {
  Queue* input = &stream->input;
  if (input->length == kStreamBytes) return true;
  ssize_t count = read(fd, input->bytes + input->length, kStreamBytes - input->length);
  if (count <= 0) return count < 0 && isTemporary();
  input->length += count;
  stream->arrived = stream->watcher.pending = true;
  return true;
}

bool streamDrain(Stream* stream, int fd, int limit) {
  Queue* output = &stream->output;
  ssize_t count = write(fd, output->bytes, output->length < limit ? output->length : limit);
  if (count < 0) return isTemporary();
  consume(output, count);
  stream->drained = stream->watcher.pending = true;
  return true;
}

void streamEnd(Stream* stream) {
  stream->ended = stream->watcher.pending = true;
}

void streamDeliver(Watcher* self, xsMachine* the) {
  Stream* stream = (Stream*)self;
  bool arrived = stream->arrived, drained = stream->drained;
  stream->arrived = stream->drained = false;
  // A callback that closes the stream releases the others, so they are skipped.
  if (arrived && stream->input.length) callBack(the, &stream->onReadable, &stream->object, stream->input.length);
  if (drained) callBack(the, &stream->onWritable, &stream->object, kStreamBytes - stream->output.length);
  if (stream->ended && !stream->input.length) {
    callBack(the, &stream->onEnd, &stream->object, kNoArgument);
    release(the, &stream->onEnd);
  }
}

void streamRead(xsMachine* the, Stream* stream) {
  Queue* input = &stream->input;
  if (!input->length) return;
  bool intoBuffer = xsmcArgc && xsmcTypeOf(xsArg(0)) == xsReferenceType;
  void* target;
  int count = input->length;
  if (intoBuffer) {
    xsUnsignedValue size;
    xsmcGetBufferWritable(xsArg(0), &target, &size);
    count = (int)size;
  } else if (xsmcArgc) {
    count = xsmcToInteger(xsArg(0));
  }
  if (count <= 0 || count > input->length) xsUnknownError("cannot read %d bytes of %d", count, input->length);
  if (intoBuffer) {
    memcpy(target, input->bytes, count);
    xsmcSetInteger(xsResult, count);
  } else {
    xsmcSetArrayBuffer(xsResult, input->bytes, count);
  }
  consume(input, count);
  if (stream->ended && !input->length) stream->watcher.pending = true;
}

void streamWrite(xsMachine* the, Stream* stream) {
  Queue* output = &stream->output;
  void* source;
  xsUnsignedValue size, room = kStreamBytes - output->length;
  xsmcGetBufferReadable(xsArg(0), &source, &size);
  if (size > room) xsUnknownError("would block: cannot write %u bytes into room for %u", size, room);
  memcpy(output->bytes + output->length, source, size);
  output->length += size;
  xsmcSetInteger(xsResult, room - size);
}
