package appclient

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/sjson"
)

func TestConfigIsJudgedAgainstTheArguments(t *testing.T) {
	var document string
	for _, arg := range serverArguments(APIKey) {
		if strings.Contains(arg, "=") {
			document += arg + "\n"
		}
	}
	var parsed table
	if err := toml.Unmarshal([]byte(document), &parsed); err != nil {
		t.Fatal(err)
	}
	echo, _ := json.Marshal(parsed)

	for _, test := range []struct{ path, value, refusal string }{
		{"tools", `{"web_search":null}`, ""},
		{"features.newer", `true`, ""},
		{"forced_login_method", `"chatgpt"`, `forced_login_method is not "api"`},
		{"features.shell_tool", `true`, "features.shell_tool is not false"},
		{"features.shell_tool", `null`, "features.shell_tool is not false"},
		{"mcp_servers.docs", `{"command":"x"}`, "mcp_servers is not {}"},
		{"skills.bundled", `[]`, "skills.bundled is not {enabled=false}"},
		{"project_doc_max_bytes", `{}`, "project_doc_max_bytes is not 0"},
	} {
		changed, _ := sjson.SetRawBytes(echo, test.path, []byte(test.value))
		var config table
		if err := json.Unmarshal(changed, &config); err != nil {
			t.Fatal(err)
		}
		err := checkConfig(APIKey, config)
		if (err == nil) != (test.refusal == "") || (err != nil && !strings.HasSuffix(err.Error(), test.refusal)) {
			t.Errorf("%s = %s: got %v, want %q", test.path, test.value, err, test.refusal)
		}
	}
}
