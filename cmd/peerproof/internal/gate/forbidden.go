package gate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/internal/datafile"

	"github.com/peerproof/peerproof/internal/text"
)

// MaxSecretBytes bounds all secrets together. The search keeps some twenty
// spellings of each.
const MaxSecretBytes = 1 << 20

// Forbidden says where the secrets come from. White space round each is ignored.
type Forbidden struct {
	Texts []string
	// Variables are names in the environment.
	Variables []string
	// Files hold one secret a line.
	Files []string
	// MinPart makes any run of that many bytes of a secret count as a leak. Without
	// it, a part counts only as [collector.Secret.KeyParts] describes.
	MinPart int
	// WholeOnly makes no part count.
	WholeOnly bool
}

// Anything else given as a name may be the value, expanded by the shell.
var surelyAName = text.Pattern(`^[A-Z]{1,12}\d?(_[A-Z]{0,12}\d{0,2})*$`)

// secrets returns what it could read even with an error, so that the error's
// message can be kept free of it.
func (f Forbidden) secrets() ([]collector.Secret, error) {
	if f.MinPart != 0 && (f.MinPart < collector.MinSecretBytes || f.WholeOnly) {
		return nil, fmt.Errorf("--min-part must be at least %d, and cannot go with --whole-only", collector.MinSecretBytes)
	}
	list := secretList{Forbidden: f}
	for i, secret := range f.Texts {
		list.add(fmt.Sprintf("--forbid #%d", i+1), secret)
	}
	for i, name := range f.Variables {
		value, set := os.LookupEnv(name)
		switch {
		case set:
			list.add("$"+name, value)
		case surelyAName().MatchString(name):
			list.fail(fmt.Errorf("--forbid-env: the variable %s is not set", name))
		default:
			list.fail(fmt.Errorf("--forbid-env #%d: no such variable is set; give its name, not its value", i+1))
		}
	}
	for _, path := range f.Files {
		list.addFile(path)
	}
	return list.secrets, list.err
}

type secretList struct {
	Forbidden
	secrets []collector.Secret
	bytes   int
	err     error
}

func (l *secretList) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

func (l *secretList) add(label, secret string) {
	secret = strings.TrimSpace(secret)
	switch l.bytes += len(secret); {
	case secret == "":
		l.fail(fmt.Errorf("%s is empty", label))
	case len(secret) < collector.MinSecretBytes:
		l.fail(fmt.Errorf("%s is shorter than %d bytes, and so would be found by chance", label, collector.MinSecretBytes))
	case l.bytes > MaxSecretBytes:
		l.fail(fmt.Errorf("with %s, the secrets are larger than %d MiB", label, MaxSecretBytes>>20))
	default:
		l.secrets = append(l.secrets, collector.Secret{Label: label, Text: secret, MinPart: l.MinPart, KeyParts: !l.WholeOnly && l.MinPart == 0})
	}
}

func (l *secretList) addFile(path string) {
	lines, err := datafile.Lines(path)
	if err == nil && strings.TrimSpace(strings.Join(lines, "")) == "" {
		err = errors.New(path + ": the file holds no secret")
	}
	if err != nil {
		l.fail(fmt.Errorf("--forbid-file: %w", err))
	}
	for i, line := range lines {
		if strings.TrimSpace(line) != "" {
			l.add(fmt.Sprintf("%s:%d", path, i+1), line)
		}
	}
}

func (f Forbidden) readsFile(path string) bool {
	wanted, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(f.Files, func(file string) bool {
		info, err := os.Stat(file)
		return err == nil && os.SameFile(info, wanted)
	})
}
