package bus

// TapeLease carries pb.TapeLease to every host.
func (s Subjects) TapeLease() string { return s.join("tape.lease") }

// Tape carries pb.TapePiece to one recorder.
func (s Subjects) Tape(recorder string) string { return s.join("tape.to." + recorder) }
