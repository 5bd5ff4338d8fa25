package pace_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/areamesh/areamesh/internal/base/pace"
)

func TestWorkGoesOnWhereItPausedAndEndsWhereItIsStopped(t *testing.T) {
	var done []int
	var worker *pace.Worker
	p := &pace.Pace{Credit: 3}
	p.Look = func() {
		worker.Pause()
		p.Credit = 2
	}
	worker = pace.NewWorker(func() {
		for i := range 5 {
			p.Item()
			done = append(done, i)
		}
	})
	finished := []bool{worker.Run(), worker.Run(), worker.Run(), worker.Run()}
	worker.Stop()
	if !slices.Equal(finished, []bool{false, false, true, false}) || !slices.Equal(done, []int{0, 1, 2, 3, 4, 0}) {
		t.Errorf("the runs finished %v, and did %v", finished, done)
	}
}

func breakDown() { panic("broken") }

func TestAPanicKeepsItsStack(t *testing.T) {
	defer func() {
		if told := fmt.Sprint(recover()); !strings.Contains(told, "broken") || !strings.Contains(told, "breakDown") {
			t.Errorf("the panic is %s", told)
		}
	}()
	pace.NewWorker(breakDown).Run()
}
