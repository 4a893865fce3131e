// A plugin's code in the simulator: a script, which the engine's parser compiles outside the heap.
#include "machine.h"
#include "xsScript.h"

#include "../../../boards/native/plugin-code.h"

static txScript* compile(txMachine* the) {
  txU1* code = codeOf(the);
  txStringCStream stream = {.buffer = (txString)code, .size = codeLength(code)};
  txParser parser;
  txParserJump jump;
  fxInitializeParser(&parser, the, stream.size + 1024, 127);
  parser.firstJump = &jump;
  if (c_setjmp(jump.jmp_buf)) {
    char message[160];
    snprintf(message, sizeof(message), "%s", parser.errorMessage);
    fxTerminateParser(&parser);
    mxSyntaxError("XS cannot parse it: %s", message);
  }
  fxParserTree(&parser, &stream, fxStringCGetter, mxStrictFlag | mxProgramFlag, NULL);
  fxParserHoist(&parser);
  fxParserBind(&parser);
  txScript* script = fxParserCode(&parser);
  fxTerminateParser(&parser);
  return script;
}

void xs_plugin_code_names(txMachine* the) {
  txScript* script = compile(the);
  txU1* table = (txU1*)script->symbolsBuffer;
  fxInteger(the, mxResult, newNameBytes(the, table + sizeof(txID), table + script->symbolsSize));
  fxDeleteScript(script);
}

/** As a compartment's `evaluate`, which would need the source in the heap. */
void xs_plugin_code_run_in(txMachine* the) {
  txSlot* program = fxToInstance(the, mxArgv(0));
  txSlot* realm = mxModuleInstanceInternal(program)->value.module.realm;
  fxRunScript(the, compile(the), mxRealmGlobal(realm), NULL, mxRealmClosures(realm)->value.reference, NULL, program);
}

void prepareCompartments(txMachine* the) {
  // Each of these would run text as code outside the compartment.
  txSlot* prototypes[] = {&mxFunctionPrototype, &mxAsyncFunctionPrototype, &mxGeneratorFunctionPrototype,
                          &mxAsyncGeneratorFunctionPrototype, &mxCompartmentPrototype};
  for (size_t i = 0; i < sizeof(prototypes) / sizeof(prototypes[0]); i++) {
    txSlot* constructor = mxBehaviorGetProperty(the, prototypes[i]->value.reference, mxID(_constructor), 0, XS_OWN);
    constructor->kind = mxThrowTypeErrorFunction.kind;
    constructor->value = mxThrowTypeErrorFunction.value;
  }
  txSlot* last = fxLastProperty(the, fxNewInstance(the));
  for (txID id = XS_SYMBOL_ID_COUNT; id < _Compartment; id++) {
    last = fxNextSlotProperty(the, last, &the->stackPrototypes[-1 - id], mxID(id), XS_GET_ONLY);
  }
  the->stack->value.reference->flag |= XS_DONT_PATCH_FLAG;
  mxPull(mxCompartmentGlobal);
}
