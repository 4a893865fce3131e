// Shows the natives to JavaScript. platform.ts gives them out under their module names.
#include "machine.h"

#define native(name) void name(txMachine* the)

/** A board's modules load in the linker, where no native can run. */
static void requireLoaded(txMachine* the, const char* what) {
  if (!the->sharedMachine) mxUnknownError("%s is not available while the app loads. Use it in a handler.", what);
}

/** Gives a constructor the `this` that a class extending the SDK's Native() has. */
static void construct(txMachine* the, txCallback constructor) {
  if (mxIsUndefined(mxTarget)) mxTypeError("call with new");
  mxPushSlot(mxTarget);
  mxGetID(mxID(_prototype));
  txSlot* instance = fxNewHostObject(the, NULL);
  instance->value.instance.prototype = fxToInstance(the, the->stack + 1);
  mxPullSlot(mxThis);
  constructor(the);
  *mxResult = *mxThis;
}

#define guarded(name, what) native(name); static native(name##_guarded) { requireLoaded(the, what); name(the); }
#define constructor(name, what) \
  native(name); static native(name##_guarded) { requireLoaded(the, what); construct(the, name); }

constructor(xs_tcp_constructor, "TCP")
constructor(xs_listener_constructor, "Listener")
constructor(xs_udp_constructor, "UDP")
constructor(xs_standard_io_constructor, "StandardIO")
constructor(xs_digest_constructor, "Digest")
constructor(xs_plugin_code, "PluginCode")
guarded(xs_textdecoder, "TextDecoder")
guarded(xs_timer_set, "Timer")
guarded(xs_timer_repeat, "Timer")
guarded(xs_time_ticks, "Time")
guarded(xs_random_bytes, "randomBytes")
guarded(xs_heap_used, "heap")

typedef void Native(txMachine* the);
Native xs_tcp_close, xs_tcp_read, xs_tcp_write, xs_tcp_get_remoteAddress, xs_tcp_get_remotePort, xs_tcp_get_format,
  xs_tcp_set_format, xs_listener_close_, xs_listener_read, xs_listener_get_port, xs_standard_io_close,
  xs_standard_io_read, xs_standard_io_write, xs_textdecoder_decode, xs_textdecoder_get_encoding,
  xs_textdecoder_get_fatal, xs_textdecoder_get_ignoreBOM, xs_timer_schedule, xs_timer_clear, xs_timer_delay,
  xs_time_delta, xs_trace, xs_base64_encode, xs_digest_write, xs_digest_close, xs_udp_read, xs_udp_write, xs_udp_add,
  xs_udp_remove, xs_udp_close, xs_heap_free, xs_console_open, xs_console_read, xs_console_write, xs_base64_decode,
  xs_plugin_code_write, xs_plugin_code_names, xs_plugin_code_run_in, xs_plugin_code_close, xs_plugin_note_active,
  xs_plugin_active_at_crash, xs_flashstorage_open, xs_flashstorage_eraseBlock, xs_flashstorage_read,
  xs_flashstorage_write, xs_flashstorage_status, xs_flashstorage_close, xs_plugin_notice_rejections;

guarded(xs_look_up, "The resolver")

typedef struct {
  const char* name;
  txCallback method, get, set;
} Member;

typedef struct {
  const char* name;
  txCallback constructor;  // without one, the members are those of a plain object
  Member members[7];
} Class;

static const Class classes[] = {
  {"names", NULL, {{"lookUp", xs_look_up_guarded}}},
  {"TCP", xs_tcp_constructor_guarded, {
    {"read", xs_tcp_read},
    {"write", xs_tcp_write},
    {"close", xs_tcp_close},
    {"remoteAddress", .get = xs_tcp_get_remoteAddress},
    {"remotePort", .get = xs_tcp_get_remotePort},
    {"format", .get = xs_tcp_get_format, .set = xs_tcp_set_format},
  }},
  {"Listener", xs_listener_constructor_guarded, {
    {"readInto", xs_listener_read},
    {"close", xs_listener_close_},
    {"port", .get = xs_listener_get_port},
  }},
  {"UDP", xs_udp_constructor_guarded, {
    {"read", xs_udp_read},
    {"write", xs_udp_write},
    {"add", xs_udp_add},
    {"remove", xs_udp_remove},
    {"close", xs_udp_close},
  }},
  {"board", NULL, {
    {"heapUsed", xs_heap_used_guarded},
    {"heapFree", xs_heap_free},
    {"openConsole", xs_console_open},
    {"readConsole", xs_console_read},
    {"writeConsole", xs_console_write},
  }},
  {"StandardIO", xs_standard_io_constructor_guarded, {
    {"read", xs_standard_io_read},
    {"write", xs_standard_io_write},
    {"close", xs_standard_io_close},
  }},
  {"TextDecoder", xs_textdecoder_guarded, {
    {"decode", xs_textdecoder_decode},
    {"encoding", .get = xs_textdecoder_get_encoding},
    {"fatal", .get = xs_textdecoder_get_fatal},
    {"ignoreBOM", .get = xs_textdecoder_get_ignoreBOM},
  }},
  {"Digest", xs_digest_constructor_guarded, {{"write", xs_digest_write}, {"close", xs_digest_close}}},
  {"Timer", NULL, {
    {"set", xs_timer_set_guarded},
    {"repeat", xs_timer_repeat_guarded},
    {"schedule", xs_timer_schedule},
    {"clear", xs_timer_clear},
    {"delay", xs_timer_delay},
  }},
  {"Time", NULL, {{"ticks", .get = xs_time_ticks_guarded}, {"delta", xs_time_delta}}},
  {"system", NULL, {
    {"randomBytes", xs_random_bytes_guarded},
    {"trace", xs_trace},
    {"base64", xs_base64_encode},
    {"decodeBase64", xs_base64_decode},
  }},
  {"PluginCode", xs_plugin_code_guarded, {
    {"write", xs_plugin_code_write},
    {"newNameBytes", xs_plugin_code_names},
    {"runIn", xs_plugin_code_run_in},
    {"close", xs_plugin_code_close},
  }},
  {"plugins", NULL, {
    {"noticeRejections", xs_plugin_notice_rejections},
    {"noteActive", xs_plugin_note_active},
    {"activeAtCrash", xs_plugin_active_at_crash},
  }},
  {"Flash", NULL, {
    {"open", xs_flashstorage_open},
    {"eraseBlock", xs_flashstorage_eraseBlock},
    {"read", xs_flashstorage_read},
    {"write", xs_flashstorage_write},
    {"status", xs_flashstorage_status},
    {"close", xs_flashstorage_close},
  }},
};

static void pushClass(txMachine* the, const Class* class) {
  txSlot* last = fxLastProperty(the, fxNewHostObject(the, NULL));
  for (const Member* member = class->members; member->name; member++) {
    txID id = fxID(the, (txString)member->name);
    last = member->method ? fxNextHostFunctionProperty(the, last, member->method, 0, id, XS_DONT_ENUM_FLAG)
                          : fxNextHostAccessorProperty(the, last, member->get, member->set, id, XS_DONT_ENUM_FLAG);
  }
  if (class->constructor) fxNewHostConstructor(the, class->constructor, 1, fxID(the, (txString)class->name));
}

void defineNatives(txMachine* the) {
  mxPush(mxObjectPrototype);
  txSlot* last = fxNewObjectInstance(the);
  for (size_t i = 0; i < sizeof(classes) / sizeof(classes[0]); i++) {
    pushClass(the, &classes[i]);
    last = fxNextSlotProperty(the, last, the->stack, fxID(the, (txString)classes[i].name), XS_GET_ONLY);
    mxPop();
  }
  mxPush(mxGlobal);
  mxSetID(fxID(the, "mcpXsHost"));
  mxPop();
  // These names are looked up from C or come in the settings, and would cost heap if the app did not use them.
  static const char* const names[] = {"stream", "address", "heapBytes", "verbose", "token"};
  for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) fxID(the, (txString)names[i]);
}
