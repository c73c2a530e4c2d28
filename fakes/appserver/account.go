package appserver

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/peerproof/peerproof/fakes/script"
)

const authFile = "auth.json"

// codexHome is only reported. Without the variable the fake reads and writes no home.
func (p Process) codexHome() string {
	return cmp.Or(p.Env["CODEX_HOME"], filepath.Join(cmp.Or(p.Env["HOME"], string(filepath.Separator)), ".codex"))
}

// readHomeFile returns "" for a file that is not there.
func (p Process) readHomeFile(name string) string {
	if p.Env["CODEX_HOME"] == "" {
		return ""
	}
	data, _ := os.ReadFile(filepath.Join(p.Env["CODEX_HOME"], name))
	return string(data)
}

func accountOf(s Script, process Process, config script.JSON) Account {
	switch auth := script.JSON(process.readHomeFile(authFile)); {
	case s.Account != "":
		return s.Account
	case auth.Get("tokens").Text() != "":
		return ChatGPT
	case auth.Get("OPENAI_API_KEY").Text() == "" && config.Get("forced_login_method") != "":
		// A client that forces a method has to log in. Any other finds that done.
		return LoggedOut
	default:
		return APIKey
	}
}

// logIn writes no auth.json, unlike Codex: CODEX_HOME may be the user's real one.
func (v *server) logIn(c call) error {
	switch {
	case c.params.Get("type").Text() != string(APIKey):
		return refuse(c.Run, "the fake logs in only with an API key; a script can answer this with a handler")
	case c.params.Get("apiKey").Text() == "":
		return refuse(c.Run, "Invalid request: missing field `apiKey`")
	case v.config.Get("forced_login_method").Text() == string(ChatGPT):
		return refuse(c.Run, "API key login is disabled. Use ChatGPT login instead.")
	}
	v.state.Update(func() { v.account = APIKey })
	return cmp.Or(
		c.reply(`{"type":"apiKey"}`),
		c.Notify("account/login/completed", `{"loginId":null,"success":true,"error":null}`),
		c.Notify("account/updated", `{"authMode":"apikey","planType":null}`))
}

func (v *server) logOut(c call) error {
	v.state.Update(func() { v.account = LoggedOut })
	return cmp.Or(c.reply(`{}`), c.Notify("account/updated", `{"authMode":null,"planType":null}`))
}

func (v *server) readAccount(c call) error {
	v.state.Lock()
	account := map[Account]script.JSON{
		APIKey:  `{"type":"apiKey"}`,
		ChatGPT: `{"type":"chatgpt","email":"user@example.com","planType":"plus"}`,
	}[v.account]
	v.state.Unlock()
	return c.reply(script.JSONf(`{"account":%v,"requiresOpenaiAuth":true}`, account))
}
