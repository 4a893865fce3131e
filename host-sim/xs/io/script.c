#include "script.h"

#include <string.h>

bool getOption(xsMachine* the, const char* name) {
  xsIdentifier id = xsFindID((char*)name);
  xsmcSetUndefined(xsResult);
  if (id != XS_NO_ID) xsmcGet(xsResult, xsArg(0), id);
  return xsmcTypeOf(xsResult) != xsUndefinedType;
}

void hold(xsMachine* the, xsSlot* root, xsSlot* value) {
  memset(root, 0, sizeof(*root));
  if (fxTypeOf(the, value) != xsReferenceType) return;
  fxReference(the, root, fxToReference(the, value));
  fxRemember(the, root);
}

void holdOption(xsMachine* the, xsSlot* root, const char* name) {
  getOption(the, name);
  hold(the, root, &xsResult);
  xsmcSetUndefined(xsResult);
}

void release(xsMachine* the, xsSlot* root) {
  fxForget(the, root);
  memset(root, 0, sizeof(*root));
}

void callBack(xsMachine* machine, xsSlot* callback, xsSlot* self, int count) {
  if (fxTypeOf(machine, callback) != xsReferenceType) return;
  xsBeginHost(machine);
  if (count == kNoArgument) {
    xsCallFunction0(*callback, *self);
  } else {
    xsmcSetInteger(xsResult, count);
    xsCallFunction1(*callback, *self, xsResult);
  }
  xsEndHost(machine);
}

void attach(xsMachine* the, xsSlot* object, void* record, xsDestructor destructor) {
  fxSetHostData(the, object, record);
  fxSetHostDestructor(the, object, destructor);
}
