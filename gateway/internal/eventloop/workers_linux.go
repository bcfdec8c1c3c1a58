//go:build linux && (amd64 || arm64)

package eventloop

import "sync"

// maxSpare is how many workers are kept while there is nothing to do. Their stacks have already grown.
const maxSpare = 512

// workers runs the handlers of ready connections, in order. While the queue is not empty, some worker that is in no
// handler is always runnable. So a handler that waits delays nobody, and one that does not costs no goroutine switch.
type workers struct {
	mu    sync.Mutex
	queue queue
	// called means that a worker has been woken, and has not yet looked at the queue.
	called bool
	// spare has the channel of each sleeping worker. It receives false to end the worker.
	spare   []chan bool
	stopped bool
}

// add moves the connections to the end of the queue.
func (w *workers) add(ready queue) {
	w.mu.Lock()
	w.queue.join(ready)
	w.callAndUnlock()
}

// callAndUnlock wakes or starts a worker, if the queue needs one.
func (w *workers) callAndUnlock() {
	if w.called || w.queue.first == nil {
		w.mu.Unlock()
		return
	}
	w.called = true
	last := len(w.spare) - 1
	if last < 0 {
		w.mu.Unlock()
		go w.work()
		return
	}
	wake := w.spare[last] // its stack is the likeliest to be in the cache
	w.spare = w.spare[:last]
	w.mu.Unlock()
	wake <- true
}

func (w *workers) work() {
	wake := make(chan bool, 1)
	for wanted := true; wanted; wanted = <-wake {
		w.mu.Lock()
		w.called = false
		for c := w.queue.take(); c != nil; c = w.queue.take() {
			w.callAndUnlock()
			c.handler.Ready()
			w.mu.Lock()
		}
		if w.stopped || len(w.spare) >= maxSpare {
			w.mu.Unlock()
			return
		}
		w.spare = append(w.spare, wake)
		w.mu.Unlock()
	}
}

// stop ends each worker once it has nothing to do.
func (w *workers) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, wake := range w.spare {
		wake <- false
	}
	w.spare, w.stopped = nil, true
}

// queue is a list of connections that allocates nothing. A connection is in one queue at most.
type queue struct{ first, last *conn }

func queueOf(c *conn) queue { return queue{c, c} }

// join appends other, which is not empty.
func (q *queue) join(other queue) {
	if q.first == nil {
		q.first = other.first
	} else {
		q.last.next = other.first
	}
	q.last = other.last
}

// take returns nil if the queue is empty.
func (q *queue) take() *conn {
	c := q.first
	if c != nil {
		q.first, c.next = c.next, nil
	}
	return c
}
