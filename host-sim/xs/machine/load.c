// Compiles and runs the bundle, which is one module that imports nothing.
#include "machine.h"
#include "xsScript.h"

static const char* programSource;

static txU1 inPlaceVariant(txU1 code) {
  switch (code) {
    case XS_CODE_CODE_1: return XS_CODE_CODE_ARCHIVE_1;
    case XS_CODE_CODE_2: return XS_CODE_CODE_ARCHIVE_2;
    case XS_CODE_CODE_4: return XS_CODE_CODE_ARCHIVE_4;
    case XS_CODE_STRING_1: return XS_CODE_STRING_ARCHIVE_1;
    case XS_CODE_STRING_2: return XS_CODE_STRING_ARCHIVE_2;
    case XS_CODE_STRING_4: return XS_CODE_STRING_ARCHIVE_4;
    default: return code;
  }
}

/** Interns the script's names, and returns their identifiers by the script's own numbers. */
static txID* internNames(txMachine* the, txScript* script) {
  txByte* name = script->symbolsBuffer;
  txID count;
  mxDecodeID(name, count);
  txID* ids = calloc(count, sizeof(txID));
  if (!ids) fxAbort(the, XS_NOT_ENOUGH_MEMORY_EXIT);
  for (txID i = 1; i < count; i++, name += strlen((char*)name) + 1) ids[i] = fxNewNameC(the, (txString)name);
  return ids;
}

/**
 * Makes the byte code use its functions and string literals where they lie, as it does in flash. Otherwise XS copies
 * one to the heap each time it is evaluated.
 */
static void linkInPlace(txMachine* the, txScript* script) {
  txID* ids = internNames(the, script);
  for (txU1 *at = (txU1*)script->codeBuffer, *end = at + script->codeSize; at < end;) {
    int size = gxCodeSizes[*at];
    *at = inPlaceVariant(*at);
    at++;
    if (size > 0) {
      at += size - 1;
    } else if (size == 0) {
      txID id;
      memcpy(&id, at, sizeof(id));
      memcpy(at, &ids[id], sizeof(id));
      at += sizeof(id);
    } else {
      // The operand is a little-endian length of -size bytes, and that much data.
      txU4 length = 0;
      memcpy(&length, at, -size);
      at += -size + length;
    }
  }
  free(ids);
  // XS frees a script after running it, unless it has no names left to intern.
  free(script->symbolsBuffer);
  script->symbolsBuffer = NULL;
}

txID fxFindModule(txMachine* the, txSlot* realm, txID importer, txSlot* specifier) {
  return programSource ? fxNewNameC(the, "app") : XS_NO_ID;
}

void fxLoadModule(txMachine* the, txSlot* module, txID id) {
  txStringCStream stream = {.buffer = (txString)programSource, .size = (txSize)strlen(programSource)};
  programSource = NULL;
  txParser parser;
  txParserJump jump;
  fxInitializeParser(&parser, the, the->parserBufferSize, the->parserTableModulo);
  parser.firstJump = &jump;
  if (c_setjmp(jump.jmp_buf)) mxSyntaxError("XS cannot parse the bundle: %s", parser.errorMessage);
  fxParserTree(&parser, &stream, fxStringCGetter, 0, NULL);
  fxParserHoist(&parser);
  fxParserBind(&parser);
  txScript* script = fxParserCode(&parser);
  fxTerminateParser(&parser);
  linkInPlace(the, script);
  fxResolveModule(the, module, id, script, NULL, NULL);
}

txSlot* loadProgram(txMachine* the, const char* source) {
  programSource = source;
  mxPushStringC("app");
  fxAwaitImport(the, XS_IMPORT_ASYNC);
  txSlot* promise = the->stack->value.reference;
  while (mxPendingJobs.value.reference->next) fxRunPromiseJobs(the);
  int status = mxPromiseStatus(promise)->value.integer;
  if (status == mxRejectedStatus) {
    mxException.kind = mxPromiseResult(promise)->kind;
    mxException.value = mxPromiseResult(promise)->value;
    fxJump(the);
  }
  if (status != mxFulfilledStatus) mxUnknownError("a top-level await never finishes");
  mxPushSlot(mxPromiseResult(promise));
  mxGetID(mxID(_default));
  return fxToInstance(the, the->stack);
}
