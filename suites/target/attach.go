package target

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
)

const maxTokenBytes = 64 << 10

// ReadToken sets Token from TokenEnv or TokenFile, if either is named. [Load] does it.
func (p *Program) ReadToken() error {
	source := "the variable " + p.TokenEnv
	switch {
	case p.TokenEnv != "" && p.TokenFile != "":
		return errors.New("give either token-env or token-file, not both")
	case p.TokenEnv != "":
		p.Token = os.Getenv(p.TokenEnv)
	case p.TokenFile != "":
		file, err := os.Open(p.TokenFile)
		if err != nil {
			return err
		}
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(file, 2*maxTokenBytes))
		if err != nil {
			return err
		}
		source, p.Token = p.TokenFile, string(data)
	default:
		return nil
	}
	cutShort := len(p.Token) >= 2*maxTokenBytes
	if p.Token = strings.TrimSpace(strings.TrimPrefix(p.Token, "\ufeff")); p.Token == "" {
		return fmt.Errorf("%s holds no token", source)
	}
	if cutShort || len(p.Token) > maxTokenBytes || strings.ContainsFunc(p.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("%s does not hold a bearer token: one ASCII word of at most %d KiB, without \"Bearer\"", source, maxTokenBytes>>10)
	}
	return nil
}

func (p Program) tokenKey() string {
	if p.TokenFile != "" {
		return "token-file"
	}
	return "token-env"
}

type setting struct {
	key   string
	isSet bool
}

func firstSet(settings ...setting) string {
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.isSet }); i >= 0 {
		return settings[i].key
	}
	return ""
}

func (p Program) checkAttachment(profile spec.Profile) *mistake {
	if p.URL == "" {
		key := firstSet(setting{p.tokenKey(), p.Token+p.TokenEnv+p.TokenFile != ""}, setting{"workdir", p.Workdir != ""}, setting{"collector", p.Collector != ""})
		if key != "" {
			return at(fmt.Errorf("%s is for a program that is attached to by url", key), key)
		}
		return nil
	}
	if key := firstSet(
		setting{"command", p.Command != nil}, setting{"env", p.Env != nil}, setting{"inherit-env", p.InheritEnv != nil},
		setting{"config", p.Config != nil}, setting{"args", p.Args != nil}, setting{"transports", p.Transports != nil},
	); key != "" {
		return at(fmt.Errorf("%s is for a program that is launched, and this one has a url", key), key)
	}
	if p.Workdir != "" && !strings.HasPrefix(p.Workdir, "/") {
		return at(errors.New("the workdir must be an absolute path on the target's side"), "workdir")
	}
	if p.Collector != "" {
		_, port, err := net.SplitHostPort(p.Collector)
		if number, _ := strconv.ParseUint(port, 10, 32); err != nil || number < 1 || number > 65535 {
			return at(fmt.Errorf("the collector address %q is not HOST:PORT, such as 127.0.0.1:4318", p.Collector), "collector")
		}
	}
	return at(checkURL(p.URL, profile), "url")
}

// checkURL never repeats the URL, which may hold a credential.
func checkURL(written string, profile spec.Profile) error {
	if profile.URLSchemes == nil {
		return fmt.Errorf("the role %s has to be launched, so it takes a command and no url", profile.Role)
	}
	schemes := slices.Sorted(maps.Keys(profile.URLSchemes))
	parsed, err := url.Parse(written)
	switch {
	case err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme):
		return fmt.Errorf("the url must be SCHEME://HOST:PORT, with the scheme %s", text.Join(schemes, " or "))
	case parsed.User != nil:
		return errors.New("the url must hold no user or password; use token-env or token-file")
	}
	return nil
}
