package codeclient

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/pipeconn"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

// Framed is one connection to a host that speaks framed JSON.
type Framed struct {
	// Capabilities are those that the host agreed to.
	Capabilities []string

	options Options
	conn    *pipeconn.Conn
	frames  chan []byte
	greeted chan framed.Message
	// lifetime ends with the connection, and its cause says how.
	lifetime context.Context
	closings sync.WaitGroup

	mu            sync.Mutex
	lastOperation int64
	operations    map[int64]*operation
	cells         map[cellKey]*callbacks
	owners        map[string]*callbacks
}

type cellKey struct{ session, cell string }

// operation is a request that awaits its response or, if it has a delegate, both of them.
type operation struct {
	id                int64
	sessionID         string
	delegate          codewire.Delegate
	response, initial chan *framed.Result
}

// AttachFramed says hello on a host's stdout and stdin. The caller must Close the
// client, which closes those that can be closed.
func AttachFramed(ctx context.Context, stdout io.Reader, stdin io.Writer, options Options) (*Framed, error) {
	lifetime, end := context.WithCancelCause(context.Background())
	f := &Framed{
		options: options, conn: pipeconn.New(stdout, stdin), frames: make(chan []byte), greeted: make(chan framed.Message, 1), lifetime: lifetime,
		operations: map[int64]*operation{}, cells: map[cellKey]*callbacks{}, owners: map[string]*callbacks{},
	}
	go func() { end(connectionEnd{f.read()}) }()
	go f.write()
	err := f.send(ctx, framed.Message{
		Type: framed.TypeHello, SupportedVersions: []int{framed.Version},
		RequiredCapabilities: []string{}, OptionalCapabilities: []string{framed.CapabilityLimits, framed.CapabilityYield},
	})
	var greeting framed.Message
	// A host may have given its answer, and gone, before the hello was sent.
	if err == nil || lifetime.Err() != nil {
		greeting, err = await(ctx, f, f.greeted)
	}
	if err == nil && (greeting.Type != framed.TypeReady || greeting.SelectedVersion != framed.Version) {
		err = fmt.Errorf("the answer to the hello is not %s with version %d", framed.TypeReady, framed.Version)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	f.Capabilities = greeting.Capabilities
	return f, nil
}

// connectionEnd also abandons the callbacks that are still open.
type connectionEnd struct{ cause error }

func (e connectionEnd) Error() string   { return "the connection has ended: " + e.cause.Error() }
func (e connectionEnd) Unwrap() []error { return []error{e.cause, delegate.ErrAbandoned} }

// Close ends the connection, and with it the sessions.
func (f *Framed) Close() { _ = f.conn.Close() }

func await[T any](ctx context.Context, f *Framed, channel <-chan T) (value T, err error) {
	select {
	case value = <-channel:
		return value, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-f.lifetime.Done():
		err = context.Cause(f.lifetime)
	}
	select {
	case value = <-channel:
		return value, nil
	default:
		return value, err
	}
}

func (f *Framed) send(ctx context.Context, message framed.Message) error {
	body, err := framed.Encode(message)
	if err != nil {
		return err
	}
	select {
	case f.frames <- body:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-f.lifetime.Done():
		return context.Cause(f.lifetime)
	}
}

// write is apart from send, so that a host that has stopped reading holds up no caller.
func (f *Framed) write() {
	for {
		select {
		case body := <-f.frames:
			f.options.Transcript.Add(f.options.Name, transcript.Sent, body)
			_, _ = f.conn.Write(framed.Frame(body)) // The reader will see the end.
		case <-f.lifetime.Done():
			return
		}
	}
}

func (f *Framed) read() error {
	for stream := bufio.NewReader(f.conn); ; {
		body, err := framed.Read(stream)
		if err != nil {
			return err
		}
		f.options.Transcript.Add(f.options.Name, transcript.Received, body)
		message, err := framed.Decode(body)
		if err == nil {
			err = f.handle(message)
		}
		if err != nil {
			return err
		}
	}
}

func (f *Framed) handle(message framed.Message) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch message.Type {
	case framed.TypeReady, framed.TypeRejected:
		offer(f.greeted, message)
		return nil
	case framed.TypeCellClosed:
		f.closeCell(cellKey{message.SessionID, message.CellID})
		return nil
	}
	if message.ID == nil {
		return fmt.Errorf("the host sent a message of type %q with no id", message.Type)
	}
	id := strconv.FormatInt(*message.ID, 10)
	switch message.Type {
	case framed.TypeResponse, framed.TypeInitialResponse:
		f.answer(message)
	case framed.TypeDelegateRequest:
		return f.callBack(id, message)
	case framed.TypeDelegateCancel:
		if owner := f.owners[id]; owner != nil {
			owner.cancel(id)
		}
	}
	return nil
}

// offer drops a second answer to the same question.
func offer[T any](channel chan T, value T) {
	select {
	case channel <- value:
	default:
	}
}

// answer notes a new cell at once, since its first callback may be the next message.
func (f *Framed) answer(message framed.Message) {
	asked := f.operations[*message.ID]
	if asked == nil {
		return
	}
	if message.Type == framed.TypeInitialResponse {
		offer(asked.initial, message.Result)
		return
	}
	if value, err := message.Result.Decode(); err == nil && asked.delegate != nil {
		f.cells[cellKey{asked.sessionID, value.CellID}] = newCallbacks(asked.delegate)
	}
	offer(asked.response, message.Result)
}

func (f *Framed) closeCell(key cellKey) {
	closed := f.cells[key]
	if closed == nil {
		return
	}
	delete(f.cells, key)
	for id := range closed.all {
		delete(f.owners, id)
	}
	closed.close(&f.closings, key.cell)
}

func (f *Framed) callBack(id string, message framed.Message) error {
	reply := func(value framed.Value, failed error) {
		response := framed.Message{Type: framed.TypeDelegateResponse, ID: message.ID, Result: framed.NewResult(value, failed)}
		if err := f.send(f.lifetime, response); err != nil {
			response.Result = framed.NewResult(value, err)
			_ = f.send(f.lifetime, response)
		}
	}
	request := message.Request
	isCall := request != nil && request.Type == framed.InvokeTool && request.Invocation != nil
	if !isCall && (request == nil || request.Type != framed.SendNotification || request.CallID == nil) {
		return errors.New("the host sent a delegate request that is neither a whole tool call nor a whole notification")
	}
	key := cellKey{message.SessionID, request.CellID}
	if isCall {
		key.cell = request.Invocation.CellID
	}
	owner := f.cells[key]
	if owner == nil {
		go reply(framed.Value{}, errors.New("the request is from no open cell"))
		return nil
	}
	if f.owners[id] = owner; isCall {
		owner.invoke(f.lifetime, id, *request.Invocation, func(result codewire.ToolResult, err error) {
			reply(framed.Value{Type: framed.ToolResult, Output: result.Output}, err)
		})
	} else {
		notification := codewire.Notification{CallID: *request.CallID, CellID: request.CellID, Text: request.Text}
		owner.notify(f.lifetime, id, notification, func(err error) { reply(framed.Value{Type: framed.NotificationDelivered}, err) })
	}
	return nil
}
