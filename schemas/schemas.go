// Package schemas holds a JSON Schema for each of Peerproof's file formats. The files are
// made from the Go types by `go test ./schemas -update`.
package schemas

import "embed"

// Files has FORMAT.schema.json for each format.
//
//go:embed *.schema.json
var Files embed.FS
