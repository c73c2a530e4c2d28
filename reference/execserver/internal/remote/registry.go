// Package remote is the exec server's side of remote mode: it registers, dials the
// relay, and turns each client's stream into a connection.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/peerproof/peerproof/internal/execrelay"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const (
	requestTimeout = 10 * time.Second
	maxAnswerBytes = 1 << 20
)

// fatal is a failure that trying again will not mend.
type fatal struct{ error }

// checkURL keeps the key and the relay's address off the network in clear.
func checkURL(written, plain, secure string) error {
	address, err := url.Parse(written)
	if err != nil || address.Hostname() == "" || (address.Scheme != plain && address.Scheme != secure) {
		return fmt.Errorf("it must start with %s:// or %s://", secure, plain)
	}
	ip, _ := netip.ParseAddr(address.Hostname())
	if address.Scheme == plain && !ip.IsLoopback() && address.Hostname() != "localhost" {
		return fmt.Errorf("%s:// is only for loopback; use %s://", plain, secure)
	}
	return nil
}

// withoutURL drops the address from an error, since it may hold a credential.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (e *executor) post(ctx context.Context, path func(string) string, body, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	data, err := jsonrpc.Marshal(body)
	if err != nil {
		return err
	}
	address := strings.TrimRight(e.Registry, "/") + path(url.PathEscape(e.EnvironmentID))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(data))
	if err != nil {
		return fatal{withoutURL(err)}
	}
	request.Header = http.Header{"Authorization": {"Bearer " + e.APIKey}, "Content-Type": {"application/json"}}
	response, err := e.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if status := response.StatusCode; status/100 != 2 {
		err := fmt.Errorf("the registry answered with status %d", status)
		if status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests {
			return err
		}
		return fatal{err}
	}
	if data, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1)); err != nil {
		return err
	}
	if len(data) > maxAnswerBytes {
		return fatal{fmt.Errorf("the registry's answer has more than %d MiB", maxAnswerBytes>>20)}
	}
	if err := jsonrpc.Decode(data, answer); err != nil {
		return fatal{fmt.Errorf("the registry's answer is malformed: %w", err)}
	}
	return nil
}

func (e *executor) register(ctx context.Context) (*execrelay.Registration, error) {
	var given execrelay.Registration
	request := execrelay.RegisterRequest{SecurityProfile: execrelay.SecurityProfile, Key: e.identity.Public()}
	if err := e.post(ctx, execrelay.RegisterPath, request, &given); err != nil {
		return nil, err
	}
	if given.EnvironmentID != e.EnvironmentID || given.SecurityProfile != execrelay.SecurityProfile || given.ID == "" {
		return nil, fatal{errors.New("the registry's answer has another environment, another security profile or no id")}
	}
	if err := checkURL(given.URL, "ws", "wss"); err != nil {
		return nil, fatal{fmt.Errorf("the relay's URL is refused: %w", err)}
	}
	return &given, nil
}

// validate lets a client in only on a clear yes.
func (e *executor) validate(ctx context.Context, registrationID string, client *execrelay.Responder) bool {
	var answer execrelay.Validation
	request := execrelay.ValidateRequest{RegistrationID: registrationID, Key: client.Client, Authorization: client.Authorization}
	return e.post(ctx, execrelay.ValidatePath, request, &answer) == nil && answer.Valid
}
