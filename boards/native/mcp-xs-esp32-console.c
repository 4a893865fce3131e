// The console on the ESP32 family: UART 0, and the USB serial port of the chips that have one. The SDK's release
// build has none (CONFIG_ESP_CONSOLE_NONE), and its Serial class knows no USB and buffers only 128 bytes.
#include "xsmc.h"
#include "xsHost.h"

#ifndef mxDebug

#include "driver/uart.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"
#include "soc/soc_caps.h"

// The SDK numbers the chips.
#if ESP32 == 1
enum { kTransmitPin = 1, kReceivePin = 3 };
#elif ESP32 == 2 || ESP32 == 3
enum { kTransmitPin = 43, kReceivePin = 44 };
#elif ESP32 == 4
enum { kTransmitPin = 21, kReceivePin = 20 };
#elif ESP32 == 5
enum { kTransmitPin = 16, kReceivePin = 17 };
#else
enum { kTransmitPin = 24, kReceivePin = 23 };
#endif

// A UART has no flow control, so its buffer takes the largest message. The driver needs some even for writing alone.
enum { kLogBaud = 115200, kLeastBufferBytes = 256, kMessageBufferBytes = 9216, kMostReadBytes = 256 };

/** Output goes to both ports until one has been heard, and then to the one heard last. */
static enum { kBoth, kUart, kUsb } peer;

static bool openUart(int baud, int bufferBytes) {
  const uart_config_t config = {
    .baud_rate = baud,
    .data_bits = UART_DATA_8_BITS,
    .parity = UART_PARITY_DISABLE,
    .stop_bits = UART_STOP_BITS_1,
    .flow_ctrl = UART_HW_FLOWCTRL_DISABLE,
    .source_clk = UART_SCLK_DEFAULT,
  };
  return uart_driver_install(UART_NUM_0, bufferBytes, 0, 0, NULL, 0) == ESP_OK &&
         uart_param_config(UART_NUM_0, &config) == ESP_OK &&
         uart_set_pin(UART_NUM_0, kTransmitPin, kReceivePin, UART_PIN_NO_CHANGE, UART_PIN_NO_CHANGE) == ESP_OK;
}

#if SOC_USB_SERIAL_JTAG_SUPPORTED

// By its registers: the SDK's makefile has no path to the driver's header, and unread input then holds the host back.
#include "soc/soc.h"
#include "soc/usb_serial_jtag_reg.h"

// A full packet of 64 bytes would wait in the host for the next.
enum { kUsbPacketBytes = 63, kUsbPatienceMs = 100 };

static bool usbHas(uint32_t flag) {
  return REG_READ(USB_SERIAL_JTAG_EP1_CONF_REG) & flag;
}

/** Without a host that reads, output is dropped, and waited for only once. */
static bool usbTakesPacket(void) {
  static bool unread;
  for (uint32_t since = modMilliseconds(); !usbHas(USB_SERIAL_JTAG_SERIAL_IN_EP_DATA_FREE); vTaskDelay(1)) {
    unread |= modMilliseconds() - since > kUsbPatienceMs;
    if (unread) return false;
  }
  unread = false;
  return true;
}

static void usbWrite(const uint8_t* bytes, int count) {
  while (count > 0 && usbTakesPacket()) {
    for (int room = kUsbPacketBytes; room > 0 && count > 0; room--, count--) {
      REG_WRITE(USB_SERIAL_JTAG_EP1_REG, *bytes++);
    }
    REG_WRITE(USB_SERIAL_JTAG_EP1_CONF_REG, USB_SERIAL_JTAG_WR_DONE);
  }
}

static int usbRead(uint8_t* bytes, int most) {
  int count = 0;
  while (count < most && usbHas(USB_SERIAL_JTAG_SERIAL_OUT_EP_DATA_AVAIL)) {
    bytes[count++] = (uint8_t)REG_READ(USB_SERIAL_JTAG_EP1_REG);
  }
  return count;
}

#else

static void usbWrite(const uint8_t* bytes, int count) {}

static int usbRead(uint8_t* bytes, int most) {
  return 0;
}

#endif

void xs_console_write(xsMachine* the) {
  void* bytes;
  xsUnsignedValue count;
  xsmcGetBufferReadable(xsArg(0), &bytes, &count);
  if (peer != kUart) usbWrite(bytes, count);
  if (peer != kUsb && (uart_is_driver_installed(UART_NUM_0) || openUart(kLogBaud, kLeastBufferBytes))) {
    uart_write_bytes(UART_NUM_0, bytes, count);
  }
}

void xs_console_open(xsMachine* the) {
  int baud = xsmcToInteger(xsArg(0));
  if (baud <= 0) xsRangeError("the baud rate must be above 0.");
  if (uart_is_driver_installed(UART_NUM_0)) {
    uart_wait_tx_done(UART_NUM_0, pdMS_TO_TICKS(100));
    uart_driver_delete(UART_NUM_0);
  }
  if (openUart(baud, kMessageBufferBytes)) return;
  // The next write opens it as it was, so that this can be told.
  uart_driver_delete(UART_NUM_0);
  xsUnknownError("UART 0 does not open. Try another baud rate.");
}

void xs_console_read(xsMachine* the) {
  uint8_t bytes[kMostReadBytes];
  int most = xsmcToInteger(xsArg(0));
  if (most < 1 || most > kMostReadBytes) xsRangeError("invalid count");
  int count = usbRead(bytes, most);
  if (count > 0) peer = kUsb;
  else if ((count = uart_read_bytes(UART_NUM_0, bytes, most, 0)) > 0) peer = kUart;
  else return;
  xsmcSetArrayBuffer(xsResult, bytes, count);
}

#endif
