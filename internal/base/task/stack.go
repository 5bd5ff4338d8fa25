package task

// startingStack is about what a task needs to encode a message and make a request.
const startingStack = 12 << 10

// growStack makes a new goroutine's stack that large in one step, while there is next to nothing on it to copy.
// Go would double it three times, each time deep in a call, which costs a short task a quarter of its time.
// The collector shrinks it again if the task lives long and needs less.
//
//go:noinline
func growStack() {
	var room [startingStack]byte
	keep(room[:])
}

//go:noinline
func keep([]byte) {}
