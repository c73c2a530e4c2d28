//go:build soak

package model_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/model"
)

func TestLimitOfABody(t *testing.T) {
	m := start(t, "", model.Options{})
	body := "{}" + strings.Repeat(" ", 256<<20-2)
	if got := ask(m, body); got.said() != "done" || m.Verify() != nil {
		t.Errorf("at the limit: %+v, %v", got, m.Verify())
	}
	if got := ask(m, body+" "); got.status != http.StatusRequestEntityTooLarge || !strings.Contains(fmt.Sprint(m.Verify()), "over the limit") {
		t.Errorf("past the limit: %+v, %v", got, m.Verify())
	}
}
