package httpserver

import (
	"container/heap"
	"container/list"
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"
)

// sourceBits is the length of the IPv6 prefix that counts as one source. A single customer may be given a whole /48.
const sourceBits = 48

// places bounds a server's connections without ever making a new one wait. When there is one too many,
// the source with the most connections that are not kept loses the one that has been quiet longest.
//
// No source has a limit of its own, so a NAT or a proxy may use every place that is free. And a real request
// is safe even from a flood of its own source, since it is answered long before it becomes the oldest.
type places struct {
	limit int
	// evicted is told of each connection that is closed to make room.
	evicted func(from netip.Prefix)

	lock    sync.Mutex
	open    int
	sources map[netip.Prefix]*source
	ranking ranking
	// clock counts the times that a connection has joined a queue.
	clock uint64
}

// source is an IPv4 address or an IPv6 network. It exists while its queue is not empty.
type source struct {
	network netip.Prefix
	// queue holds its connections that are not kept, the one that has been quiet longest first.
	queue list.List
	rank  int
}

func (s *source) oldest() *connection { return s.queue.Front().Value.(*connection) }

// connection holds a place until it is closed.
type connection struct {
	net.Conn
	places  *places
	network netip.Prefix

	// The places' lock guards the rest. entry is nil while the connection is kept, and once it is closed.
	entry             *list.Element
	queuedAt          uint64
	requested, closed bool
}

func (c *connection) Close() error {
	c.places.release(c)
	return c.Conn.Close()
}

func newPlaces(limit int, evicted func(netip.Prefix)) *places {
	return &places{limit: limit, evicted: evicted, sources: map[netip.Prefix]*source{}}
}

func networkOf(remote net.Addr) netip.Prefix {
	addr, _ := netip.ParseAddrPort(remote.String())
	ip := addr.Addr().Unmap()
	bits := ip.BitLen()
	if ip.Is6() {
		bits = sourceBits
	}
	network, _ := ip.Prefix(bits)
	return network
}

// admit gives a new connection a place. If all the others are kept, it is closed at once.
func (p *places) admit(conn net.Conn) *connection {
	c := &connection{Conn: conn, places: p, network: networkOf(conn.RemoteAddr())}
	p.lock.Lock()
	p.open++
	p.enqueue(c)
	tooMany := p.open > p.limit
	p.lock.Unlock()
	if tooMany {
		p.evict()
	}
	return c
}

// evict closes one connection, and reports false if all are kept.
func (p *places) evict() bool {
	p.lock.Lock()
	if len(p.ranking) == 0 {
		p.lock.Unlock()
		return false
	}
	c := p.ranking[0].oldest()
	p.vacate(c)
	p.lock.Unlock()
	_ = c.Conn.Close()
	p.evicted(c.network)
	return true
}

// noteRequest is called when a request begins, and when it ends. The connection goes to the end of its queue.
func (p *places) noteRequest(c *connection) {
	p.lock.Lock()
	defer p.lock.Unlock()
	c.requested = true
	if !c.closed {
		p.dequeue(c)
		p.enqueue(c)
	}
}

func (p *places) keep(c *connection) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.dequeue(c)
}

func (p *places) release(c *connection) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.vacate(c)
}

// silent returns the connections that have never made a request.
func (p *places) silent() (found []*connection) {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, s := range p.ranking {
		for entry := s.queue.Front(); entry != nil; entry = entry.Next() {
			if c := entry.Value.(*connection); !c.requested {
				found = append(found, c)
			}
		}
	}
	return found
}

func (p *places) isEmpty() bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.open == 0
}

// vacate, enqueue and dequeue need the lock.
func (p *places) vacate(c *connection) {
	if !c.closed {
		c.closed = true
		p.open--
		p.dequeue(c)
	}
}

func (p *places) enqueue(c *connection) {
	p.clock++
	c.queuedAt = p.clock
	if s := p.sources[c.network]; s != nil {
		c.entry = s.queue.PushBack(c)
		heap.Fix(&p.ranking, s.rank)
		return
	}
	s := &source{network: c.network}
	c.entry = s.queue.PushBack(c)
	p.sources[c.network] = s
	heap.Push(&p.ranking, s)
}

func (p *places) dequeue(c *connection) {
	if c.entry == nil {
		return
	}
	s := p.sources[c.network]
	if s.queue.Len() == 1 {
		heap.Remove(&p.ranking, s.rank)
		delete(p.sources, s.network)
	} else {
		s.queue.Remove(c.entry)
		heap.Fix(&p.ranking, s.rank)
	}
	c.entry = nil
}

// ranking is a heap whose first source has the longest queue, and among equals the oldest connection.
type ranking []*source

func (r ranking) Len() int { return len(r) }

func (r ranking) Less(i, j int) bool {
	if r[i].queue.Len() != r[j].queue.Len() {
		return r[i].queue.Len() > r[j].queue.Len()
	}
	return r[i].oldest().queuedAt < r[j].oldest().queuedAt
}

func (r ranking) Swap(i, j int) {
	r[i], r[j] = r[j], r[i]
	r[i].rank = i
	r[j].rank = j
}

func (r *ranking) Push(added any) {
	s := added.(*source)
	s.rank = len(*r)
	*r = append(*r, s)
}

func (r *ranking) Pop() any {
	last := len(*r) - 1
	s := (*r)[last]
	(*r)[last] = nil
	*r = (*r)[:last]
	return s
}

// placedListener gives each connection that it accepts a place.
type placedListener struct {
	net.Listener
	places *places
}

func (l placedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err == nil {
			return l.places.admit(conn), nil
		}
		// The process may run out of descriptors before the server runs out of places.
		outOfFiles := errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
		if !outOfFiles || !l.places.evict() {
			return nil, err
		}
	}
}
