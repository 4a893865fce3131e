// Does in memory what the SDK's linker does for flash. What the modules made while loading becomes a read-only machine,
// and the app runs in a small one on top of it. So loaded objects cost neither heap nor collection time, and are as
// read-only as on a board.
#include "machine.h"

#include <signal.h>
#include <sys/mman.h>

enum { kStackSlots = 384 };  // the ESP32-C3's, which is the smallest

#define eachSlot(slot)                                              \
  for (txSlot* block = the->firstHeap; block; block = block->next) \
    for (txSlot* slot = block + 1; slot < block->value.reference; slot++)

static bool isFunction(txSlot* instance) {
  txKind kind = instance->next ? instance->next->kind : XS_UNDEFINED_KIND;
  return kind == XS_CODE_KIND || kind == XS_CODE_X_KIND || kind == XS_CALLBACK_KIND;
}

/** Objects whose state XS cannot copy to RAM on the first write. */
static bool isAlwaysReadOnly(txSlot* instance) {
  txSlot* internal = instance->next;
  if (!internal || !(internal->flag & XS_INTERNAL_FLAG)) return false;
  switch (internal->kind) {
    case XS_MAP_KIND: case XS_SET_KIND: case XS_WEAK_MAP_KIND: case XS_WEAK_SET_KIND: case XS_WEAK_REF_KIND:
    case XS_ARRAY_BUFFER_KIND: case XS_DATA_VIEW_KIND: case XS_TYPED_ARRAY_KIND:
    case XS_PROMISE_KIND: case XS_PROXY_KIND: case XS_REGEXP_KIND:
      return true;
    default:
      return internal->ID == XS_ENVIRONMENT_BEHAVIOR || isFunction(instance);
  }
}

static txFlag fixedFlags(txSlot* property) {
  return property->kind == XS_ACCESSOR_KIND ? XS_DONT_DELETE_FLAG : XS_DONT_DELETE_FLAG | XS_DONT_SET_FLAG;
}

static void freeze(txSlot* instance) {
  instance->flag |= XS_DONT_PATCH_FLAG;
  for (txSlot* property = instance->next; property; property = property->next) {
    property->flag |= fixedFlags(property);
  }
}

static void freezeWithPrototype(txSlot* instance) {
  freeze(instance);
  if (!(instance->flag & XS_CAN_CONSTRUCT_FLAG)) return;
  for (txSlot* property = instance->next; property; property = property->next) {
    if (property->ID == mxID(_prototype) && property->kind == XS_REFERENCE_KIND) freeze(property->value.reference);
  }
}

static bool isFixed(txSlot* property) {
  return (property->flag & fixedFlags(property)) == fixedFlags(property);
}

static txIndex itemCount(txMachine* the, txSlot* slot) {
  bool hasItems = slot->kind == XS_ARRAY_KIND || slot->kind == XS_ARGUMENTS_SLOPPY_KIND ||
                  slot->kind == XS_ARGUMENTS_STRICT_KIND || slot->kind == XS_STACK_KIND;
  if (!hasItems) return 0;
  txIndex room = fxGetIndexSize(the, slot);
  return room < slot->value.array.length ? room : slot->value.array.length;
}

static bool isFrozen(txMachine* the, txSlot* instance) {
  if (!(instance->flag & XS_DONT_PATCH_FLAG)) return false;
  for (txSlot* property = instance->next; property; property = property->next) {
    if (!(property->flag & XS_INTERNAL_FLAG) && !isFixed(property)) return false;
    for (txIndex i = 0; i < itemCount(the, property); i++) {
      if (!isFixed(property->value.array.address + i)) return false;
    }
  }
  return true;
}

/** Marks data as lying outside the heap, so that the running machine neither marks nor moves it. */
static void pin(txMachine* the, txSlot* slot) {
  if (slot->kind == XS_STRING_KIND) slot->kind = XS_STRING_X_KIND;
  else if (slot->kind == XS_BIGINT_KIND) slot->kind = XS_BIGINT_X_KIND;
  else if (slot->kind == XS_KEY_KIND) slot->kind = XS_KEY_X_KIND;
  else if (slot->kind == XS_CODE_KIND) slot->kind = XS_CODE_X_KIND;
  for (txIndex i = 0; i < itemCount(the, slot); i++) pin(the, slot->value.array.address + i);
}

