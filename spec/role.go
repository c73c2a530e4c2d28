package spec

import "time"

// Role is the part that a program plays in a protocol.
type Role string

// Transport is a way to reach a program.
type Transport string

// Profile says how a program of one role is started when nothing else is known
// about it: as Codex's own program is. A target may override each entry by name.
type Profile struct {
	Role Role
	// Features are those that the role's rules may ask for.
	Features []Feature
	// Transports are those that the role can be tested over.
	Transports []Transport
	// DefaultTransports are assumed of a program that names none, preferred first.
	DefaultTransports []Transport
	// FeatureTransports lists, for a feature that not every transport can express,
	// those that can.
	FeatureTransports map[Feature][]Transport
	// URLSchemes gives the transport that each scheme stands for, if the role can be
	// attached to while it is already up.
	URLSchemes map[string]Transport
	// Args are appended to the command, each list for the purpose that its key
	// names. A transport's name is such a purpose.
	Args map[string][]string
	// Timings are the protocol deadlines that rules have to wait out.
	Timings map[string]time.Duration
	// Placeholders are the role's own, beyond those that every target may use.
	Placeholders []string

	rules [][]Rule
}

var profiles = []func() Profile{
	execServerProfile,
	codeModeProfile,
	supervisorProfile,
	appClientProfile,
}

// Profiles returns the profile of every role, in the order that reports use.
func Profiles() []Profile {
	var all []Profile
	for _, profile := range profiles {
		all = append(all, profile())
	}
	return all
}

// ProfileOf finds the profile of a role.
func ProfileOf(role Role) (Profile, bool) {
	for _, profile := range Profiles() {
		if profile.Role == role {
			return profile, true
		}
	}
	return Profile{}, false
}

// Roles lists every role.
func Roles() []Role {
	var roles []Role
	for _, profile := range Profiles() {
		roles = append(roles, profile.Role)
	}
	return roles
}
