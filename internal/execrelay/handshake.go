package execrelay

import (
	"cmp"
	"crypto/ecdh"
	"crypto/mlkem"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	// protocolName says 25519, where [Suite] says X25519.
	protocolName = "Noise_hybridIK_25519+MLKEM768_AESGCM_SHA256"
	prologueTag  = "codex-exec-server-relay-noise/v1"

	dhBytes    = 32
	kemBytes   = mlkem.EncapsulationKeySize768
	capsuleLen = mlkem.CiphertextSize768
	// helloBytes does not count the authorization.
	helloBytes = capsuleLen + 2*(dhBytes+kemBytes) + 3*tagBytes
	replyBytes = 2*capsuleLen + dhBytes + kemBytes + 2*tagBytes
)

// Identity is a pair of private keys, one for each algorithm.
type Identity struct {
	dh  *ecdh.PrivateKey
	kem *mlkem.DecapsulationKey768
}

// NewIdentity makes fresh keys.
func NewIdentity() Identity {
	// Neither fails, since the system's randomness does not.
	dh, _ := ecdh.X25519().GenerateKey(rand.Reader)
	kem, _ := mlkem.GenerateKey768()
	return Identity{dh, kem}
}

// Public is what the registry is told.
func (i Identity) Public() PublicKey {
	return PublicKey{Suite: Suite, X25519: i.dh.PublicKey().Bytes(), MLKEM768: i.kem.EncapsulationKey().Bytes()}
}

// Check says what is wrong with the key, if anything is.
func (k PublicKey) Check() error {
	if k.Suite != Suite {
		return fmt.Errorf("the key's suite is not %s", Suite)
	}
	_, dhErr := ecdh.X25519().NewPublicKey(k.X25519)
	_, kemErr := mlkem.NewEncapsulationKey768(k.MLKEM768)
	return cmp.Or(dhErr, kemErr)
}

// Binding is what both sides must agree on for a handshake to succeed.
type Binding struct{ EnvironmentID, RegistrationID, Stream string }

// handshake keeps its first error, so that the steps read as the pattern does.
type handshake struct {
	symmetricState
	in, out []byte
	err     error
}

func newHandshake(binding Binding, server PublicKey) *handshake {
	var prologue []byte
	for _, part := range []string{prologueTag, binding.EnvironmentID, binding.RegistrationID, binding.Stream} {
		prologue = append(binary.BigEndian.AppendUint64(prologue, uint64(len(part))), part...)
	}
	h := &handshake{symmetricState: newSymmetricState(protocolName)}
	h.mixHash(prologue)
	h.mixHash(server.X25519)
	h.mixHash(server.MLKEM768)
	return h
}

func (h *handshake) keep(value []byte, err error) []byte {
	h.err = cmp.Or(h.err, err)
	return value
}

func (h *handshake) writeClear(data []byte) {
	h.mixHash(data)
	h.out = append(h.out, data...)
}

func (h *handshake) writeSealed(data []byte) { h.out = append(h.out, h.encryptAndHash(data)...) }

// take relies on the message's length having been checked.
func (h *handshake) take(n int) (taken []byte) {
	taken, h.in = h.in[:n], h.in[n:]
	return taken
}

func (h *handshake) readClear(n int) []byte {
	data := h.take(n)
	h.mixHash(data)
	return data
}

func (h *handshake) readSealed(n int) []byte { return h.keep(h.decryptAndHash(h.take(n + tagBytes))) }

func (h *handshake) mixDH(ours Identity, theirs PublicKey) {
	public, err := ecdh.X25519().NewPublicKey(theirs.X25519)
	var secret []byte
	if err == nil {
		secret, err = ours.dh.ECDH(public)
	}
	h.mixKey(h.keep(secret, err))
}

// encapsulate writes a capsule for their key, and returns its secret.
func (h *handshake) encapsulate(theirs PublicKey, write func([]byte)) []byte {
	key, err := mlkem.NewEncapsulationKey768(theirs.MLKEM768)
	if err != nil {
		return h.keep(nil, err)
	}
	secret, capsule := key.Encapsulate()
	write(capsule)
	return secret
}

