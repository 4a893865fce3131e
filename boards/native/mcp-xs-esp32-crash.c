// Which plugin was active, in the memory that an ESP32 keeps across a restart, and the restart if it never yields.
#include "xsAll.h"

#include "esp_attr.h"
#include "esp_system.h"
#include "esp_timer.h"

static RTC_NOINIT_ATTR uint32_t active, check;

static void restart(void* unused) {
  // Under the debugger, a breakpoint would count as a hang.
#ifndef mxDebug
  esp_restart();
#endif
}

/** The SDK turns the chip's own watchdogs off. A timer's task has a higher priority than the one that runs XS. */
static void restartIn(txMachine* the, uint32_t ms) {
  static esp_timer_handle_t watchdog;
  const esp_timer_create_args_t settings = {.callback = restart, .name = "mcp-xs plugins"};
  if (!watchdog && esp_timer_create(&settings, &watchdog) != ESP_OK) mxRangeError("there is no memory for a watchdog");
  esp_timer_stop(watchdog);
  if (ms) esp_timer_start_once(watchdog, (uint64_t)ms * 1000);
}

void xs_plugin_note_active(txMachine* the) {
  active = fxToUnsigned(the, mxArgv(0));
  check = ~active;
  restartIn(the, fxToUnsigned(the, mxArgv(1)));
}

void xs_plugin_active_at_crash(txMachine* the) {
  // XS aborts by restarting the chip. After a loss of power, this memory holds anything.
  esp_reset_reason_t reason = esp_reset_reason();
  txBoolean crashed = reason == ESP_RST_SW || reason == ESP_RST_PANIC || reason == ESP_RST_INT_WDT ||
                      reason == ESP_RST_TASK_WDT || reason == ESP_RST_WDT;
  fxUnsigned(the, mxResult, crashed && check == ~active ? active : 0);
  active = check = 0;
}
