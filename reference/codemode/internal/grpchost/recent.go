package grpchost

// remembered is how many ids of one kind a session can recognise, so that a long
// session's memory stays flat.
const remembered = 16384

// recent is a set that forgets its oldest members. The zero value is ready to use.
type recent[T comparable] struct {
	members map[T]bool
	order   []T
}

func (r *recent[T]) has(member T) bool { return r.members[member] }

func (r *recent[T]) add(member T) {
	if r.members == nil {
		r.members = map[T]bool{}
	}
	if r.has(member) {
		return
	}
	r.members[member] = true
	if r.order = append(r.order, member); len(r.order) > remembered {
		delete(r.members, r.order[0])
		r.order = r.order[1:]
	}
}
