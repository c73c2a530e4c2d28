// Package execrelay is the wire of an exec server's remote mode: the registry's
// messages, the relay's frames, and the Noise channel inside them.
package execrelay

// The names by which the two sides agree on the cryptography.
const (
	SecurityProfile = "noise_hybrid_ik_v1"
	Suite           = "Noise_hybridIK_X25519+MLKEM768_AESGCM_SHA256"
)

// RegisterPath is where a server of an environment posts a [RegisterRequest]. The id
// must be escaped.
func RegisterPath(environmentID string) string {
	return "/cloud/environment/" + environmentID + "/register"
}

// ValidatePath is where it posts a [ValidateRequest].
func ValidatePath(environmentID string) string {
	return "/cloud/environment/" + environmentID + "/validate"
}

// PublicKey is the public half of a party's two static keys.
type PublicKey struct {
	Suite    string `json:"suite"`
	X25519   []byte `json:"x25519_public_key"`
	MLKEM768 []byte `json:"mlkem768_public_key"`
}

// RegisterRequest announces a server.
type RegisterRequest struct {
	SecurityProfile string    `json:"security_profile"`
	Key             PublicKey `json:"executor_public_key"`
}

// Registration tells a server who it is and which relay to dial.
type Registration struct {
	EnvironmentID   string `json:"environment_id"`
	SecurityProfile string `json:"security_profile"`
	ID              string `json:"executor_registration_id"`
	URL             string `json:"url"`
}

// ValidateRequest asks whether a client may connect.
type ValidateRequest struct {
	RegistrationID string    `json:"executor_registration_id"`
	Key            PublicKey `json:"harness_public_key"`
	Authorization  string    `json:"harness_key_authorization"`
}

// Validation is the registry's answer.
type Validation struct {
	Valid bool `json:"valid"`
}
