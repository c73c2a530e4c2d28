# Renews the Go code of the .proto file. It needs no protoc, and the tools stay out of go.mod.
PROTOC := github.com/jhump/goprotoc/cmd/goprotoc@v0.5.0
PROTOC_PLUGINS := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12 google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
PROTOC_PLUGIN_DIR := $(abspath .tools/protoc-plugins)

.PHONY: generate
generate:
	for plugin in $(PROTOC_PLUGINS); do GOBIN='$(PROTOC_PLUGIN_DIR)' go install $$plugin || exit; done
	cd spec/codewire/codepb && PATH='$(PROTOC_PLUGIN_DIR)':"$$PATH" go run $(PROTOC) \
		--go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. code_mode.proto
