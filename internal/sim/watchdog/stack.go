package watchdog

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

const (
	// MaxStackBytes bounds the text of a stack.
	MaxStackBytes = 4 << 10
	// The text of all goroutines' stacks is given firstDumpBytes, and up to maxDumpBytes if that is not enough.
	firstDumpBytes = 1 << 20
	maxDumpBytes   = 64 << 20
)

// entries end the names of the functions through which all game code is called.
var entries = []string{"/entity.(*Turn).call", "/entity.(*Type).TryStep", "/untyped.CheckNewValue"}

// Stack is where a goroutine is. It is empty if the goroutine was not found.
type Stack struct {
	// Spinning is set if the goroutine runs or is ready to, and so waits for nothing but the processor.
	Spinning bool
	// frames starts with the innermost call.
	frames []frame
}

type frame struct{ function, place string }

// Calls reports whether a function is on the stack.
func (s Stack) Calls(function string) bool {
	return slices.ContainsFunc(s.frames, func(f frame) bool { return f.function == function })
}

// String leaves out the middle of a stack that is too long.
func (s Stack) String() string {
	var text strings.Builder
	for _, f := range s.frames {
		fmt.Fprintf(&text, "%s\n    %s\n", f.function, f.place)
	}
	whole := text.String()
	if len(whole) > MaxStackBytes {
		const gap = "\n...\n"
		const half = (MaxStackBytes - len(gap)) / 2
		head, tail := whole[:half], whole[len(whole)-half:]
		whole = head[:max(0, strings.LastIndexByte(head, '\n'))] + gap + tail[strings.IndexByte(tail, '\n')+1:]
	}
	return strings.ToValidUTF8(whole, "")
}

// currentGoroutine returns the number that stack dumps give the caller's goroutine.
func currentGoroutine() (number uint64) {
	header := make([]byte, 64)
	header = header[:runtime.Stack(header, false)]
	// Without the number, a hang is reported without its stack.
	_, _ = fmt.Sscanf(string(header), "goroutine %d", &number)
	return number
}

// stackOf returns the stack of the game code that a goroutine runs, itself or in a coroutine that it has made.
// Several hosts may share a process, so that of any other goroutine will not do.
func stackOf(goroutine uint64) Stack {
	for size := firstDumpBytes; ; size *= 8 {
		dump := make([]byte, size)
		used := runtime.Stack(dump, true)
		stack := findInDump(string(dump[:used]), goroutine)
		if stack.frames != nil || used < size || size >= maxDumpBytes {
			return stack
		}
	}
}

func findInDump(dump string, goroutine uint64) Stack {
	itself, itsChild := fmt.Sprintf("goroutine %d ", goroutine), fmt.Sprintf(" in goroutine %d\n", goroutine)
	for text := range strings.SplitSeq(dump, "\n\n") {
		if !strings.HasPrefix(text, itself) && !strings.Contains(text, itsChild) {
			continue
		}
		stack := parseStack(text)
		if entry := slices.IndexFunc(stack.frames, isEntry); entry >= 0 {
			stack.frames = stack.frames[:entry+1]
			return stack
		}
	}
	return Stack{}
}

func isEntry(f frame) bool {
	return slices.ContainsFunc(entries, func(entry string) bool { return strings.HasSuffix(f.function, entry) })
}

// parseStack reads one goroutine of a dump: a header such as "goroutine 7 [chan receive]:", and then for each call
// a line with its function and arguments, and an indented one with its file, line and offset.
func parseStack(text string) (stack Stack) {
	header, calls, _ := strings.Cut(text, "\n")
	_, state, _ := strings.Cut(header, "[")
	for _, busy := range []string{"running", "runnable", "preempted", "GC "} {
		stack.Spinning = stack.Spinning || strings.HasPrefix(state, busy)
	}
	function := ""
	for line := range strings.SplitSeq(calls, "\n") {
		place, indented := strings.CutPrefix(line, "\t")
		if !indented {
			function = line[:max(0, strings.LastIndexByte(line, '('))]
			continue
		}
		place, _, _ = strings.Cut(place, " +0x")
		stack.frames = append(stack.frames, frame{function, place})
	}
	return stack
}
