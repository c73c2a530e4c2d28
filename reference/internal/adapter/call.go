package adapter

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/peerproof/peerproof/reference/appclient"
	"github.com/peerproof/peerproof/spec/adapterwire"
)

func (a *adapter) call(ctx context.Context, run adapterwire.Run) (done adapterwire.Done) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(run.TimeoutMs)*time.Millisecond)
	defer cancel()
	request, err := a.request(run)
	if err != nil {
		return adapterwire.Done{Error: describe(err)}
	}
	request.OnReceipt = func(receipt appclient.Receipt) error {
		done.Receipts = append(done.Receipts, adapterwire.Receipt{
			Source: receipt.Source, Accounting: string(receipt.Accounting), Usage: usage(receipt.Usage),
		})
		if run.FailUsage {
			return token("usage")
		}
		return nil
	}
	result, err := appclient.Run(ctx, request)
	done.Output, done.Usage, done.Error = result.Output, usage(result.Usage), describe(err)
	return done
}

func (a *adapter) request(run adapterwire.Run) (appclient.Request, error) {
	request := appclient.Request{
		Codex: run.Codex, Env: []string{}, Auth: appclient.Auth(run.Auth), Model: run.Model,
		Instructions: run.Instructions, Prompt: run.Prompt, Grace: new(time.Duration(run.GraceMs) * time.Millisecond),
	}
	for name, value := range run.Env {
		request.Env = append(request.Env, name+"="+value)
	}
	for _, url := range run.Images {
		decoded, err := image(url)
		if err != nil {
			return request, err
		}
		request.Images = append(request.Images, *decoded)
	}
	for _, tool := range run.Tools {
		request.Tools = append(request.Tools, appclient.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema,
			Run: func(ctx context.Context, arguments json.RawMessage) (appclient.ToolResult, error) {
				return a.runTool(ctx, tool.Name, arguments)
			},
		})
	}
	return request, nil
}

func toolResult(given adapterwire.ToolResult) (result appclient.ToolResult, err error) {
	if given.Fatal != "" {
		return result, token(given.Fatal)
	}
	result.IsError = given.IsError
	for _, block := range given.Content {
		converted := appclient.Block{Text: block.Text}
		if block.Type == "image" {
			if converted.Image, err = image(block.URL); err != nil {
				return result, err
			}
		}
		result.Content = append(result.Content, converted)
	}
	return result, nil
}

func image(url string) (*appclient.Image, error) {
	mediaType, encoded, found := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !found || err != nil {
		return nil, errors.New("an image is not a base64 data URL")
	}
	return &appclient.Image{MediaType: mediaType, Data: data}, nil
}

func usage(counted appclient.Usage) adapterwire.Usage {
	return adapterwire.Usage{InputTokens: counted.InputTokens, OutputTokens: counted.OutputTokens}
}

// describe does not unwrap, since a wrapped token is not an unchanged one.
func describe(err error) *adapterwire.Error {
	switch own := err.(type) { //nolint:errorlint // See above.
	case nil:
		return nil
	case token:
		return &adapterwire.Error{Token: string(own), Text: own.Error()}
	case *appclient.Error:
		return &adapterwire.Error{Class: string(own.Class), Code: own.Code(), Text: own.Error()}
	default:
		return &adapterwire.Error{Text: err.Error()}
	}
}
