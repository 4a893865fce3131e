// The modules "timer" and "time".
#include "script.h"

#include <time.h>

// XS 13.3 has it, but does not declare it.
void* fxGetHostDataIf(xsMachine* the, xsSlot* slot);

typedef struct {
  Watcher watcher;
  xsSlot object, callback;
  int64_t due;
  int repeatMs;
} Timer;

// A timer is held until it is cleared or spent, so the collector never has one to destroy.
static void destroyTimer(void* data) {}

static void discard(xsMachine* the, Timer* timer) {
  attach(the, &timer->object, NULL, NULL);
  release(the, &timer->object);
  release(the, &timer->callback);
  loopRemove(&timer->watcher);
}

static int64_t prepare(Watcher* self, struct pollfd fds[2]) {
  return ((Timer*)self)->due;
}

static void wake(Watcher* self, const struct pollfd fds[2], int64_t now) {
  if (((Timer*)self)->due <= now) self->pending = true;
}

static void deliver(Watcher* self, xsMachine* machine) {
  Timer* timer = (Timer*)self;
  timer->due += timer->repeatMs;
  xsBeginHost(machine);
  xsCallFunction1(timer->callback, xsGlobal, timer->object);
  // As on a board, a timer with no repeat interval ends here, even if its callback has just scheduled it again.
  if (!self->removed && !timer->repeatMs) discard(the, timer);
  xsEndHost(machine);
}

static int integerArgument(xsMachine* the, int index) {
  return xsmcArgc > index ? xsmcToInteger(xsArg(index)) : 0;
}

static void create(xsMachine* the, int delayMs, int repeatMs) {
  static const WatcherClass kind = {prepare, wake, deliver};
  if (!xsmcArgc || !fxIsCallable(the, &xsArg(0))) xsTypeError("a timer needs a function");
  xsResult = xsNewHostObject(NULL);
  Timer* timer = loopAdd(&kind, sizeof(Timer));
  timer->due = loopNow() + delayMs;
  timer->repeatMs = repeatMs;
  attach(the, &xsResult, timer, destroyTimer);
  hold(the, &timer->object, &xsResult);
  hold(the, &timer->callback, &xsArg(0));
}

void xs_timer_set(xsMachine* the) {
  create(the, integerArgument(the, 1), integerArgument(the, 2));
}

void xs_timer_repeat(xsMachine* the) {
  create(the, integerArgument(the, 1), integerArgument(the, 1));
}

void xs_timer_schedule(xsMachine* the) {
  if (!xsmcGetHostData(xsArg(0))) xsUnknownError("the timer has ended");
  Timer* timer = xsmcGetHostDataValidate(xsArg(0), destroyTimer);
  timer->watcher.pending = false;
  timer->due = xsmcArgc > 1 ? loopNow() + integerArgument(the, 1) : LOOP_NEVER;
  if (xsmcArgc > 1) timer->repeatMs = integerArgument(the, 2);
}

void xs_timer_clear(xsMachine* the) {
  if (xsmcArgc && fxGetHostDataIf(the, &xsArg(0))) discard(the, xsmcGetHostDataValidate(xsArg(0), destroyTimer));
}

void xs_timer_delay(xsMachine* the) {
  int ms = integerArgument(the, 0);
  struct timespec rest = {ms / 1000, ms % 1000 * 1000000L};
  while (ms > 0 && nanosleep(&rest, &rest) < 0) {}
}

static int32_t ticks(void) {
  // A board's count turns negative after 25 days. This one does after three seconds, so that faults show.
  static int64_t origin;
  if (!origin) origin = loopNow() - (INT32_MAX - 3000);
  return (int32_t)(uint32_t)(loopNow() - origin);
}

void xs_time_ticks(xsMachine* the) {
  xsmcSetInteger(xsResult, ticks());
}

void xs_time_delta(xsMachine* the) {
  uint32_t start = integerArgument(the, 0);
  uint32_t end = xsmcArgc > 1 ? integerArgument(the, 1) : ticks();
  xsmcSetNumber(xsResult, (uint32_t)(end - start));
}
