// Loads a Moddable mod while the machine runs. The SDK loads one only at boot, and runs it in place. XS then keeps
// pointers to its strings for good, so its flash could not be used again before a reboot. Here its functions and
// strings are copied into the heap instead, and go when the plugin does.
//
// Only code with a trusted signature comes here, so an archive is checked for its version and not against malice.
#include "plugin-code.h"

enum { kAtomHeaderBytes = 8, kVersionAt = 16, kMapperBytes = 512 };

/** Where the content of an atom of the archive begins. `end` gets its end. */
static txU1* findAtom(txMachine* the, txU4 type, txU1** end) {
  txU1 *archive = codeOf(the), *last = archive + codeLength(archive);
  txBoolean isArchive = codeLength(archive) > kVersionAt + 2 && c_read32be(archive + 4) == XS_ATOM_ARCHIVE;
  if (!isArchive || archive[kVersionAt] != XS_MAJOR_VERSION || archive[kVersionAt + 1] != XS_MINOR_VERSION) {
    mxTypeError("it is no mod for this engine");
  }
  for (txU1* atom = archive + kAtomHeaderBytes; last - atom >= kAtomHeaderBytes; atom = *end) {
    txU4 size = c_read32be(atom);
    if (size < kAtomHeaderBytes || size > (txU4)(last - atom)) break;
    *end = atom + size;
    if (c_read32be(atom + 4) == type) return atom + kAtomHeaderBytes;
  }
  mxTypeError("the mod is damaged");
  return NULL;
}

void xs_plugin_format(txMachine* the) {
  char text[16];
  c_snprintf(text, sizeof(text), "xsa-%d.%d", XS_MAJOR_VERSION, XS_MINOR_VERSION);
  fxString(the, mxResult, text);
}

void xs_plugin_code_names(txMachine* the) {
  txU1* end;
  // The table is a count and that many texts. The first stands for no name, and never becomes one.
  txU1* first = findAtom(the, XS_ATOM_SYMBOLS, &end) + sizeof(txID);
  fxInteger(the, mxResult, newNameBytes(the, first + c_strlen((char*)first) + 1, end));
}

static txBoolean readArchive(void* archive, size_t offset, void* buffer, size_t size) {
  if (offset + size > (size_t)codeLength(archive)) return 0;
  c_memcpy(buffer, (txU1*)archive + offset, size);
  return 1;
}

static txBoolean writeArchive(void* archive, size_t offset, void* buffer, size_t size) {
  if (offset + size > (size_t)codeLength(archive)) return 0;
  c_memcpy((txU1*)archive + offset, buffer, size);
  return 1;
}

static txU1 copyingVariant(txU1 code) {
  switch (code) {
    case XS_CODE_CODE_ARCHIVE_1: return XS_CODE_CODE_1;
    case XS_CODE_CODE_ARCHIVE_2: return XS_CODE_CODE_2;
    case XS_CODE_CODE_ARCHIVE_4: return XS_CODE_CODE_4;
    case XS_CODE_STRING_ARCHIVE_1: return XS_CODE_STRING_1;
    case XS_CODE_STRING_ARCHIVE_2: return XS_CODE_STRING_2;
    case XS_CODE_STRING_ARCHIVE_4: return XS_CODE_STRING_4;
    default: return code;
  }
}

/** Gives the mod this machine's numbers for its names, and makes it copy what it uses. */
void xs_plugin_code_link(txMachine* the) {
  txU1* archive = codeOf(the);
  size_t size = 0;
  txBoolean mapped = fxMapArchive(the, the->preparation, archive, kMapperBytes, readArchive, writeArchive) != NULL;
  txU1* at = mapped ? fxGetArchiveCode(the, archive, "plugin", &size) : NULL;
  if (!at) mxTypeError("the mod is damaged");
  for (txU1* end = at + size; at < end;) {
    txS1 step = (txS1)c_read8(gxCodeSizes + *at);
    *at = copyingVariant(*at);
    // A negative step is that many bytes of a little-endian length, and so much data.
    txU4 length = 0;
    if (step < 0) c_memcpy(&length, at + 1, -step);
    at += step > 0 ? step : step == 0 ? 1 + sizeof(txID) : 1 - step + length;
  }
}
