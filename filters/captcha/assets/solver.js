// A worker that searches for the counter of an ALTCHA challenge. The key of a counter is SHA-256 of salt, nonce and
// counter (four bytes, big-endian), hashed `cost` times in all; the right one starts with keyPrefix.
// SHA-256 (FIPS 180-4) is written out because browsers withhold crypto.subtle on plain HTTP.
//
// Receives  {parameters, first, step}
// Sends     {tried} now and then, and at last {solution: {counter, derivedKey}}
"use strict";

const primes = [];
for (let n = 2; primes.length < 64; n++) if (primes.every((p) => n % p)) primes.push(n);
const fraction = (x) => ((x % 1) * 2 ** 32) | 0;
const ROUNDS = Int32Array.from(primes, (p) => fraction(Math.cbrt(p)));
const START = Int32Array.from(primes.slice(0, 8), (p) => fraction(Math.sqrt(p)));
const w = new Int32Array(64);

// hash digests a padded message into state.
function hash(message, state) {
  for (let i = 0; i < 8; i++) state[i] = START[i];
  for (let block = 0; block < message.byteLength; block += 64) {
    for (let i = 0; i < 16; i++) w[i] = message.getInt32(block + 4 * i);
    for (let i = 16; i < 64; i++) {
      const x = w[i - 15], y = w[i - 2];
      w[i] = w[i - 16] + w[i - 7] + ((x >>> 7 | x << 25) ^ (x >>> 18 | x << 14) ^ x >>> 3) +
        ((y >>> 17 | y << 15) ^ (y >>> 19 | y << 13) ^ y >>> 10);
    }
    let a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6], h = state[7];
    for (let i = 0; i < 64; i++) {
      const t = h + ((e >>> 6 | e << 26) ^ (e >>> 11 | e << 21) ^ (e >>> 25 | e << 7)) + (e & f ^ ~e & g) + ROUNDS[i] + w[i] | 0;
      const u = ((a >>> 2 | a << 30) ^ (a >>> 13 | a << 19) ^ (a >>> 22 | a << 10)) + (a & b ^ a & c ^ b & c) | 0;
      h = g; g = f; f = e; e = d + t | 0; d = c; c = b; b = a; a = t + u | 0;
    }
    state[0] += a; state[1] += b; state[2] += c; state[3] += d; state[4] += e; state[5] += f; state[6] += g; state[7] += h;
  }
}

// padded makes a message of that many bytes, which starts with the bytes of hex.
function padded(length, hex = "") {
  const message = new DataView(new ArrayBuffer(Math.ceil((length + 9) / 64) * 64));
  for (let i = 0; i < hex.length; i += 2) message.setUint8(i / 2, parseInt(hex.slice(i, i + 2), 16));
  message.setUint8(length, 0x80);
  message.setUint32(message.byteLength - 4, length * 8);
  return message;
}

onmessage = ({ data: { parameters: { algorithm, salt, nonce, cost, keyLength, keyPrefix }, first, step } }) => {
  if (algorithm !== "SHA-256") throw new Error("cannot solve " + algorithm);
  const counterAt = (salt.length + nonce.length) / 2;
  const message = padded(counterAt + 4, salt + nonce), again = padded(32), key = new Int32Array(8);
  // Comparing the first word as a number spares all but a few keys being written as text.
  const head = keyPrefix.slice(0, 8), wanted = parseInt(head, 16), ignoredBits = 32 - 4 * head.length;
  const reportEvery = Math.ceil(32768 / cost);
  for (let counter = first, tried = 1; counter < 2 ** 32; counter += step, tried++) {
    message.setUint32(counterAt, counter);
    hash(message, key);
    for (let round = 1; round < cost; round++) {
      for (let i = 0; i < 8; i++) again.setInt32(4 * i, key[i]);
      hash(again, key);
    }
    if (key[0] >>> ignoredBits === wanted) {
      const derivedKey = Array.from(key, (word) => (word >>> 0).toString(16).padStart(8, "0")).join("").slice(0, 2 * keyLength);
      if (derivedKey.startsWith(keyPrefix)) return postMessage({ solution: { counter, derivedKey } });
    }
    if (tried % reportEvery === 0) postMessage({ tried: reportEvery });
  }
  throw new Error("the challenge has no solution");
};
