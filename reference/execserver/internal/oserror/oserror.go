// Package oserror words system errors as Codex does.
package oserror

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
)

// Text reads like "Permission denied (os error 13)". For a system error it names no path.
func Text(err error) string {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err.Error()
	}
	return fmt.Sprintf("%s%s (os error %d)", strings.ToUpper(errno.Error()[:1]), errno.Error()[1:], int(errno))
}
