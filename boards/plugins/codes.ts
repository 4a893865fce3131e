// The errors of the methods under plugins/. They are fixed.
export const NOT_THE_OWNER = 1403;
export const UNTRUSTED = 2201;
export const TAMPERED = 2202;
export const NO_ROOM = 2203;
export const OUTDATED = 2204;
export const FAILED = 2205;
export const WRONG_FORMAT = 2206;
export const NO_SUCH_UPLOAD = 2207;
