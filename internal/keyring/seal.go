package keyring

import (
	"crypto/aes"
	"crypto/cipher"
)

// aead puts a random nonce before what it seals.
func (k Key) aead() cipher.AEAD {
	block, _ := aes.NewCipher(k) // a key always has 32 bytes
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return gcm
}

// Seal encrypts with AES-GCM. The result opens only with the same boundTo, which it does not contain.
func (k Key) Seal(plain []byte, boundTo string) []byte {
	return k.aead().Seal(nil, nil, plain, []byte(boundTo))
}

// Open decrypts what any of the keys has sealed.
func Open(keys []Key, sealed []byte, boundTo string) (plain []byte, ok bool) {
	for _, key := range keys {
		if plain, err := key.aead().Open(nil, nil, sealed, []byte(boundTo)); err == nil {
			return plain, true
		}
	}
	return nil, false
}
