package execrelay

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// This file is the CipherState and SymmetricState of the Noise framework, for
// AES-256-GCM and SHA-256.

const tagBytes = 16

type cipherState struct {
	aead    cipher.AEAD
	counter uint64
}

// newCipher cannot fail, since every key is one hash long.
func newCipher(key []byte) cipherState {
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCM(block)
	return cipherState{aead: aead}
}

func (c *cipherState) nextNonce() []byte {
	c.counter++
	return binary.BigEndian.AppendUint64(make([]byte, 4, 12), c.counter-1)
}

func (c *cipherState) seal(plain, associated []byte) []byte {
	return c.aead.Seal(nil, c.nextNonce(), plain, associated)
}

func (c *cipherState) open(sealed, associated []byte) ([]byte, error) {
	return c.aead.Open(nil, c.nextNonce(), sealed, associated)
}

type symmetricState struct {
	chainingKey, hash []byte
	cipher            cipherState
}

// newSymmetricState is for a name that is longer than a hash.
func newSymmetricState(protocolName string) symmetricState {
	hash := sha256.Sum256([]byte(protocolName))
	return symmetricState{chainingKey: hash[:], hash: hash[:]}
}

func (s *symmetricState) derive(secret []byte, keys int) [][]byte {
	derived, _ := hkdf.Key(sha256.New, secret, s.chainingKey, "", keys*sha256.Size) // It fails only for far more.
	return slices.Collect(slices.Chunk(derived, sha256.Size))
}

func (s *symmetricState) mixHash(data []byte) {
	hash := sha256.Sum256(slices.Concat(s.hash, data))
	s.hash = hash[:]
}

func (s *symmetricState) mixKey(secret []byte) {
	keys := s.derive(secret, 2)
	s.chainingKey, s.cipher = keys[0], newCipher(keys[1])
}

func (s *symmetricState) mixKeyAndHash(secret []byte) {
	keys := s.derive(secret, 3)
	s.chainingKey, s.cipher = keys[0], newCipher(keys[2])
	s.mixHash(keys[1])
}

func (s *symmetricState) encryptAndHash(plain []byte) []byte {
	sealed := s.cipher.seal(plain, s.hash)
	s.mixHash(sealed)
	return sealed
}

func (s *symmetricState) decryptAndHash(sealed []byte) ([]byte, error) {
	plain, err := s.cipher.open(sealed, s.hash)
	s.mixHash(sealed)
	return plain, err
}

func (s *symmetricState) split() (toServer, toClient cipherState) {
	keys := s.derive(nil, 2)
	return newCipher(keys[0]), newCipher(keys[1])
}