/** An alias is the number under which a writable object or variable gets its copy in RAM. */
static txID nextAlias(txMachine* the) {
  if (the->aliasCount == UINT16_MAX) abortWith(the, "the app makes too many writable objects while it loads");
  return the->aliasCount++;
}

static void aliasVariable(txMachine* the, txSlot* capture) {
  txSlot* variable = capture->value.closure;
  if (variable->kind == XS_REFERENCE_KIND && isFunction(variable->value.reference)) variable->flag |= XS_DONT_SET_FLAG;
  if (variable->flag & XS_DONT_SET_FLAG) return;
  if (variable->ID == XS_NO_ID) variable->ID = nextAlias(the);
  capture->flag &= ~XS_DONT_SET_FLAG;
}

/** fxShareMachine calls this after its last collection. */
void fxShare(txMachine* the) {
  for (int index = mxInstanceInspectorsStackIndex + 1; index < mxEmptyCodeStackIndex; index++) {
    txSlot* builtIn = &the->stackTop[-1 - index];
    if (builtIn->kind == XS_REFERENCE_KIND) freeze(builtIn->value.reference);
  }
  eachSlot(slot) {
    if (slot->kind == XS_INSTANCE_KIND && isAlwaysReadOnly(slot)) freezeWithPrototype(slot);
  }
  the->aliasCount = XS_NO_ID + 1;
  eachSlot(slot) {
    if (slot->kind == XS_INSTANCE_KIND) slot->ID = isFrozen(the, slot) ? XS_NO_ID : nextAlias(the);
    if (slot->kind == XS_CLOSURE_KIND && slot->value.closure) aliasVariable(the, slot);
    pin(the, slot);
    slot->flag |= XS_MARK_FLAG;
  }
}

// Slots get pages of their own, so that the loaded ones can be protected.
txSlot* fxAllocateSlots(txMachine* the, txSize count) {
  void* pages = mmap(NULL, count * sizeof(txSlot), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

// Both machines last as long as the process.
void fxFreeSlots(txMachine* the, void* slots) {}

static txMachine *flash, *running;

static void explainFault(int number, siginfo_t* fault, void* context) {
  txSlot* address = fault->si_addr;
  for (txSlot* block = flash->firstHeap; block; block = block->next) {
    if (address < block || address >= block->value.reference) continue;
    abortWith(running, "write to flash: a promise, generator or iterator that was made while the app loaded is "
                       "read-only afterwards. Make it in a handler.");
  }
}

static void protectSlots(void) {
  for (txSlot* block = flash->firstHeap; block; block = block->next) {
    mprotect(block, (char*)block->value.reference - (char*)block, PROT_READ);
  }
  // Any other fault returns from the handler, happens again and ends the process in the usual way.
  struct sigaction action = {.sa_sigaction = explainFault, .sa_flags = SA_SIGINFO | SA_RESETHAND};
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGBUS, &action, NULL);
}

void fxGrowSlots(txMachine* the, txSize count);

txMachine* bootFromPreloaded(txMachine* loader, txSize heapBytes) {
  // Sharing takes a slot for each module while nothing refers to their realm, so a collection there would free it.
  fxGrowSlots(loader, 256);
  fxShareMachine(flash = loader);
  txCreation creation = {
    .stackCount = kStackSlots,
    .initialKeyCount = UINT16_MAX - loader->keyIndex,
    .nameModulo = loader->nameModulo,
    .symbolModulo = loader->symbolModulo,
    .parserBufferSize = 1024,
    .parserTableModulo = 17,
  };
  heapReserve(&creation, heapBytes);
  running = fxCloneMachine(&creation, loader, "app", NULL);
  protectSlots();
  return running;
}
