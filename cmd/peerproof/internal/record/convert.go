package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
)

// launch is the script of one conversation.
type launch struct {
	steps     script.Steps
	release   string
	hasClient bool
}

// converter turns lines into steps. What the client sent is only expected, by its method
// and ids, so a replay may have another prompt, key or folder.
type converter struct {
	launch
	*redactor
	// asked and awaited name the client's and the server's open requests, by id.
	asked, awaited map[string]string
	// issued are the ids that the server made up, and chosen refer to those of the client.
	issued map[string]bool
	chosen map[string]string
	// streams are the pieces of streamed texts, by the index of their line.
	streams map[int]*stream
}

func (l line) message() (gjson.Result, bool) {
	if !utf8.Valid(l.data) || !json.Valid(l.data) {
		return gjson.Result{}, false
	}
	message := gjson.ParseBytes(bytes.TrimSpace(l.data))
	return message, message.IsObject()
}

func convert(lines []line, hide *redactor, death *int) launch {
	c := &converter{
		redactor: hide, asked: map[string]string{}, awaited: map[string]string{},
		issued: map[string]bool{}, chosen: map[string]string{}, streams: findStreams(lines),
	}
	for i, l := range lines {
		switch message, isMessage := l.message(); {
		case isMessage && l.fromClient:
			c.fromClient(message)
		case isMessage:
			c.fromServer(i, message)
		case !l.fromClient:
			c.add(script.Write{Bytes: script.Bytes(c.text(string(l.data)))})
		}
	}
	if death != nil {
		c.add(appserver.Exit{Code: *death})
	}
	return c.launch
}

func (c *converter) add(step script.Step) { c.steps = append(c.steps, step) }

func isID(key string) bool { return key == "id" || strings.HasSuffix(key, "Id") }

func (c *converter) fromClient(message gjson.Result) {
	c.hasClient = true
	id, method := message.Get("id"), message.Get("method")
	if !method.Exists() {
		c.await(message)
		return
	}
	expect := script.Expect{Method: c.text(method.Str)}
	if id.Exists() {
		expect.As = fmt.Sprintf("client-%d", len(c.steps)+1)
		c.asked[id.String()] = expect.As
		expect.Params = c.bind(expect.As, message.Get("params"))
	}
	c.add(expect)
}

var plainKey = regexp.MustCompile(`^\w+$`)

// bind makes the ids and the folder that the client chose stand for those of the replay.
// It returns the pattern that the request must then fit.
func (c *converter) bind(name string, params gjson.Result) (pattern script.JSON) {
	for key, value := range params.ForEach {
		if value.Str == "" || !plainKey.MatchString(key.Str) || (!isID(key.Str) && key.Str != "cwd") {
			continue
		}
		want, reference := script.JSON(`{"$present":true}`), "${"+name+".params."+key.Str+"}"
		switch {
		case key.Str == "cwd":
			c.addPath(path{real: value.Str, reference: reference, plain: plainWork})
		case c.issued[value.Str]:
			want = script.JSONOf(c.text(value.Str))
		default:
			c.chosen[value.Str] = reference
		}
		pattern = pattern.Merge(script.JSONf(`{%v:%v}`, key.Str, want))
	}
	return pattern
}

// await also wants the parts of the answer that the rest of the conversation follows from.
func (c *converter) await(response gjson.Result) {
	id := response.Get("id").String()
	step := script.Await{Name: c.awaited[id], Result: `{}`}
	if delete(c.awaited, id); step.Name == "" {
		return
	}
	switch result := response.Get("result"); {
	case response.Get("error").IsObject():
		step.Result, step.Error = "", `{}`
	case result.Get("success").IsBool():
		step.Result = script.JSON(`{"success":` + result.Get("success").Raw + `}`)
	case result.Get("decision").Type == gjson.String:
		step.Result = script.JSONf(`{"decision":%v}`, c.text(result.Get("decision").Str))
	case !result.IsObject():
		step.Result = ""
	}
	c.add(step)
}

var release = regexp.MustCompile(`^[^/]*/(\d[\w.+-]*)`)

func (c *converter) fromServer(index int, message gjson.Result) {
	id, method, failure := message.Get("id"), message.Get("method"), message.Get("error")
	hidden := func(path string) script.JSON { return c.value(index, "", message.Get(path)) }
	switch to := c.asked[id.String()]; {
	case method.Type == gjson.String && id.Exists():
		name := fmt.Sprintf("server-%d", len(c.steps)+1)
		c.awaited[id.String()] = name
		c.add(script.Request{Method: c.text(method.Str), Params: hidden("params"), Envelope: script.JSONf(`{"id":%v}`, hidden("id")), As: name, NoWait: true})
	case method.Type == gjson.String:
		c.add(script.Notify{Method: c.text(method.Str), Params: hidden("params")})
	case to != "" && message.Get("result").Exists():
		if found := release.FindStringSubmatch(message.Get("result.userAgent").Str); found != nil {
			c.release = c.text(found[1])
		}
		delete(c.asked, id.String())
		c.add(script.Reply{Result: hidden("result"), To: to})
	case to != "" && failure.IsObject():
		delete(c.asked, id.String())
		c.add(script.Fail{Message: hidden("error.message").Text(), Code: new(failure.Get("code").Int()), Data: hidden("error.data"), To: to})
	default:
		c.add(script.Send{Message: c.value(index, "", message)})
	}
}

// value rewrites the strings in a value, and keeps the rest as it was written.
func (c *converter) value(index int, key string, value gjson.Result) script.JSON {
	if value.Type == gjson.String {
		return script.JSONOf(c.string(index, key, value.Str))
	}
	if value.Type != gjson.JSON {
		return script.JSON(value.Raw)
	}
	var parts []string
	for name, member := range value.ForEach {
		if value.IsArray() {
			parts = append(parts, string(c.value(index, key, member)))
		} else {
			parts = append(parts, string(script.JSONf(`%v:%v`, c.text(name.Str), c.value(index, name.Str, member))))
		}
	}
	if value.IsArray() {
		return script.JSON("[" + strings.Join(parts, ",") + "]")
	}
	return script.JSON("{" + strings.Join(parts, ",") + "}")
}

func (c *converter) string(index int, key, value string) string {
	switch {
	case key == "delta" && c.streams[index] != nil:
		return c.streams[index].piece(index, c.redactor)
	case isID(key) && c.chosen[value] != "":
		return c.chosen[value]
	case isID(key):
		c.issued[value] = true
	}
	return c.named(key, value)
}

// stream is a text that came in deltas. A secret may lie across several of them.
type stream struct {
	pieces []string
	// places are the indexes in pieces, by that of the line.
	places map[int]int
	hidden []string
}

func findStreams(lines []line) map[int]*stream {
	byItem, byLine := map[string]*stream{}, map[int]*stream{}
	for i, l := range lines {
		message, _ := l.message()
		if delta := message.Get("params.delta"); delta.Type == gjson.String && !l.fromClient {
			item := message.Get("[method,params.threadId,params.itemId]").Raw
			if byItem[item] == nil {
				byItem[item] = &stream{places: map[int]int{}}
			}
			s := byItem[item]
			byLine[i], s.places[i], s.pieces = s, len(s.pieces), append(s.pieces, delta.Str)
		}
	}
	return byLine
}

func (s *stream) piece(index int, hide *redactor) string {
	if s.hidden == nil {
		s.hidden = hide.pieces(s.pieces)
	}
	return s.hidden[s.places[index]]
}
