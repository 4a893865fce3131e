// Takes the place of the SDK's list of cipher suites, which begins with those that lack forward secrecy and whose
// CBC padding it does not check. A server would choose one of them, and transports/tls would have to refuse it.
import { AES, ECDHE_RSA, GCM, SHA256 } from "ssl/constants";

// The SDK has one name for ECDHE, whichever key signs it.
const ecdheWithGcm = (...value) => ({
  value,
  keyExchangeAlgorithm: ECDHE_RSA,
  encryptionMode: GCM,
  cipherAlgorithm: AES,
  hashAlgorithm: SHA256,
  cipherKeySize: 16,
  cipherBlockSize: 16,
  hashSize: 32,
  saltSize: 4,
  ivSize: 8,
});

export default Object.freeze([ecdheWithGcm(0xc0, 0x2b), ecdheWithGcm(0xc0, 0x2f)], true);
