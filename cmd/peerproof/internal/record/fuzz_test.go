package record

import (
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/datafile"
)

// FuzzRecording puts a key that the client logged in with between any two texts, at each
// place where a server could repeat it. The script must load, and hold no part of the key.
func FuzzRecording(f *testing.F) {
	const key = "Zq7Wm3Kx9Rv2Jt8Ny4Hb6Ld5"
	f.Add("a ${b} $", "/srv/alice/é", `{"id":1,"result":{"cwd":"/srv/alice"}}`, uint8(5))
	f.Add("%5", "\xff", `{"id":"s","method":"item/tool/call","params":{"callId":"c"}}`, uint8(0))
	f.Add(`\`, `"`, `{"id":1,"error":{"code":1,"message":"m","data":[1e999]}}`, uint8(30))
	f.Fuzz(func(t *testing.T, before, after, other string, cut uint8) {
		if len(before)+len(after)+len(other) > 500 || strings.Count(other, "[")+strings.Count(other, "{") > 90 {
			t.Skip("past the depth that a script may have, or slow")
		}
		text := before + key + after
		split := int(cut) % len(text)
		lines := []line{{fromClient: true, data: []byte(`{"id":1,"method":"account/login/start","params":{"apiKey":"` + key + `"}}`)}}
		for _, sent := range []script.JSON{
			script.JSON(other), script.JSON(text),
			script.JSONf(`{"method":"d","params":{"delta":%v}}`, text[:split]), script.JSONf(`{"method":"d","params":{"delta":%v}}`, text[split:]),
			script.JSONf(`{"method":"n","params":{%v:[%v]}}`, text, base64.StdEncoding.EncodeToString([]byte(text))),
			script.JSONf(`{"id":1,"error":{"code":1,"message":%v}}`, text),
			script.JSONf(`{"method":%v}`, text), script.JSONf(`{"id":%v,"method":%v}`, text, text),
		} {
			lines = append(lines, line{data: []byte(sent + "\n")})
		}
		out := &file{path: filepath.Join(t.TempDir(), "out.json")}
		if err := out.save(convert(lines, newRedactor(Options{Env: []string{"HOME=/srv/alice"}}, lines), nil)); err != nil {
			t.Fatal(err)
		}
		written, _ := datafile.Read(out.path)
		parts := &redactor{}
		if parts.learn(secrets{key: true}); len(written) == 0 || parts.locator.Locate(string(written)) != nil {
			t.Fatalf("written: %s", written)
		}
	})
}
