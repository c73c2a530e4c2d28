package execwire

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// FileURI is a path on the server's machine, as in file:///a/b%20c.
type FileURI string

var driveLetter = regexp.MustCompile(`^/[A-Za-z]:(/|$)`)

// FileURIOf encodes an absolute path.
func FileURIOf(path string) FileURI {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return FileURI(uri.String())
}

// Path decodes the URI to a path on this machine. Errors do not repeat the URI.
func (f FileURI) Path() (string, error) {
	uri, err := url.Parse(string(f))
	switch {
	case err != nil || uri.Scheme != "file" || !strings.HasPrefix(uri.Path, "/"):
		return "", errors.New("expected a file URI such as file:///a/b")
	case uri.User != nil || (uri.Host != "" && !strings.EqualFold(uri.Host, "localhost")):
		return "", errors.New("the file URI names another host")
	case strings.ContainsAny(string(f), "?#"):
		return "", errors.New("a file URI has no query or fragment")
	case strings.ContainsRune(uri.Path, 0):
		return "", errors.New("the file URI holds a NUL")
	case !driveLetter.MatchString(uri.Path):
		return uri.Path, nil
	case runtime.GOOS == "windows":
		return filepath.FromSlash(uri.Path[1:]), nil
	default:
		return "", errors.New("the file URI has a drive letter, and this is not Windows")
	}
}
