// A partition of NOR flash, under the names of the SDK's natives: erasing sets bits, and writing can only clear them.
// It is kept in the file MCP_XS_FLASH, or else in memory. A word after it stands for the memory that survives a crash.
//
// With MCP_XS_POWER_CUT=N the power fails halfway through the Nth write or erase.
#include "script.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

enum { kBlockBytes = 4096, kBlocks = 64, kBytes = kBlockBytes * kBlocks, kAbortExitCode = 70 };

static struct {
  uint8_t bytes[kBytes];
  uint32_t activeAtCrash;
}* chip;
static uint32_t active;

/** An abort calls exit(). A signal, which stands for a loss of power, does not. */
static void keepNote(void) {
  chip->activeAtCrash = active;
}

static void powerOn(xsMachine* the) {
  if (chip) return;
  const char* path = getenv("MCP_XS_FLASH");
  int file = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
  off_t size = file < 0 ? 0 : lseek(file, 0, SEEK_END);
  if (size != 0 && size != sizeof(*chip)) xsUnknownError("the file of --flash is no simulated flash");
  if (path && (file < 0 || lockf(file, F_TLOCK, 0) || ftruncate(file, sizeof(*chip)))) {
    xsUnknownError("the file of --flash cannot be written, or another simulator has it");
  }
  void* memory = mmap(NULL, sizeof(*chip), PROT_READ | PROT_WRITE, MAP_SHARED | (path ? 0 : MAP_ANON), file, 0);
  if (memory == MAP_FAILED) xsUnknownError("the flash cannot be mapped");
  chip = memory;
  if (size == 0) memset(chip->bytes, 0xff, kBytes);
  atexit(keepNote);
}

static uint8_t* within(xsMachine* the, int64_t offset, int64_t count) {
  if (offset < 0 || count < 0 || offset + count > kBytes) xsRangeError("outside the partition");
  return chip->bytes + offset;
}

/** Writes these bytes, or without any erases. */
static void change(uint8_t* to, const uint8_t* bytes, size_t count) {
  static int changes;
  const char* cut = getenv("MCP_XS_POWER_CUT");
  bool fails = cut && ++changes == atoi(cut);
  for (size_t at = 0; at < (fails ? count / 2 : count); at++) to[at] = bytes ? to[at] & bytes[at] : 0xff;
  if (fails) raise(SIGKILL);
}

void xs_flashstorage_open(xsMachine* the) {
  powerOn(the);
  xsResult = xsNewHostInstance(xsArg(1));
}

void xs_flashstorage_eraseBlock(xsMachine* the) {
  int64_t start = xsmcToInteger(xsArg(0)), count = (xsmcToInteger(xsArg(1)) - start) * kBlockBytes;
  change(within(the, start * kBlockBytes, count), NULL, count);
}

void xs_flashstorage_read(xsMachine* the) {
  int count = xsmcToInteger(xsArg(0));
  uint8_t* from = within(the, xsmcToInteger(xsArg(1)), count);
  xsmcSetArrayBuffer(xsResult, from, count);
}

void xs_flashstorage_write(xsMachine* the) {
  uint8_t* bytes;
  xsUnsignedValue count;
  int offset = xsmcToInteger(xsArg(1));
  xsmcGetBufferReadable(xsArg(0), (void**)&bytes, &count);
  change(within(the, offset, count), bytes, count);
}

void xs_flashstorage_status(xsMachine* the) {
  xsmcVars(1);
  xsmcSetNewObject(xsResult);
  xsmcSetInteger(xsVar(0), kBlockBytes);
  xsmcSet(xsResult, xsID("blockLength"), xsVar(0));
  xsmcSetInteger(xsVar(0), kBlocks);
  xsmcSet(xsResult, xsID("blocks"), xsVar(0));
}

void xs_flashstorage_close(xsMachine* the) {}

static void abortAsHung(int number) {
  static const char reason[] = "mcp-xs: XS abort: watchdog: a plugin was active, and nothing yielded within watchdogMs.\n";
  if (chip) keepNote();
  ssize_t written = write(STDERR_FILENO, reason, sizeof(reason) - 1);
  (void)written;
  _exit(kAbortExitCode);
}

void xs_plugin_note_active(xsMachine* the) {
  active = xsmcToInteger(xsArg(0));
  int ms = xsmcToInteger(xsArg(1));
  // It counts the processor's time, so that a simulator that was suspended is not taken for hung.
  struct itimerval watchdog = {.it_value = {.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000}};
  signal(SIGPROF, abortAsHung);
  setitimer(ITIMER_PROF, &watchdog, NULL);
}

void xs_plugin_active_at_crash(xsMachine* the) {
  powerOn(the);
  xsmcSetInteger(xsResult, chip->activeAtCrash);
  chip->activeAtCrash = 0;
}
