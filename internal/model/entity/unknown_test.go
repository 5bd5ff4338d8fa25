package entity

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/areamesh/areamesh/internal/model/motioncodec"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/testkit/pbtest"
	"github.com/areamesh/areamesh/pkg/motion"
)

// addEveryPart sets each field that holds messages, to a depth, so that a part added later is tested too.
func addEveryPart(m protoreflect.Message, depth int) {
	fields := m.Descriptor().Fields()
	for i := 0; i < fields.Len() && depth > 0; i++ {
		switch field := fields.Get(i); {
		case field.Message() == nil || field.IsMap():
		case field.IsList():
			addEveryPart(m.Mutable(field).List().AppendMutable().Message(), depth-1)
		default:
			addEveryPart(m.Mutable(field).Message(), depth-1)
		}
	}
}

func encodeStored(t *testing.T, stored *pb.Entity) []byte {
	t.Helper()
	data, err := proto.Marshal(stored)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFieldsOfALaterReleaseAreKeptInEveryPart(t *testing.T) {
	stored := &pb.Entity{Id: 7, Motion: motioncodec.Append(nil, &motion.State{})}
	addEveryPart(stored.ProtoReflect(), 3)
	stored.Records[0].Rows[0].Value = []byte("1")
	e, err := Decode(encodeStored(t, pbtest.Later(stored)))
	if err != nil {
		t.Fatal(err)
	}
	e.SetTrait(Field{}, []byte("2"))
	e.SetRow(Field{}, "", []byte("3"))

	var again pb.Entity
	if err := proto.Unmarshal(e.Encode(), &again); err != nil {
		t.Fatal(err)
	}
	pbtest.WantAllKept(t, &again)
	stored.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		if !again.ProtoReflect().Has(field) {
			t.Errorf("the field %s is gone", field.Name())
		}
		return true
	})
	if got := string(again.Traits[0].Value) + string(again.Records[0].Rows[0].Value); got != "23" || StoredID(e.Encode()) != 7 {
		t.Errorf("the changed entity is stored as %v", &again)
	}
}

func TestMotionThatIsLongerThanThisReleaseReadsIsRefused(t *testing.T) {
	longer := append(motioncodec.Append(nil, &motion.State{}), 1)
	if _, err := Decode(encodeStored(t, &pb.Entity{Id: 7, Motion: longer})); err == nil {
		t.Error("the entity is read, and would be stored without the rest of its motion")
	}
}
