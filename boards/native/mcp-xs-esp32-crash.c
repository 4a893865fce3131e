// Which plugin was active, in the memory that an ESP32 keeps across a restart.
#include "xsAll.h"

#include "esp_attr.h"
#include "esp_system.h"

static RTC_NOINIT_ATTR uint32_t active, check;

void xs_plugin_note_active(txMachine* the) {
  active = fxToUnsigned(the, mxArgv(0));
  check = ~active;
}

void xs_plugin_active_at_crash(txMachine* the) {
  // XS aborts by restarting the chip. After a loss of power, this memory holds anything.
  esp_reset_reason_t reason = esp_reset_reason();
  txBoolean crashed = reason == ESP_RST_SW || reason == ESP_RST_PANIC || reason == ESP_RST_INT_WDT ||
                      reason == ESP_RST_TASK_WDT || reason == ESP_RST_WDT;
  fxUnsigned(the, mxResult, crashed && check == ~active ? active : 0);
  active = check = 0;
}
