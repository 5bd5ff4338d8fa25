package simulator_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/model/feed"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/testkit/simulator"
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
)

// oddMessagesEach is how many messages each subject gets, after an empty one.
const oddMessagesEach = 300

// messageTypes says what each subject of a world carries.
func messageTypes(w *simulator.World) []endpoint {
	s, area, gateway := w.Subjects, w.Area("main"), w.Processes(simulator.Gateway)[0].ID
	return []endpoint{
		{s.Join(), &pb.Presence{}},
		{s.Leave(), &pb.Presence{}},
		{s.Vault(), &pb.HolderCall{}},
		{s.Migrate(), &pb.Migration{}},
		{s.Hold(), &durationpb.Duration{}},
		{s.Journey(), &pb.JourneyCall{}},
		{s.OpenRooms(), &schemas.Request_RoomList{}},
		{s.Search(), &pb.Search{}},
		{s.Report(area.Host), &pb.Search{}},
		{s.Drain(area.Host), &emptypb.Empty{}},
		{s.Area(area.Id), &pb.HolderCall{}},
		{s.AreaConsole(area.Id), &schemas.AreaQuery{}},
		{s.Input(area.Id), &schemas.InputBatch{}},
		{s.Mail(area.Id), &pb.Mail{}},
		{s.Mail(""), &pb.Mail{}},
		{s.Keyframe("main"), &schemas.KeyframeRequest{}},
		{s.BlockKeyframe("main", feed.Cell{}), &schemas.KeyframeRequest{}},
		{s.AreaBeacon(area.Id), &schemas.Beacon{}},
		{s.WideBeacon("main"), &schemas.Beacon{}},
		{s.Position(area.Host), &pb.PositionQuery{}},
		{s.GatewayPlan(), &pb.GatewayPlan{}},
		{s.GatewayCensus(), &pb.GatewayCensus{}},
		{s.TapeLease(), &pb.TapeLease{}},
		{s.Token(gateway), &pb.TokenRequest{}},
		{s.Updates(gateway), &pb.PlayerUpdates{}},
		{s.Kick(), &pb.Kick{}},
		{s.WorldEvent(), &schemas.GameEvent{}},
		{s.Event("room"), &schemas.RoomInfo{}},
		{s.BackendCommand(), &schemas.CommandRequest{}},
		{s.BackendOutbox(), &schemas.OutboxRequest{}},
		{s.Console("players"), &schemas.Page{}},
		{s.Console("areas"), &schemas.Page{}},
		{s.Console("pending"), &schemas.Page{}},
		{s.Console("rooms"), &schemas.Page{}},
		{s.Console("hosts"), &emptypb.Empty{}},
		{s.Console("player"), &schemas.PlayerRequest{}},
		{s.Console("kick"), &schemas.PlayerRequest{}},
		{s.Console("transfer"), &schemas.TransferRequest{}},
		{s.Console("broadcast"), &schemas.Broadcast{}},
		{s.Console("status"), &emptypb.Empty{}},
		{s.Console("balance"), &emptypb.Empty{}},
		{s.Console("rotate_keys"), &emptypb.Empty{}},
		{s.Console("locate"), &schemas.LocateRequest{}},
		{s.Console("split"), &schemas.AreaCommand{}},
		{s.Console("merge"), &schemas.AreaCommand{}},
		{s.Console("move"), &schemas.AreaCommand{}},
		{s.Console("migrate"), &schemas.AreaCommand{}},
		{s.Console("drain"), &schemas.DrainHost{}},
		{s.Console("create_room"), &schemas.CreateRoom{}},
		{s.Console("close_room"), &schemas.CloseRoom{}},
		{s.Console("apply"), &schemas.WorldFile{}},
		{s.Console("preview"), &schemas.WorldFile{}},
		{s.Console("try"), &schemas.WorldFile{}},
	}
}

type endpoint struct {
	subject string
	request proto.Message
}

// fillOddly sets some of a message's fields. Texts are drawn from names, so that a request gets past its first checks.
func fillOddly(w *simulator.World, m protoreflect.Message, names []string, depth int) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		switch {
		case field.IsMap() || w.Chance(0.4) || field.Message() != nil && depth == 0:
		case field.IsList():
			list := m.Mutable(field).List()
			list.Append(oddValue(w, field, list.NewElement(), names, depth))
		default:
			m.Set(field, oddValue(w, field, m.NewField(field), names, depth))
		}
	}
}

func oddValue(w *simulator.World, field protoreflect.FieldDescriptor, zero protoreflect.Value, names []string, depth int) protoreflect.Value {
	switch zero.Interface().(type) {
	case protoreflect.Message:
		fillOddly(w, zero.Message(), names, depth-1)
	case string:
		return oneOf(w, names...)
	case bool:
		return oneOf(w, true)
	case protoreflect.EnumNumber:
		return oneOf(w, protoreflect.EnumNumber(task.IntN(w.Context(), field.Enum().Values().Len()+1)))
	case uint64:
		return oneOf[uint64](w, 0, 1, math.MaxUint64)
	case uint32:
		return oneOf[uint32](w, 0, 1, math.MaxUint32)
	case int64:
		return oneOf[int64](w, -1, 1, math.MaxInt64)
	case int32:
		return oneOf[int32](w, -1, 1, math.MaxInt32)
	case float64:
		return oneOf(w, -1, 1, math.Inf(1), math.NaN())
	}
	return zero
}

func oneOf[T any](w *simulator.World, values ...T) protoreflect.Value {
	return protoreflect.ValueOf(values[task.IntN(w.Context(), len(values))])
}

func TestNoEmptyOrOddMessageEndsAService(t *testing.T) {
	file := simulator.ParseFile("name: odd\nstart: main\nscenes: {main: {tick_rate: 10}, cave: {kind: multi_clone, max_players: 4, tick_rate: 10}}")
	// Each subject gets a world of its own. All have the same seed, and so the same ids.
	options := simulator.Options{Seed: 1, File: file}
	for _, e := range messageTypes(simulator.Run(t, options)) {
		t.Run(strings.TrimPrefix(e.subject, "odd.v1."), func(t *testing.T) {
			w := simulator.Run(t, options)
			ada := simulator.IdentityOf("Ada", "")
			_, err := client.Connect(w.Context(), w.NewMachine().Equip(client.Options{Name: "Ada"}))
			expectError(t, err, nil)
			w.Await(t, "Ada", func() bool {
				players, _ := w.RunningArea(w.Area("main")).Population()
				return players == 1
			})
			area := w.Area("main")
			names := []string{"main", "cave", area.Id, area.Host, ada.Player, ada.Account, simulator.IdentityOf("Nobody", "").Account}
			heard := 0
			w.Network.Intercept(e.subject, func(d *simulator.Delivery) bool {
				if d.From == w.Operator {
					heard++
				}
				return true
			})
			sent := e.request
			defer func() {
				if failure := recover(); failure != nil {
					t.Fatalf("%s panicked at or before {%v}: %v", e.subject, sent, failure)
				}
			}()
			for range 1 + oddMessagesEach {
				data, err := proto.Marshal(sent)
				expectError(t, err, nil)
				w.Operator.Bus.Send(bus.Message{Subject: e.subject, Reply: "nowhere", Data: data})
				w.Advance(20 * time.Millisecond)
				sent = e.request.ProtoReflect().New().Interface()
				fillOddly(w, sent.ProtoReflect(), names, 4)
			}
			w.Advance(15 * time.Second)
			if heard == 0 {
				t.Errorf("nothing listens to %s", e.subject)
			}
		})
	}
}