func (h *handshake) decapsulate(ours Identity, read func(int) []byte) []byte {
	return h.keep(ours.kem.Decapsulate(read(capsuleLen)))
}

func writeKey(key PublicKey, write func([]byte)) {
	write(key.X25519)
	write(key.MLKEM768)
}

func readKey(read func(int) []byte) PublicKey {
	return PublicKey{Suite: Suite, X25519: read(dhBytes), MLKEM768: read(kemBytes)}
}

var errHandshake = errors.New("the Noise handshake does not verify")

func (h *handshake) failure() error {
	if h.err != nil {
		return fmt.Errorf("%w: %w", errHandshake, h.err)
	}
	return nil
}

// Initiator is a client that has said hello and waits for the reply.
type Initiator struct {
	// Hello is the first message.
	Hello []byte

	h                 *handshake
	stream            string
	static, ephemeral Identity
}

// Initiate starts a handshake. The server passes the authorization on to the registry.
func Initiate(client Identity, server PublicKey, binding Binding, authorization string) (*Initiator, error) {
	h, ephemeral := newHandshake(binding, server), NewIdentity()
	h.mixKeyAndHash(h.encapsulate(server, h.writeClear))
	writeKey(ephemeral.Public(), h.writeClear)
	h.mixDH(ephemeral, server)
	writeKey(client.Public(), h.writeSealed)
	h.mixDH(client, server)
	h.writeSealed([]byte(authorization))
	return &Initiator{Hello: h.out, h: h, stream: binding.Stream, static: client, ephemeral: ephemeral}, h.failure()
}

// Finish reads the server's reply.
func (i *Initiator) Finish(reply []byte) (*Channel, error) {
	if len(reply) != replyBytes {
		return nil, fmt.Errorf("%w: the reply has %d bytes, not %d", errHandshake, len(reply), replyBytes)
	}
	h := i.h
	h.in = reply
	h.mixKey(h.decapsulate(i.ephemeral, h.readClear))
	h.mixKeyAndHash(h.decapsulate(i.static, h.readSealed))
	serverEphemeral := readKey(h.readClear)
	h.mixDH(i.ephemeral, serverEphemeral)
	h.mixDH(i.static, serverEphemeral)
	if h.readSealed(0); h.err != nil {
		return nil, h.failure()
	}
	toServer, toClient := h.split()
	return &Channel{stream: i.stream, sending: toServer, receiving: toClient}, nil
}

// Responder is a server that has read a hello, and has yet to accept the client.
type Responder struct {
	// Client and Authorization are for the registry to judge.
	Client        PublicKey
	Authorization string

	h               *handshake
	stream          string
	clientEphemeral PublicKey
}

// Respond reads a client's hello.
func Respond(server Identity, binding Binding, hello []byte) (*Responder, error) {
	if len(hello) < helloBytes {
		return nil, fmt.Errorf("%w: the hello has %d bytes, not at least %d", errHandshake, len(hello), helloBytes)
	}
	h := newHandshake(binding, server.Public())
	h.in = hello
	r := &Responder{h: h, stream: binding.Stream}
	h.mixKeyAndHash(h.decapsulate(server, h.readClear))
	r.clientEphemeral = readKey(h.readClear)
	h.mixDH(server, r.clientEphemeral)
	r.Client = readKey(h.readSealed)
	h.mixDH(server, r.Client)
	if r.Authorization = string(h.readSealed(len(hello) - helloBytes)); h.err != nil {
		return nil, h.failure()
	}
	return r, nil
}

// Accept makes the reply.
func (r *Responder) Accept() (reply []byte, _ *Channel, _ error) {
	h, ephemeral := r.h, NewIdentity()
	h.mixKey(h.encapsulate(r.clientEphemeral, h.writeClear))
	h.mixKeyAndHash(h.encapsulate(r.Client, h.writeSealed))
	writeKey(ephemeral.Public(), h.writeClear)
	h.mixDH(ephemeral, r.clientEphemeral)
	h.mixDH(ephemeral, r.Client)
	if h.writeSealed(nil); h.err != nil {
		return nil, nil, h.failure()
	}
	toServer, toClient := h.split()
	return h.out, &Channel{stream: r.stream, sending: toClient, receiving: toServer}, nil
}
