// A plugin's code while it loads, outside the XS heap. The simulator's host shares this part.
#ifndef MCP_XS_PLUGIN_CODE_H
#define MCP_XS_PLUGIN_CODE_H

#include "xsAll.h"

// The object's data is the code, as XS wants of an archive. Its length stands before it, and a zero byte after it.
enum { kPrefixBytes = 8, kMostCodeBytes = 1 << 20 };
#define codeLength(code) (*(txInteger*)((txU1*)(code) - kPrefixBytes))

void xs_plugin_code_destructor(void* code) {
  if (code) c_free((txU1*)code - kPrefixBytes);
}

static txU1* codeOf(txMachine* the) {
  txU1* code = fxGetHostData(the, mxThis);
  if (!code) mxTypeError("closed");
  return code;
}

void xs_plugin_code(txMachine* the) {
  txInteger length = fxToInteger(the, mxArgv(0));
  txU1* memory = length > 0 && length <= kMostCodeBytes ? c_calloc(1, kPrefixBytes + length + 1) : NULL;
  if (!memory) mxRangeError("there is no memory for its code");
  codeLength(memory + kPrefixBytes) = length;
  fxSetHostData(the, mxThis, memory + kPrefixBytes);
  fxSetHostDestructor(the, mxThis, xs_plugin_code_destructor);
}

void xs_plugin_code_write(txMachine* the) {
  txU1* code = codeOf(the);
  txInteger count = fxGetArrayBufferLength(the, mxArgv(0)), offset = fxToInteger(the, mxArgv(1));
  if (offset < 0 || count > codeLength(code) - offset) mxRangeError("past the end");
  fxGetArrayBufferData(the, mxArgv(0), 0, code + offset, count);
}

void xs_plugin_code_close(txMachine* the) {
  xs_plugin_code_destructor(fxGetHostData(the, mxThis));
  fxSetHostData(the, mxThis, NULL);
}

/** XS aborts on a rejection that nobody handled only some time after it has collected the promise. This does it now. */
void xs_plugin_notice_rejections(txMachine* the) {
  if (!mxUnhandledPromises.value.reference->next) return;
  fxCollectGarbage(the);
  fxCheckUnhandledRejections(the, 0);
}

/**
 * What the names of a symbol table that XS does not have yet would take of a chip's heap: a slot and a chunk each,
 * and a place in the key table. `names` are texts that each end in a zero byte.
 */
static txInteger newNameBytes(txMachine* the, txU1* names, txU1* end) {
  txInteger bytes = 0;
  for (txU1* name = names; name < end; name += c_strlen((char*)name) + 1) {
    if (*name && !fxFindName(the, (txString)name)) bytes += 16 + 8 + ((c_strlen((char*)name) + 4) & ~3) + 4;
  }
  return bytes;
}

#endif
